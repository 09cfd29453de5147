#include "ui/report/wording.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "core/record/describe.h"
#include "ui/common/theme.h"

namespace wattlab::ui::report {

std::string brief(std::string_view text, int longest) {
  const QString line = to_qt(text.substr(0, 8 * longest)).simplified();
  if (line.size() <= longest) return line.toStdString();
  const int kept = line[longest - 1].isHighSurrogate() ? longest - 1 : longest;
  return line.left(kept).toStdString() + "…";
}

std::string with_full_stop(const std::string& text) {
  return text.ends_with('.') || text.ends_with("…") ? text : text + '.';
}

std::string sentence(std::string text) {
  if (text.empty()) return text;
  if (text.front() >= 'a' && text.front() <= 'z') text.front() += 'A' - 'a';
  return with_full_stop(text);
}

std::string device_label(std::string_view id, std::string_view name) {
  return name.empty() ? brief(id) : fmt::format("{} ({})", brief(id), brief(name));
}

std::vector<std::string> names_of(const lab::KernelComparison& comparison) {
  std::string_view shared = comparison.kernels.front().name;
  for (const lab::ComparedKernel& kernel : comparison.kernels) {
    shared = shared.substr(0, std::ranges::mismatch(shared, kernel.name).in1 - shared.begin());
  }
  const std::size_t start = shared.rfind('/') + 1;
  std::vector<std::string> names;
  for (const lab::ComparedKernel& kernel : comparison.kernels) {
    const std::string name = brief(kernel.name.substr(start), 80);
    names.push_back(comparison.is_a_and_b() ? fmt::format("{} ({})", "AB"[names.size()], name)
                                            : name);
  }
  return names;
}

std::string command_text(const Command& command) {
  return brief(fmt::format("{}", fmt::join(command, " ")));
}

std::string outcome_text(const session::StoredProgram& program) {
  const std::string time = duration_text(program.usage.wall_time);
  const Exit exit = program.exit;
  if (program.only_phases) return "marked phases for " + time;
  return exit.signal != 0 ? fmt::format("ran for {} and was ended by signal {}", time, exit.signal)
                          : fmt::format("ran for {} and exited with {}", time, exit.code);
}

std::string ratio_text(double ratio, std::string_view quantity) {
  if (std::abs(ratio - 1) < 0.0005) return fmt::format("the same {}", quantity);
  if (ratio >= 2) return fmt::format("{:.{}f} times the {}", ratio, ratio < 10 ? 1 : 0, quantity);
  if (ratio > 0 && ratio < 0.05) return fmt::format("1/{:.0f} of the {}", 1 / ratio, quantity);
  return fmt::format("{} {} {}", lab::format_percent(std::abs(ratio - 1)),
                     ratio < 1 ? "less" : "more", quantity);
}

std::string ratio_text(double ratio, std::string_view quantity, std::string_view other) {
  const std::string text = ratio_text(ratio, quantity);
  const char* joint = text.find('%') != std::string::npos ? "than" : "of";
  return fmt::format("{} {} {}", text, text.starts_with("the same") ? "as" : joint, other);
}

std::string no_energy_text(std::string_view reason) {
  return sentence("energy was not measured" +
                  (reason.empty() ? "" : ": " + brief(reason, longest_reason)));
}

Conclusion finding(const std::string& lead, Sentences details, Tone colour) {
  std::erase(details, "");
  return {to_qt(lead), to_qt(fmt::format("{}", fmt::join(details, " "))), colour};
}

}  // namespace wattlab::ui::report
