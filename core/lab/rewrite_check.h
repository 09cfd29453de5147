#pragma once

#include <functional>

#include "core/record/job.h"
#include "core/record/run.h"

namespace wattlab::lab {

/// How the outputs of a rewritten model compare with those of the old one.
struct RewriteCheck {
  bool agrees = true;
  /// The output that differs most, and ‖new − old‖ ÷ ‖old‖ for it.
  std::string output;
  double drift = 0;
};

/// Runs the job's model on `cpu`, and then `text` in its place, with the same inputs.
Result<RewriteCheck> check_rewrite(const std::function<Run(const Job&)>& perform, Job job,
                                   std::string text);
/// One sentence.
std::string to_string(const RewriteCheck& check);

}  // namespace wattlab::lab
