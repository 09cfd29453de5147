#pragma once

#include <unordered_map>
#include <vector>

#include "core/jit/ptx/runtime/program.h"

namespace wattlab::jit::simt {

/// Shared memory starts with this where cooperative groups ask for it.
inline constexpr std::uint64_t reserved_shared_bytes = 1024;
inline constexpr std::string_view reserved_shared_name = "reserved memory";

/// Where a variable is.
struct Placement {
  ptx::Space space = ptx::Space::global;
  /// Within the space; for `local`, within the frame.
  std::uint64_t offset = 0;

  /// Not for `local`.
  std::uint64_t generic_address() const;
};
using Placements = std::unordered_map<ptx::SymbolId, Placement>;

/// Hands out offsets in one space.
class Packer {
 public:
  /// A gap between variables shows an overrun.
  explicit Packer(std::uint64_t gap = 0) : gap_(gap) {}

  std::uint64_t place(std::string_view name, std::uint64_t size, std::uint64_t alignment);
  std::uint64_t place(const ptx::Variable& variable);
  std::uint64_t size() const { return end_; }
  const std::vector<Extent>& extents() const { return extents_; }

 private:
  std::uint64_t gap_;
  std::uint64_t end_ = 0;
  std::vector<Extent> extents_;
};

/// The module's global and constant variables, those declared in functions too.
struct Globals {
  Placements placements;
  std::vector<Extent> constants;
};
/// Allocates and initializes them.
Result<Globals> place_globals(const ptx::Module& module, DeviceMemory& memory);

/// The functions and variables that an entry names, directly or through others; the entry first.
std::vector<ptx::SymbolId> reachable_symbols(const ptx::Module& module, const ptx::Function& entry);

/// Places the entry's parameters and its shared memory.
Status place_launch(const ptx::Module& module, const std::vector<ptx::SymbolId>& reachable,
                    std::size_t dynamic_shared, bool sanitize, Placements& placements,
                    CompiledEntry& program);

}  // namespace wattlab::jit::simt
