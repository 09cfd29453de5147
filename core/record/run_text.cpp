#include "core/record/run_text.h"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/ranges.h>
#include "core/base/text.h"

namespace wattlab::lab {
namespace {

std::string spelled(Tolerance tolerance) {
  return fmt::format("rtol = {:g} and atol = {:g}", tolerance.relative, tolerance.absolute);
}

/// The `atol` and the `rtol` that the element would need.
std::string describe_distance(const Output& output, const Difference& worst) {
  const double want = to_double(worst.want);
  const double distance = std::abs(to_double(worst.got) - want);
  if (!is_float(output.type) || !std::isfinite(distance) || want == 0) return {};
  const int digits = distance < 100 ? 3 : 6;
  return fmt::format(" (off by {:.{}g}, relative {:.2g})", distance, digits,
                     distance / std::abs(want));
}

bool is_exact(const Output& output) {
  return output.comparison && output.comparison->largest_error == 0;
}

std::string describe_comparison(const Output& output) {
  if (!output.comparison) return {};
  const Comparison& comparison = *output.comparison;
  const std::string matches = output.reference.empty() ? "matches" : "matches " + output.reference;
  if (is_exact(output)) return matches + " exactly";
  if (comparison.matches()) {
    return fmt::format("{}; largest error {:.2g}", matches, comparison.largest_error);
  }
  const Difference& worst = *comparison.worst;
  const std::string place =
      output.shape.empty() ? "" : " at " + format_shape(coordinates(output.shape, worst.index));
  const std::string figures =
      fmt::format("is {}, expected {}{}", format_element(worst.got, output.type),
                  is_float(output.type) ? format_element(worst.want, output.type)
                                        : wattlab::to_string(worst.want),
                  describe_distance(output, worst));
  if (comparison.elements == 1) return "it " + figures;
  return fmt::format("{} of {} differ; the worst{} {}", comparison.mismatches, comparison.elements,
                     place, figures);
}

std::string describe_unwritten(const Output& output) {
  const auto [count, first] = *output.unwritten;
  const std::string found =
      fmt::format("{} never written, the first at {}", counted(count, "element"),
                  format_shape(coordinates(output.shape, first)));
  if (output.comparison && !output.comparison->matches()) {
    return fmt::format("{}; {}", describe_comparison(output), found);
  }
  return found + "; if they should stay zero, set fill = \"zeros\"";
}

}  // namespace

std::string describe_check(const Output& output) {
  std::string text = output.unwritten ? describe_unwritten(output) : describe_comparison(output);
  if (output.would_pass_with && !output.unwritten) {
    text += ". That is only rounding: it would match with " + spelled(*output.would_pass_with);
  } else if (!output.reference.empty() && output.tolerance != Tolerance() && !is_exact(output)) {
    text += fmt::format(", with {}", spelled(output.tolerance));
  }
  if (output.far_from_cpu) {
    return fmt::format("far from the CPU's answer, by up to {:.2g}{}{}",
                       output.error_against_cpu.value_or(HUGE_VAL), text.empty() ? "" : "; ", text);
  }
  if (output.error_against_cpu) {
    text += fmt::format("{}largest difference from the CPU {:.2g}", text.empty() ? "" : "; ",
                        *output.error_against_cpu);
  }
  return text;
}

std::string format_fact(const Fact& fact) {
  constexpr double long_count = 1e5;
  if (fact.unit == "B") return format_bytes(static_cast<std::uint64_t>(std::max(fact.value, 0.0)));
  if (fact.unit == "%") return fmt::format("{:.3g}%", fact.value);
  const std::string text = std::abs(fact.value) >= long_count
                               ? format_si(fact.value, fact.unit)
                               : fmt::format("{:g} {}", fact.value, fact.unit);
  return std::string(trim(text));
}

std::string_view to_string(Stage stage) {
  constexpr std::array<std::string_view, 6> names{"Waiting",  "Compiling", "Running",
                                                  "Checking", "Measuring", "Running the reference"};
  return names.at(static_cast<std::size_t>(stage));
}

std::string run_title(const Run& run) {
  if (!run.variant.empty()) return run.variant;
  if (!run.launches.empty()) {
    constexpr std::size_t most_named = 3;
    std::vector<std::string_view> names(std::min(run.launches.size(), most_named));
    for (std::size_t i = 0; i < names.size(); ++i) names[i] = run.launches[i].entry;
    if (run.launches.size() > most_named) names.emplace_back("…");
    return fmt::to_string(fmt::join(names, " + "));
  }
  return run.entry.empty() || run.entry == "main" ? fs::path(run.source).stem().string()
                                                  : run.entry;
}

}  // namespace wattlab::lab
