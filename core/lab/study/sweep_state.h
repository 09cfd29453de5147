#pragma once

#include "core/base/descriptor.h"
#include "core/lab/study/sweep.h"

namespace wattlab::lab {

inline constexpr int sweep_state_version = 1;

/// Differs between two jobs whose points must not be mixed.
std::string identity_of(const Job& job, const ComputeDevice& device, std::span<const Params> plan);

/// The finished points of a sweep, in a file: a line of JSON that names the format and the sweep,
/// then a line for each point. It is locked while it is open.
class SweepState {
 public:
  /// Makes the file, or reads the points that it holds. Refuses a file that is not a sweep's state,
  /// and unless `fresh` is set, the state of another sweep.
  static Result<SweepState> open(const fs::path& path, const std::string& identity,
                                 std::span<const Params> plan, bool fresh);

  std::vector<SweepPoint> take_points() { return std::move(points_); }
  Status append(const SweepPoint& point) const;
  void remove() const;

 private:
  /// Gives how many bytes of `text` hold the header and whole points.
  Result<std::size_t> read(std::string_view text, const std::string& identity,
                           std::span<const Params> plan, bool fresh);
  Failed cannot_write() const;

  fs::path path_;
  Descriptor file_;
  std::vector<SweepPoint> points_;
};

}  // namespace wattlab::lab
