#include "core/jit/ptx/runtime/profiler.h"

#include <algorithm>
#include <set>

#include "core/jit/ptx/runtime/cluster.h"

namespace wattlab::jit::simt {
namespace {

constexpr std::uint64_t sector_bytes = 32;
constexpr std::uint32_t bank_count = 32;
constexpr std::uint32_t bank_bytes = 4;

/// The different addresses of some lanes, in order.
struct Distinct {
  PerLane<std::uint64_t> addresses;
  std::size_t count = 0;

  Distinct(const Access& access, Mask lanes) {
    for (const int lane : each(lanes)) addresses[count++] = access.addresses[lane];
    const auto end = addresses.begin() + count;
    if (!std::is_sorted(addresses.begin(), end)) std::sort(addresses.begin(), end);
    count = std::unique(addresses.begin(), end) - addresses.begin();
  }

  bool starts_unit(std::size_t i, std::uint64_t unit) const {
    return i == 0 || addresses[i] / unit != addresses[i - 1] / unit;
  }
};

/// The usual case, which needs no sorting.
bool has_one_word_in_each_bank(const Access& access, Mask lanes) {
  std::array<std::uint64_t, bank_count> words{};
  for (const int lane : each(lanes)) {
    const std::uint64_t word = access.addresses[lane] / bank_bytes;
    const std::uint64_t other = std::exchange(words[word % bank_count], word);
    if (other != 0 && other != word) return false;
  }
  return true;
}

std::uint64_t passes_of(const Distinct& distinct) {
  // A wide access is aligned, so its first bank stands for the others.
  std::array<std::uint8_t, bank_count> words{};
  std::uint8_t most = 0;
  for (std::size_t i = 0; i < distinct.count; ++i) {
    // Each block of a cluster has banks of its own.
    if (distinct.starts_unit(i, remote_window)) words = {};
    if (distinct.starts_unit(i, bank_bytes))
      most = std::max(most, ++words[distinct.addresses[i] / bank_bytes % bank_count]);
  }
  return most;
}

/// The banks serve 128 bytes a pass, so wider accesses go a half or a quarter warp at a time.
std::uint64_t bank_conflicts_of(const Access& access) {
  const int together =
      static_cast<int>(bank_count * bank_bytes / std::max(access.bytes, bank_bytes));
  std::uint64_t conflicts = 0;
  for (int first = 0; first < warp_size; first += together) {
    const Mask lanes = access.shared & all_lanes >> (warp_size - together) << first;
    if (!has_one_word_in_each_bank(access, lanes))
      conflicts += passes_of(Distinct(access, lanes)) - 1;
  }
  return conflicts;
}

/// The lines whose accesses to shared memory ptxas may merge: those that have a neighbour of their
/// kind, at a constant distance from the same base. It knows how that memory is aligned.
std::set<int> mergeable_lines(const CompiledEntry& program) {
  constexpr std::uint32_t widest_vector = 16;
  using Key = std::tuple<ptx::Opcode, ptx::SymbolId, std::int64_t>;
  std::multimap<Key, const Site*> accesses;
  for (const Site& site : program.sites) {
    if (site.space != ptx::Space::shared || site.ordered || site.size * site.count >= widest_vector)
      continue;
    const ptx::Opcode opcode = site.mnemonic().opcode;
    if (opcode != ptx::Opcode::ld && opcode != ptx::Opcode::st) continue;
    const ptx::Operand& address = site.instruction->operands[opcode == ptx::Opcode::ld ? 1 : 0];
    accesses.emplace(Key{opcode, address.symbol, address.value}, &site);
  }
  std::set<int> lines;
  for (const auto& [key, site] : accesses) {
    const auto [opcode, base, offset] = key;
    const std::int64_t bytes = site->size * site->count;
    if (accesses.contains({opcode, base, offset - bytes}) ||
        accesses.contains({opcode, base, offset + bytes})) {
      lines.insert(site->line());
    }
  }
  return lines;
}

}  // namespace

Profiler::Profiler(const CompiledEntry& program)
    : program_(&program), tallies_(program.tallies.size()) {}

void Profiler::record(const Warp& warp, const Access& access) {
  if ((access.global | access.shared) == 0) return;
  const Distinct global(access, access.global);
  const std::uint64_t needed = round_up(global.count * access.bytes, sector_bytes) / sector_bytes;
  std::uint64_t touched = 0;
  for (std::size_t i = 0; i < global.count; ++i) touched += global.starts_unit(i, sector_bytes);
  const std::uint64_t conflicts = access.shared == 0 ? 0 : bank_conflicts_of(access);

  Traffic& traffic = traffic_[access.site.line()];
  traffic.bytes += global.count * access.bytes * (access.intent == Intent::update ? 2 : 1);
  traffic.sectors_needed += needed;
  traffic.sectors_touched += touched;
  traffic.bank_conflicts += conflicts;

  const std::uint64_t waste = conflicts + touched - std::min(needed, touched);
  const std::uint64_t order = warp.block->index() * warp_size + warp.index;
  if (!traffic.prefers(waste, order)) return;
  traffic.example_waste = waste;
  traffic.example_warp = order;
  traffic.example_is_shared = access.shared != 0;
  traffic.example_bytes = access.bytes;
  traffic.example.assign(warp_size, -1);
  for (const int lane : each(access.shared != 0 ? access.shared : access.global)) {
    traffic.example[lane] = static_cast<std::int64_t>(access.addresses[lane] & offset_mask);
  }
}

void Profiler::Traffic::add(const Traffic& other) {
  Traffic sum = prefers(other.example_waste, other.example_warp) ? other : *this;
  sum.bytes = bytes + other.bytes;
  sum.sectors_needed = sectors_needed + other.sectors_needed;
  sum.sectors_touched = sectors_touched + other.sectors_touched;
  sum.bank_conflicts = bank_conflicts + other.bank_conflicts;
  *this = std::move(sum);
}

void Profiler::add(const Profiler& other) {
  for (std::size_t i = 0; i < tallies_.size(); ++i) {
    tallies_[i].executions += other.tallies_[i].executions;
    tallies_[i].lanes += other.tallies_[i].lanes;
  }
  for (const auto& [line, count] : other.divergences_) divergences_[line] += count;
  for (const auto& [line, traffic] : other.traffic_) traffic_[line].add(traffic);
}

Report Profiler::report() const {
  std::map<int, LineProfile> lines;
  double operations = 0;
  double bytes = 0;
  for (std::size_t i = 0; i < tallies_.size(); ++i) {
    if (tallies_[i].executions == 0) continue;
    for (const Tally::Item& item : program_->tallies[i].items) {
      lines[item.line].executions += tallies_[i].executions;
      lines[item.line].active_lanes += tallies_[i].lanes;
      operations += item.operations * static_cast<double>(tallies_[i].lanes);
    }
  }
  for (const auto& [line, count] : divergences_) lines[line].divergent_branches = count;
  const std::set<int> mergeable = mergeable_lines(*program_);
  for (const auto& [number, traffic] : traffic_) {
    LineProfile& line = lines[number];
    line.sectors_needed = traffic.sectors_needed;
    line.sectors_touched = traffic.sectors_touched;
    line.bank_conflicts = traffic.bank_conflicts;
    line.is_upper_bound = traffic.bank_conflicts != 0 && mergeable.contains(number);
    line.lane_addresses = traffic.example;
    line.lane_bytes = static_cast<int>(traffic.example_bytes);
    line.in_shared_memory = traffic.example_is_shared;
    bytes += static_cast<double>(traffic.bytes);
  }

  Report report;
  LineProfile total;
  for (auto& [number, line] : lines) {
    line.line = number;
    total.add_counts(line);
    report.profile.push_back(std::move(line));
  }
  report.facts = {
      {"operations", "Operations", operations, "",
       "floating-point and matrix arithmetic, counted; a multiply-add is two"},
      {"bytes", "Global traffic", bytes, "B", "what each warp asked of global memory, counted"},
      {"sectors_needed", "Sectors needed", static_cast<double>(total.sectors_needed)},
      {"sectors_touched", "Sectors touched", static_cast<double>(total.sectors_touched)},
      {"bank_conflicts", "Bank conflicts", static_cast<double>(total.bank_conflicts), "",
       total.is_upper_bound ? "at most; ptxas may merge neighbouring accesses" : ""}};
  return report;
}

}  // namespace wattlab::jit::simt
