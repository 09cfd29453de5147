#pragma once

#include "core/kernel/layers.h"
#include "core/kernel/report.h"
#include "core/mil/scope.h"

namespace wattlab::mil {

/// What is known of one op on the Neural Engine, and who says so.
struct AneVerdict {
  AneStatus status = AneStatus::unknown;
  /// Such as "it is reported not to compile".
  std::string_view reason;
  /// For an op of which nothing is known, where nothing was found.
  std::string_view source;
};

/// An op runs only if someone has reported that it does.
AneVerdict ane_verdict(const Operation& operation, const Scope& scope);
/// "reason (source)"
std::string to_string(const AneVerdict& verdict);

/// How many of a function's ops have each status, and a note that names the unknown kinds.
Report ane_summary(const Program& program, const Function& function);

}  // namespace wattlab::mil
