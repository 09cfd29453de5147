#pragma once

#include "core/session/session.h"

namespace wattlab::session {

/// A run, a point of a sweep or a program, and what stands for it in the other session.
struct Pair {
  std::string name;
  lab::Params params;
  /// A and B. One is empty if that session has nothing of the name and parameters.
  std::array<std::optional<lab::Run>, 2> sides;
  /// B over A. Empty unless the two are comparable.
  std::optional<lab::Ratio> time;
  std::optional<lab::Ratio> energy;

  bool is_matched() const { return sides[0] && sides[1]; }
  /// Whether B failed, or it is matched and A did.
  bool went_wrong() const;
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
