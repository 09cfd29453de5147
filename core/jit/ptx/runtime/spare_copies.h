#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "core/jit/ptx/runtime/ordering.h"

namespace wattlab::jit::simt {

/// Where a tensor has fewer elements than the block has threads, Triton has several threads load
/// each element, and masks all but one at the store. A race of such a load counts only if its
/// thread writes something that follows from it, as it does after a broadcast.
class SpareCopies {
 public:
  struct Race {
    /// Makes the later access, which `what` describes.
    Warp* warp = nullptr;
    Touch touch;
    std::string what;
    Touch other;
    bool other_wrote = false;

    const Touch& read() const { return other_wrote ? touch : other; }
  };

  SpareCopies(const ptx::Module& module, const CompiledEntry& program)
      : module_(module), program_(program) {}

  void clear();
  /// Keeps the race for note_write(). False if the copy has been used already.
  bool excuse(const Race& race);
  /// Gives the race, if any, whose copy this write uses.
  const Race* note_write(const Touch& write);

 private:
  /// Touch::warp and Touch::site.
  using Key = std::pair<std::uint32_t, std::uint32_t>;
  using Instructions = std::set<const ptx::Instruction*>;

  struct Excused {
    Mask lanes = 0;
    std::vector<Race> races;
  };

  static Key key_of(const Touch& touch) { return {touch.warp, std::uint32_t{touch.site}}; }
  bool uses(const Touch& write, const Touch& read);

  const ptx::Module& module_;
  const CompiledEntry& program_;
  /// By the site of a load.
  std::map<std::uint32_t, Instructions> dependents_;
  std::map<Key, Touch> last_writes_;
  std::map<Key, Excused> excused_;
};

}  // namespace wattlab::jit::simt
