#pragma once

#include <span>

#include "core/jit/mlir/host/grid_kernel.h"

namespace wattlab::jit {

/// Past this many launches in one call, the host's code runs each time.
inline constexpr std::size_t max_recorded_launches = 4096;

/// What host code passed at a LaunchSite.
struct SiteLaunch {
  SiteLaunch(const LaunchSite& site, const std::int64_t* words);

  Result<LaunchShape> shape() const;
  /// An estimate: the threads, or the elements that they are given if those are more.
  std::uint64_t steps() const;

  struct Value {
    const GridParameter& parameter;
    std::span<const std::int64_t> words;

    /// From the start of a memref's buffer to its last element.
    std::span<std::byte> reach() const;
  };
  std::vector<Value> values() const;

  const LaunchSite* site;
  std::vector<std::int64_t> words;
};

struct ExpectedLaunch {
  const LaunchSite* site = nullptr;
  /// Empty where only a run tells.
  std::optional<LaunchShape> shape;
  PlannedKernel plan;
};

/// The different launches that a call with `arguments` makes. Host code that only launches is run
/// with none performed. Of other code, each site is listed.
std::vector<ExpectedLaunch> expected_launches(const std::shared_ptr<CompiledEntry>& entry,
                                              const GridProgram& program,
                                              std::span<const Argument> arguments);

}  // namespace wattlab::jit
