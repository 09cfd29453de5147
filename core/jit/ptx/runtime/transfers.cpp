#include <algorithm>

#include "core/jit/ptx/runtime/access.h"
#include "core/jit/ptx/runtime/block.h"
#include "core/jit/ptx/runtime/helpers.h"
#include "core/jit/ptx/runtime/sanitizer.h"

namespace wattlab::jit::simt {
namespace {

constexpr int max_elements = 8;
/// This many lanes move as one where their addresses are consecutive.
constexpr int run_lanes = 8;
constexpr std::uint64_t prefetch_bytes = 512;
constexpr std::uint64_t cache_line_bytes = 64;

template <typename Index>
Index index_at(const std::byte* indices, int lane) {
  Index value;
  std::memcpy(&value, indices + lane * sizeof(Index), sizeof(Index));
  return value;
}

template <typename T, Intent intent>
void move_element(Row& row, int lane, std::byte* host) {
  std::byte* held = &row.bytes[lane * sizeof(T)];
  if constexpr (intent == Intent::read) {
    std::memcpy(held, host, sizeof(T));
  } else {
    std::memcpy(host, held, sizeof(T));
  }
}

template <typename T, Intent intent>
void transfer_checked(Warp& warp, const Site& site, Mask lanes, std::uint64_t base) {
  Access access(warp, site, intent, lanes, base);
  if (!locate(warp, access)) return;
  const Mask scattered = access.bytes > 4 ? access.local : 0;
  for (std::uint32_t i = 0; i < site.count; ++i) {
    Row& row = warp.rows[i];
    for (const int lane : each(lanes & ~scattered)) {
      move_element<T, intent>(row, lane, access.host[lane] + i * sizeof(T));
    }
  }
  for (const int lane : each(scattered)) {
    std::array<T, max_elements> values{};
    if constexpr (intent == Intent::read) access.read(lane, values.data());
    for (std::uint32_t i = 0; i < site.count; ++i) {
      move_element<T, intent>(warp.rows[i], lane, reinterpret_cast<std::byte*>(&values[i]));
    }
    if constexpr (intent == Intent::write) access.write(lane, values.data());
  }
}

/// Moves `length` lanes as one, if their addresses are consecutive and in bounds.
template <typename T, Intent intent, typename Index, int length>
bool move_run(Row& row, int first, const std::byte* indices, std::uint64_t base, Region region) {
  constexpr std::uint64_t bytes = length * sizeof(T);
  const Index start = index_at<Index>(indices, first);
  if (index_at<Index>(indices, first + length - 1) - start != bytes - sizeof(T)) return false;
  const Index offset = base + start;
  Index strays = offset % sizeof(T);
  for (int i = 0; i < length; ++i) {
    strays |= (index_at<Index>(indices, first + i) - start) ^ static_cast<Index>(i * sizeof(T));
  }
  if (strays != 0 || offset >= region.starts(bytes)) return false;
  move_element<std::array<T, length>, intent>(row, first / length, region.host + offset);
  // Later warps will want what follows, in more streams than the processor tracks by itself.
  for (std::uint64_t at = 0; at < bytes; at += cache_line_bytes) {
    __builtin_prefetch(region.host + std::min(offset + at + prefetch_bytes, region.reach));
  }
  return true;
}

/// Serves the lanes that are in the same buffer as the first, and gives back the rest.
template <typename T, Intent intent, typename Index>
Mask transfer_quickly(Warp& warp, const Site& site, Mask lanes, std::uint64_t base) {
  const auto* indices = site.addressing == Addressing::pattern
                            ? reinterpret_cast<const std::byte*>(site.offsets.data())
                            : warp.rows[address_row].bytes.data();
  const auto index = [indices](int lane) { return index_at<Index>(indices, lane); };
  Region region{warp.shared, warp.block->shared_reach()};
  if (site.space == ptx::Space::constant) {
    const Launch& launch = warp.block->launch();
    const Extent* variable =
        launch.program.constant_at(static_cast<Index>(base + index(first_lane(lanes))));
    if (intent != Intent::read || variable == nullptr) return lanes;
    region = {launch.memory.constants() + variable->offset, variable->size};
    base -= variable->offset;
  } else if (site.space != ptx::Space::shared) {
    const std::uint64_t slot = (base + index(first_lane(lanes))) >> slot_shift;
    if (slot >= warp.region_count) return lanes;
    const bool shared =
        site.space == ptx::Space::generic && slot == static_cast<std::uint64_t>(Window::shared);
    if (!shared) region = warp.regions[slot];
    base -= slot << slot_shift;
  }
  const std::uint32_t count = site.count;
  const std::uint64_t misaligned = count * sizeof(T) - 1;
  const std::uint64_t starts = region.starts(count * sizeof(T));
  Row* rows = warp.rows;
  if (count == 1 && lanes == all_lanes &&
      move_run<T, intent, Index, warp_size>(rows[0], 0, indices, base, region)) {
    return 0;
  }
  for (int first = 0; first < warp_size && count == 1; first += run_lanes) {
    const Mask run = (bit(run_lanes) - 1) << first;
    if ((lanes & run) != run) continue;
    if (!move_run<T, intent, Index, run_lanes>(rows[0], first, indices, base, region)) break;
    lanes &= ~run;
  }
  for (; lanes != 0; lanes &= lanes - 1) {
    const int lane = first_lane(lanes);
    const Index offset = base + index(lane);
    if (offset >= starts || (offset & misaligned) != 0) break;
    move_element<T, intent>(rows[0], lane, region.host + offset);
    for (std::uint32_t i = 1; i < count; ++i) {
      move_element<T, intent>(rows[i], lane, region.host + offset + i * sizeof(T));
    }
  }
  return lanes;
}

template <typename T, Intent intent>
void transfer(Warp& warp, const Site& site, Mask lanes, std::uint64_t base) {
  if (lanes == 0) return;
  const bool direct = site.space == ptx::Space::global || site.space == ptx::Space::shared ||
                      site.space == ptx::Space::generic || site.space == ptx::Space::constant;
  if (direct && !warp.block->observed()) {
    lanes = site.addressing == Addressing::narrow
                ? transfer_quickly<T, intent, std::uint32_t>(warp, site, lanes, base)
                : transfer_quickly<T, intent, std::uint64_t>(warp, site, lanes, base);
  }
  if (lanes != 0) transfer_checked<T, intent>(warp, site, lanes, base);
}

template <Intent intent>
Helper* transfer_for(const Site& site) {
  switch (site.size) {
    case 1:
      return transfer<std::uint8_t, intent>;
    case 2:
      return transfer<std::uint16_t, intent>;
    case 4:
      return transfer<std::uint32_t, intent>;
    default:
      return transfer<std::uint64_t, intent>;
  }
}

}  // namespace

Helper* loader_for(const Site& site) { return transfer_for<Intent::read>(site); }
Helper* storer_for(const Site& site) { return transfer_for<Intent::write>(site); }

void check_load(Warp& warp, const Site& site, Mask lanes, std::uint64_t base) {
  if (warp.block->sanitizer()->defer_read(warp, site, lanes, base)) return;
  Access access(warp, site, Intent::read, lanes, base);
  locate(warp, access);
}

void load_padded(Warp& warp, const Site& site, Mask lanes, std::uint64_t base) {
  const Row sizes = warp.rows[0];
  Mask whole = 0;
  for (const int lane : each(lanes)) {
    const auto size = sizes.get<std::uint32_t>(lane);
    if (size >= site.size * site.count) {
      whole |= bit(lane);
      continue;
    }
    std::array<std::uint32_t, 4> words{};
    Access access(warp, site, Intent::read, bit(lane), base);
    access.bytes = 1;
    for (std::uint32_t at = 0; at < size; ++at, ++access.addresses[lane]) {
      if (!locate(warp, access)) return;
      access.read(lane, reinterpret_cast<std::byte*>(words.data()) + at);
    }
    for (std::uint32_t i = 0; i < site.count; ++i) warp.rows[i].set(lane, words[i]);
  }
  transfer<std::uint32_t, Intent::read>(warp, site, whole, base);
}

void stack_allocate(Warp& warp, const Site& site, Mask lanes, std::uint64_t /*scalar*/) {
  std::uint64_t most = 0;
  for (const int lane : each(lanes)) most = std::max(most, warp.rows[0].get<std::uint64_t>(lane));
  const std::uint64_t start = round_up(warp.frame->local_top, site.variant);
  const std::uint64_t top = start + std::min<std::uint64_t>(most, max_local_bytes + 1);
  if (lanes == 0 || !warp.block->grow_stack(warp, lanes, site.instruction->position, top)) return;
  warp.frame->local_top = top;
  warp.poison_local(lanes, start, top);
  for (const int lane : each(lanes)) warp.rows[0].set(lane, start);
}

void stack_save(Warp& warp, const Site& /*site*/, Mask lanes, std::uint64_t /*scalar*/) {
  for (const int lane : each(lanes)) warp.rows[0].set<std::uint64_t>(lane, warp.frame->local_top);
}

void stack_restore(Warp& warp, const Site& /*site*/, Mask lanes, std::uint64_t /*scalar*/) {
  // The lanes of a frame share one top, so it falls only when all of them let it.
  Frame& frame = *warp.frame;
  if (lanes != frame.lanes) return;
  std::uint64_t top = frame.local_base + frame.routine->local_bytes;
  for (const int lane : each(lanes)) top = std::max(top, warp.rows[0].get<std::uint64_t>(lane));
  frame.local_top = std::min<std::uint64_t>(frame.local_top, top);
}

}  // namespace wattlab::jit::simt
