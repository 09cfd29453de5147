#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "core/jit/ptx/runtime/access.h"
#include "core/kernel/report.h"

namespace wattlab::jit::simt {

/// Counts what the blocks of one host thread do.
class Profiler {
 public:
  explicit Profiler(const CompiledEntry& program);

  void count(int tally, Mask lanes) {
    ++tallies_[tally].executions;
    tallies_[tally].lanes += std::popcount(lanes);
  }
  void diverged(int line) { ++divergences_[line]; }
  void record(const Warp& warp, const Access& access);
  void add(const Profiler& other);
  /// Counted against the launch's limit, where there is no sanitizer to count them.
  std::uint64_t* steps() { return &steps_; }

  /// The lines and the totals.
  Report report() const;

 private:
  struct Count {
    std::uint64_t executions = 0;
    std::uint64_t lanes = 0;
  };
  struct Traffic {
    std::uint64_t bytes = 0;
    std::uint64_t sectors_needed = 0;
    std::uint64_t sectors_touched = 0;
    std::uint64_t bank_conflicts = 0;
    /// The example is the most wasteful request, and of those the earliest in the grid.
    std::uint64_t example_waste = 0;
    std::uint64_t example_warp = 0;
    std::vector<std::int64_t> example;
    bool example_is_shared = false;
    std::uint32_t example_bytes = 0;

    bool prefers(std::uint64_t waste, std::uint64_t warp) const {
      return example.empty() || waste > example_waste ||
             (waste == example_waste && warp < example_warp);
    }
    void add(const Traffic& other);
  };

  const CompiledEntry* program_;
  std::uint64_t steps_ = 0;
  std::vector<Count> tallies_;
  std::map<int, std::uint64_t> divergences_;
  /// By line.
  std::unordered_map<int, Traffic> traffic_;
};

}  // namespace wattlab::jit::simt
