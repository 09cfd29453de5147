#include <algorithm>

#include "core/base/text.h"
#include "core/record/describe.h"
#include "ui/report/findings.h"
#include "ui/report/wording.h"

namespace wattlab::ui::report {
namespace {

/// In the direction of the headline, which never gives a speed-up as a fraction.
std::string speed_interval_text(const lab::Ratio& ratio) {
  const bool is_faster = ratio.value < 1;
  return fmt::format("99% interval: {:#.3g}× to {:#.3g}× {}",
                     is_faster ? 1 / ratio.high : ratio.low, is_faster ? 1 / ratio.low : ratio.high,
                     is_faster ? "faster" : "slower");
}

std::string interval_text(const lab::Ratio& ratio) {
  return fmt::format("99% interval: {:#.3g} to {:#.3g} times the baseline's", ratio.low,
                     ratio.high);
}

/// What went wrong, what was left out, and what casts doubt.
Sentences troubles_of(const lab::KernelComparison& comparison, std::span<const std::string> names) {
  Sentences troubles;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const lab::Assessment found = assess(comparison.kernels[i].run);
    if (!found.is_bad()) continue;
    troubles.push_back(
        fmt::format("{} {}: {}.", names[i], found.verdict, brief(found.complaint, longest_reason)));
  }
  for (const auto& [label, text] : comparison.remarks()) {
    troubles.push_back(sentence(label + ": " + brief(text, longest_reason)));
  }
  return troubles;
}

std::string energy_sentence(const lab::KernelComparison& comparison,
                            const lab::ComparedKernel& kernel) {
  const std::optional<lab::Ratio>& ratio = kernel.energy_ratio;
  if (!ratio) return no_energy_text(comparison.no_energy);
  return fmt::format("It {} ({}).",
                     is_clear(*ratio) ? "uses " + ratio_text(ratio->value, "energy")
                                      : "does not clearly differ in energy",
                     interval_text(*ratio));
}

}  // namespace

Conclusion comparison_finding(const session::StoredComparison& stored) {
  const lab::KernelComparison& comparison = stored.comparison;
  const std::vector<std::string> names = names_of(comparison);
  const Sentences troubles = troubles_of(comparison, names);
  const lab::ComparedKernel* least = &comparison.fastest_rival();
  if (!least->time_ratio) {
    Sentences why = troubles;
    if (comparison.all_right()) {
      const std::string reason = comparison.why_not_compared(comparison.baseline == 0 ? 1 : 0);
      why.insert(why.begin(), reason.empty()
                                  ? "There were too few rounds, or the times were too short."
                                  : sentence(reason));
    }
    return finding(fmt::format("{} and {} could not be compared.", names[0],
                               names.size() == 2 ? names[1] : counted(names.size() - 1, "other")),
                   why, Tone::bad);
  }
  const lab::Ratio& ratio = *least->time_ratio;
  const std::string& name = names[least - comparison.kernels.data()];
  const std::string& base = names[comparison.baseline];
  Sentences details{fmt::format("Over {}, a launch takes {} in {} and {} in {} ({}).",
                                counted(comparison.rounds, "round"),
                                wattlab::to_string(least->time), name,
                                wattlab::to_string(comparison.kernels[comparison.baseline].time),
                                base, speed_interval_text(ratio))};
  if (names.size() > 2) {
    details.push_back(
        fmt::format("It is the fastest of the kernels that were compared with {}.", base));
  }
  details.push_back(energy_sentence(comparison, *least));
  std::ranges::copy(troubles, std::back_inserter(details));
  const std::string lead =
      is_clear(ratio) ? fmt::format("{} is {} than {}", name, lab::format_time_change(ratio), base)
                      : fmt::format("{} and {} do not clearly differ in time", name, base);
  return finding(lead + (least->run.report.emulated ? ", emulated on the CPU." : "."), details,
                 comparison.all_right() ? Tone::accent : Tone::bad);
}

}  // namespace wattlab::ui::report
