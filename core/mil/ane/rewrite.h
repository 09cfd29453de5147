#pragma once

#include "core/mil/scope.h"

namespace wattlab::mil {

class OpWriter;

/// Another way to write an op that troubles the Neural Engine, with the same inputs and outputs.
struct Cure {
  /// For the command line.
  std::string_view name;
  /// Completes "Rewrite …".
  std::string_view offer;
  bool (*applies)(const Operation&, const Scope&);
  void (*write)(OpWriter&);
};

std::span<const Cure> cures();
/// Null if the op needs none, or has shapes or types that its cure cannot take.
const Cure* cure_for(const Operation& operation, const Scope& scope);

struct Rewritten {
  /// The program's text, in which only the statements concerned have changed.
  std::string text;
  std::size_t count = 0;
};

using WantedCures = std::function<bool(const Cure&, const Operation&)>;
Rewritten rewrite(const Program& program, const Function& function, const WantedCures& wanted);

}  // namespace wattlab::mil
