#include "core/record/findings.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "core/base/text.h"

namespace wattlab {
namespace {

std::uint64_t spare_sectors(const LineProfile& line) {
  return line.sectors_touched - std::min(line.sectors_needed, line.sectors_touched);
}

/// One way in which a line takes turns that it would not need at its best.
struct Waste {
  std::uint64_t (*amount)(const LineProfile& line);
  std::string (*describe)(const LineProfile& line);
  /// What a sum of it counts.
  std::string_view units;
};

constexpr std::array<Waste, 3> wastes{{
    {[](const LineProfile& line) { return line.bank_conflicts; },
     [](const LineProfile& line) {
       return fmt::format(
           "Shared-memory bank conflicts cost {}{} extra {}. Pad the array or change the "
           "indexing so that a warp's lanes use different banks.{}",
           line.is_upper_bound ? "at most " : "", line.bank_conflicts,
           line.bank_conflicts == 1 ? "pass" : "passes",
           line.is_upper_bound ? " That is an upper bound, since ptxas may merge neighbouring "
                                 "accesses into vectors, which conflict less."
                               : "");
     },
     "extra passes"},
    {spare_sectors,
     [](const LineProfile& line) {
       return fmt::format(
           "This access is uncoalesced: it touches {} of 32 bytes where {} would do. Give "
           "consecutive lanes consecutive, aligned addresses.",
           counted(line.sectors_touched, "sector"), line.sectors_needed);
     },
     "extra sectors"},
    {[](const LineProfile& line) { return line.divergent_branches; },
     [](const LineProfile& line) {
       return fmt::format(
           "The lanes of a warp diverge at this branch {}, and each side then runs while the "
           "other idles.",
           counted(line.divergent_branches, "time"));
     },
     "divergent branches"},
}};

}  // namespace

double cost_of(const LineProfile& line) {
  return static_cast<double>(line.executions + line.bank_conflicts + spare_sectors(line) +
                             line.divergent_branches);
}

std::optional<ProfileFinding> finding_of(const LineProfile& line) {
  const Waste& waste =
      *std::ranges::max_element(wastes, {}, [&](const Waste& one) { return one.amount(line); });
  if (waste.amount(line) == 0) return std::nullopt;
  return ProfileFinding{line.file, line.line, waste.describe(line)};
}

std::optional<ProfileFinding> worst_finding(std::span<const LineProfile> profile) {
  const auto sum = [&](auto amount) {
    return std::transform_reduce(profile.begin(), profile.end(), 0.0, std::plus(), amount);
  };
  const Waste& waste =
      *std::ranges::max_element(wastes, {}, [&](const Waste& one) { return sum(one.amount); });
  const double total = sum(waste.amount);
  if (total == 0 || total < sum(cost_of) / 100) return std::nullopt;
  const LineProfile& worst = *std::ranges::max_element(profile, {}, waste.amount);
  ProfileFinding finding{worst.file, worst.line, waste.describe(worst)};
  if (const auto others = std::ranges::count_if(profile, waste.amount) - 1; others > 0) {
    finding.sentence += fmt::format(" With {} like it, the total is {:.0f} {}.",
                                    counted(others, "other line"), total, waste.units);
  }
  return finding;
}

std::vector<ProfileFinding> worst_lines(std::vector<LineProfile> profile) {
  constexpr std::size_t most = 5;
  const auto waste_of = [](const LineProfile& line) {
    return cost_of(line) - static_cast<double>(line.executions);
  };
  const double cost =
      std::transform_reduce(profile.begin(), profile.end(), 0.0, std::plus(), cost_of);
  std::ranges::sort(profile, {},
                    [&](const LineProfile& line) { return std::pair(-waste_of(line), line.line); });
  std::vector<ProfileFinding> findings;
  for (const LineProfile& line : std::span(profile).first(std::min(most, profile.size()))) {
    const std::optional<ProfileFinding> found = finding_of(line);
    if (found && waste_of(line) >= cost / 100) findings.push_back(*found);
  }
  return findings;
}

ProfileLevels::ProfileLevels(std::span<const LineProfile> profile, std::string_view run_file) {
  for (const LineProfile& line : profile)
    (!line.file.empty() && line.file == run_file ? ptx : source).push_back(line);
}

}  // namespace wattlab
