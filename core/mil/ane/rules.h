#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/mil/ane/chip.h"
#include "core/mil/scope.h"

namespace wattlab::mil {

/// Smaller surfaces are reported to fail with status 0x1d.
inline constexpr std::size_t min_surface_bytes = 48 << 10;

/// Something that users of the Neural Engine report about it. Apple documents none of it.
struct AneRule {
  Severity severity = Severity::warning;
  std::string_view problem;
  std::string_view remedy;
  std::string_view source;
};

/// A place where a rule applies.
struct AneFinding {
  const AneRule* rule = nullptr;
  /// Exactly one of these is set: the op, or the function's input or output.
  const Operation* operation = nullptr;
  const Variable* variable = nullptr;
};

/// Rule by rule, and within a rule in the order of the text.
std::vector<AneFinding> find_ane_issues(const Function& function, const Scope& scope,
                                        std::string_view version);

/// "problem. Remedy. (Source: …)"
std::string to_string(const AneRule& rule);

/// One diagnostic for each rule that applies, at the first place, with a count of the others.
Diagnostics ane_diagnostics(const Program& program, const Function& function);

/// Whether a convolution or matrix product takes its weights from an input of the function.
WeightSource weight_source(const Function& function, const Scope& scope);

}  // namespace wattlab::mil
