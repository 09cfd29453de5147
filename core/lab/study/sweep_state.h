#pragma once

#include "core/base/descriptor.h"
#include "core/lab/study/sweep.h"

namespace wattlab::lab {

inline constexpr int sweep_state_version = 1;

struct SweepIdentity {
  /// Differs between two jobs whose points must not be mixed.
  std::string current;
  /// What Wattlab 0.1 made of the same job. It left out headers, weights and libraries, so it holds
  /// only for a state that is newer than they are.
  std::string in_version_0_1;
  fs::file_time_type newest_part = fs::file_time_type::min();

  bool is_that_of(const fs::path& state, std::string_view stored) const;
};

/// `job` is resolved.
SweepIdentity identity_of(const Job& job, const ComputeDevice& device,
                          std::span<const Params> plan);
/// Where the cache keeps the state of an unfinished sweep.
Result<fs::path> cached_state_path(const SweepIdentity& identity);

/// The finished points of a sweep, in a file: a line of JSON that names the format and the sweep,
/// then a line for each point. It is locked while it is open.
class SweepState {
 public:
  /// Makes the file, or reads the points that it holds. Refuses a file that is not a sweep's state,
  /// and unless `fresh` is set, the state of another sweep.
  static Result<SweepState> open(const fs::path& path, const SweepIdentity& identity,
                                 const Job& job, std::span<const Params> plan, bool fresh);

  std::vector<Run> take_points() { return std::move(points_); }
  Status append(const Run& point, std::span<const SweepAxis> axes) const;
  Status start_over() const;
  void remove() const;

 private:
  /// Gives the lines of `text` that hold whole points.
  Result<std::string> read(std::string_view text, const SweepIdentity& identity, const Job& job,
                           std::span<const Params> plan, bool fresh);
  Failed cannot_write() const;

  fs::path path_;
  std::string header_;
  Descriptor file_;
  std::vector<Run> points_;
};

}  // namespace wattlab::lab
