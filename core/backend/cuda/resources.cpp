#include "core/backend/cuda/resources.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/base/text.h"

namespace wattlab::cuda {
namespace {

struct Multiprocessor {
  int architecture;
  std::size_t warps;
  std::size_t blocks;
  std::size_t shared_kib;
};

constexpr auto multiprocessors = std::to_array<Multiprocessor>({
    {70, 64, 32, 96},
    {75, 32, 16, 64},
    {80, 64, 32, 164},
    {86, 48, 16, 100},
    {87, 48, 16, 164},
    {89, 48, 24, 100},
    {90, 64, 32, 228},
    {100, 64, 32, 228},
    {103, 64, 32, 228},
    {110, 48, 24, 228},
    {120, 48, 24, 100},
    {121, 48, 24, 100},
});

std::size_t round_up(std::size_t value, std::size_t step) {
  return (value + step - 1) / step * step;
}

/// The 12 of "12 bytes smem".
std::optional<std::size_t> number_before(std::string_view line, std::string_view words) {
  const std::size_t end = line.find(words);
  if (end == std::string_view::npos) return std::nullopt;
  line = line.substr(0, end);
  return parse_integer<std::size_t>(line.substr(line.find_last_not_of("0123456789") + 1));
}

std::optional<std::string_view> text_after(std::string_view line, std::string_view words) {
  const std::size_t start = line.find(words);
  if (start == std::string_view::npos) return std::nullopt;
  return line.substr(start + words.size());
}

}  // namespace

std::map<std::string, Resources, std::less<>> read_resources(std::string_view log) {
  std::map<std::string, Resources, std::less<>> entries;
  Resources* entry = nullptr;
  std::string_view entry_name;
  bool about_entry = false;
  for (const std::string_view line : split(log, '\n')) {
    if (const auto quoted = text_after(line, "Compiling entry function '")) {
      entry_name = quoted->substr(0, quoted->find('\''));
      entry = &entries[std::string(entry_name)];
    } else if (const auto name = text_after(line, "Function properties for ")) {
      about_entry = trim(*name) == entry_name;
    } else if (entry == nullptr) {
      continue;
    } else if (const auto stack = number_before(line, " bytes stack frame"); stack && about_entry) {
      entry->local_bytes = *stack;
      entry->spill_store_bytes = number_before(line, " bytes spill stores");
      entry->spill_load_bytes = number_before(line, " bytes spill loads");
    } else if (const auto registers = number_before(line, " registers");
               registers && text_after(line, "Used ")) {
      entry->registers = static_cast<int>(*registers);
      entry->shared_bytes = number_before(line, " bytes smem").value_or(0);
    }
  }
  return entries;
}

std::optional<double> occupancy(int architecture, const Resources& resources, int block_threads,
                                std::size_t dynamic_shared_bytes) {
  const auto limits =
      std::ranges::find(multiprocessors, architecture, &Multiprocessor::architecture);
  if (limits == multiprocessors.end() || block_threads < 1) return std::nullopt;
  const std::size_t warps = round_up(block_threads, 32) / 32;
  // The register file is in four parts, and a warp takes from one of them in steps of 256.
  const std::size_t warp_registers = round_up(std::max(resources.registers, 1) * 32, 256);
  const std::size_t warps_by_registers = 4 * (16384 / warp_registers);
  // From sm_80 on, the system keeps 1 KiB of each block's shared memory.
  const std::size_t asked = resources.shared_bytes + dynamic_shared_bytes;
  const std::size_t shared =
      architecture >= 80 ? round_up(asked + 1024, 128) : round_up(asked, 256);
  const std::size_t blocks =
      std::min({limits->blocks, limits->warps / warps, warps_by_registers / warps,
                limits->shared_kib * 1024 / std::max<std::size_t>(shared, 1)});
  return 100.0 * static_cast<double>(blocks * warps) / static_cast<double>(limits->warps);
}

std::vector<Fact> facts_of(const Resources& resources, std::size_t dynamic_shared_bytes,
                           const std::string& origin) {
  std::vector<Fact> facts{
      {"registers", "Registers", static_cast<double>(resources.registers), "", origin}};
  const auto add_bytes = [&](const char* key, const char* label, std::optional<std::size_t> bytes) {
    if (bytes) facts.push_back({key, label, static_cast<double>(*bytes), "B", origin});
  };
  add_bytes("spill_store_bytes", "Spill stores", resources.spill_store_bytes);
  add_bytes("spill_load_bytes", "Spill loads", resources.spill_load_bytes);
  add_bytes("local_bytes", "Local memory", resources.local_bytes);
  add_bytes("shared_bytes", "Shared memory", resources.shared_bytes + dynamic_shared_bytes);
  return facts;
}

Fact occupancy_fact(double percent, int block_threads, const std::string& origin) {
  return {"occupancy_pct", "Occupancy", percent, "%",
          fmt::format("{}, at best, with {} in a block", origin, counted(block_threads, "thread"))};
}

}  // namespace wattlab::cuda
