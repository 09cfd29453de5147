#include "app/comparison_text.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "app/terminal.h"
#include "core/lab/study/sweep.h"

namespace wattlab::app {
namespace {

/// A heading, and a cell for each figure.
using Column = std::vector<std::string>;

/// In characters, which is how fmt pads.
std::size_t width_of(std::string_view text) {
  return std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xC0U) != 0x80; });
}

std::size_t width_of(const Column& column) {
  std::size_t width = 0;
  for (const std::string& cell : column) width = std::max(width, width_of(cell));
  return width;
}

Column column_of(std::string heading, std::span<const lab::ComparedRow> rows, std::size_t kernel) {
  Column column;
  for (const lab::ComparedRow& row : rows) {
    column.push_back(row.cells[kernel].value ? row.cells[kernel].text : "–");
  }
  const std::size_t width = width_of(column);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::string& change = rows[i].cells[kernel].change;
    if (!change.empty()) column[i] = fmt::format("{:<{}}  {}", column[i], width, change);
  }
  column.insert(column.begin(), std::move(heading));
  return column;
}

/// Columns that do not fit go into further blocks.
void print_table(const lab::KernelComparison& comparison, bool as_a_and_b) {
  constexpr std::size_t room = 88;
  constexpr std::size_t gap = 3;
  const std::vector<lab::ComparedRow> rows = side_by_side(comparison);
  if (rows.empty()) return;
  Column lines(rows.size() + 1);
  const auto flush = [&] {
    fmt::print("\n");
    for (std::size_t i = 0; i < lines.size(); ++i) {
      lines[i].erase(lines[i].find_last_not_of(' ') + 1);
      print_field(i == 0 ? "" : rows[i - 1].figure->label, std::exchange(lines[i], {}));
    }
  };
  for (std::size_t kernel = 0; kernel < comparison.kernels.size(); ++kernel) {
    const std::string name =
        as_a_and_b ? std::string(1, "AB"[kernel]) : comparison.kernels[kernel].name;
    const Column column =
        column_of(name + (kernel == comparison.baseline ? " (baseline)" : ""), rows, kernel);
    if (kernel > 0 && width_of(lines) + width_of(column) > room) flush();
    for (std::size_t i = 0; i < lines.size(); ++i) {
      lines[i] += fmt::format("{:<{}}", column[i], width_of(column) + gap);
    }
  }
  flush();
  fmt::print("\n");
}

void print_verdict(const lab::ComparedKernel& kernel, std::string_view letter,
                   const std::string& on_host) {
  const lab::Run& run = kernel.run;
  const lab::Assessment found = lab::assess(run);
  std::string outcome = found.is_bad() ? found.complaint : found.verdict;
  if (letter.empty()) {
    outcome = lab::verdict_with_conditions(run);
    if (found.is_bad() && found.complaint != found.verdict) outcome += ": " + found.complaint;
  }
  fmt::print("{} {}{} on {}{}{}: {}\n", found.mark(), letter, kernel.name, run.device,
             run.device_name.empty() ? "" : " (" + run.device_name + ")", on_host, outcome);
}

/// False if either is wrong.
bool print_a_and_b(const lab::KernelComparison& pair, const std::string& on_host) {
  for (const std::size_t i : {0, 1}) {
    const lab::ComparedKernel& kernel = pair.kernels[i];
    print_verdict(kernel, i == 0 ? "A  " : "B  ", on_host);
    if (!pair.all_right()) continue;
    std::vector<std::string> figures{to_string(kernel.time)};
    if (kernel.energy) figures.push_back(to_string(*kernel.energy));
    std::ranges::copy(assess(kernel.run).conditions, std::back_inserter(figures));
    fmt::print("     {}\n", fmt::join(figures, ", "));
  }
  const lab::ComparedKernel& b = pair.kernels[1];
  if (const std::string why = pair.why_not_compared(1); !why.empty()) {
    print_field("not compared", pair.all_right() ? why : "a wrong answer has no speed");
    return pair.all_right();
  }
  print_field("time",
              b.time_ratio ? describe_ratio(*b.time_ratio, "time") : "too short to compare");
  print_field("energy", b.energy_ratio ? describe_ratio(*b.energy_ratio, "energy")
                                       : "not measured: " + pair.no_energy);
  print_field("method", pair.method());
  return true;
}

}  // namespace

void print_comparison(const lab::KernelComparison& comparison, bool as_a_and_b,
                      const std::string& on_host) {
  if (as_a_and_b) {
    if (!print_a_and_b(comparison, on_host)) return;
    print_table(comparison, true);
  } else {
    for (const lab::ComparedKernel& kernel : comparison.kernels) print_verdict(kernel, {}, on_host);
    print_table(comparison, false);
    print_field("method", comparison.method());
    if (!comparison.no_energy.empty())
      print_field("energy", "not measured: " + comparison.no_energy);
  }
  for (const std::string& omission : comparison.omissions()) print_field("note", omission);
  print_fields(comparison.remarks());
}

}  // namespace wattlab::app
