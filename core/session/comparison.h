#pragma once

#include "core/session/session.h"

namespace wattlab::session {

/// A figure over the baseline's.
struct Change {
  double ratio = 1;
  /// Whether it is larger than the scatter of the two figures.
  bool clear = false;
};
std::optional<Change> change_in_time(const lab::Run& baseline, const lab::Run& run);
std::optional<Change> change_in_energy(const lab::Run& baseline, const lab::Run& run);
/// "+12%", or "≈ −0.4%" where it is not clear.
std::string to_string(Change change);

/// "block=64 n=512"
std::string describe_params(const lab::Params& params);

/// A run, a point of a sweep or a program, and what stands for it in the other session.
struct Pair {
  std::string name;
  lab::Params params;
  /// A and B. One is empty if that session has nothing of the name and parameters.
  std::array<std::optional<lab::Run>, 2> sides;
  /// B over A. Empty unless both gave the right answer and were measured.
  std::optional<Change> time;
  std::optional<Change> energy;

  bool is_matched() const { return sides[0] && sides[1]; }
  /// Whether B failed, or it is matched and A did.
  bool went_wrong() const;
  /// Whether B is clearly slower than A, and by more than `limit`.
  bool is_slower_by(Percent limit) const;
};

struct DevicePair {
  struct Side {
    std::string name;
    /// Over the whole session.
    std::optional<telemetry::Summary> power;
  };
  std::string id;
  std::array<std::optional<Side>, 2> sides;
};

struct SessionComparison {
  std::vector<Pair> pairs;
  std::vector<DevicePair> devices;
};

/// Pairs what has the same name and parameters, on the same device where there is a choice. Of
/// several in one session the latest counts, but one that was not measured displaces none.
SessionComparison compare(const Session& a, const Session& b);

}  // namespace wattlab::session
