#include "core/jit/ptx/findings.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/text.h"

namespace wattlab {
namespace {

std::uint64_t spare_sectors(const LineProfile& line) {
  return line.sectors_touched - std::min(line.sectors_needed, line.sectors_touched);
}

}  // namespace

double cost_of(const LineProfile& line) {
  return static_cast<double>(line.executions + line.bank_conflicts + spare_sectors(line) +
                             line.divergent_branches);
}

std::optional<Finding> finding_of(const LineProfile& line) {
  const std::uint64_t waste =
      std::max({line.bank_conflicts, spare_sectors(line), line.divergent_branches});
  if (waste == 0) return std::nullopt;
  Finding finding{line.line, static_cast<double>(waste)};
  if (waste == line.bank_conflicts) {
    finding.sentence = fmt::format(
        "Lanes want different words of one shared-memory bank, which costs {} extra {}; pad the "
        "array or change the indexing so that they spread over the 32 banks.",
        waste, waste == 1 ? "pass" : "passes");
  } else if (waste == spare_sectors(line)) {
    finding.sentence = fmt::format(
        "Global memory moves {} of 32 bytes where {} would do; let neighbouring lanes use "
        "neighbouring, aligned addresses.",
        counted(line.sectors_touched, "sector"), line.sectors_needed);
  } else {
    finding.sentence = fmt::format(
        "The lanes of a warp part ways at this branch {}, and each side then runs while the other "
        "idles.",
        counted(waste, "time"));
  }
  return finding;
}

std::optional<Finding> worst_finding(std::span<const LineProfile> profile) {
  std::optional<Finding> worst;
  double total = 0;
  for (const LineProfile& line : profile) {
    total += cost_of(line);
    auto finding = finding_of(line);
    if (finding && (!worst || finding->waste > worst->waste)) worst = std::move(finding);
  }
  if (worst && worst->waste < total / 100) return std::nullopt;
  return worst;
}

}  // namespace wattlab
