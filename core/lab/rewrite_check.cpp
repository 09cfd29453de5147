#include "core/lab/rewrite_check.h"

#include <algorithm>
#include <cmath>

#include "core/kernel/layers.h"
#include "core/lab/second_opinion.h"
#include "core/record/verdict.h"

namespace wattlab::lab {
namespace {

/// A rewrite rounds to fp16 in other places, and a deep model magnifies that.
constexpr double allowed_drift = 0.02;

/// Infinite if only one of the two has an infinity or a NaN, or if nothing is left to compare.
double drift_of(const Tensor& fresh, const Tensor& old) {
  if (fresh.shape() != old.shape()) return HUGE_VAL;
  double error = 0;
  double size = 0;
  bool any_finite = old.size() == 0;
  for (std::size_t i = 0; i < old.size(); ++i) {
    const double now = to_double(fresh.at(i));
    const double before = to_double(old.at(i));
    if (std::isfinite(now) && std::isfinite(before)) {
      error += (now - before) * (now - before);
      size += before * before;
      any_finite = true;
    } else if (!within(now, before, {})) {
      return HUGE_VAL;
    }
  }
  if (!any_finite) return HUGE_VAL;
  return error == 0 ? 0 : std::sqrt(error / size);
}

Result<std::vector<Output>> outputs_of(Run run, std::string_view which) {
  if (run.status == RunStatus::ok || run.status == RunStatus::mismatch) {
    return std::move(run.outputs);
  }
  Failure failure = failure_of(run);
  failure.diagnostics.push_back(
      {{}, Severity::note, fmt::format("the {} model has to run on cpu for the check", which)});
  return Failed(std::move(failure));
}

}  // namespace

Result<RewriteCheck> check_rewrite(const std::function<Run(const Job&)>& perform, Job job,
                                   std::string text) {
  job = cpu_twin_of(std::move(job));
  job.experiment.reference.reset();
  const std::vector<Output> before = TRY(outputs_of(perform(job), "old"));
  job.text = std::move(text);
  const std::vector<Output> after = TRY(outputs_of(perform(job), "rewritten"));
  RewriteCheck check;
  for (const Output& old : before) {
    const auto fresh = std::ranges::find(after, old.name, &Output::name);
    if (fresh == after.end() || !fresh->data || !old.data) {
      return fail("the output '{}' is too large to compare", old.name);
    }
    const double drift = drift_of(*fresh->data, *old.data);
    const bool is_number = is_float(old.type);
    const bool agrees = is_number ? drift <= allowed_drift : !is_far_from(*fresh->data, *old.data);
    if (!agrees) return RewriteCheck{false, old.name, drift};
    if (is_number && drift > check.drift) check = {true, old.name, drift};
  }
  return check;
}

std::string to_string(const RewriteCheck& check) {
  if (check.agrees && check.output.empty()) return "The outputs agree with the old model's.";
  if (check.agrees) {
    return fmt::format("The outputs agree with the old model's: '{}' differs most, by {}.",
                       check.output, format_drift(check.drift));
  }
  if (std::isinf(check.drift)) {
    return fmt::format(
        "The output '{}' cannot be compared with the old model's: look for "
        "infinities and NaNs in the profile.",
        check.output);
  }
  return fmt::format(
      "The output '{}' differs from the old model's by {}, which is more than "
      "rounding explains.",
      check.output, format_drift(check.drift));
}

}  // namespace wattlab::lab
