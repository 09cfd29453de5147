#include "core/jit/ptx/runtime/access.h"

#include "core/base/text.h"
#include "core/jit/ptx/debug/debugger.h"
#include "core/jit/ptx/runtime/builtins.h"
#include "core/jit/ptx/runtime/cluster.h"
#include "core/jit/ptx/runtime/profiler.h"
#include "core/jit/ptx/runtime/sanitizer.h"
#include "core/kernel/launch_limits.h"

namespace wattlab::jit::simt {
namespace {

constexpr std::size_t local_word_stride = std::size_t{4} * warp_size;

Window window_of(ptx::Space space) {
  switch (space) {
    case ptx::Space::shared:
      return Window::shared;
    case ptx::Space::local:
      return Window::local;
    case ptx::Space::constant:
      return Window::constant;
    case ptx::Space::param:
      return Window::param;
    default:
      return Window::null;
  }
}

/// The block whose shared memory an address from `mapa` names, or null.
Block* remote_block(const Warp& warp, std::uint64_t address) {
  Cluster& cluster = warp.block->cluster();
  const std::uint64_t rank = (address - start_of(Window::shared)) / remote_window - 1;
  return rank < cluster.size() ? &cluster.block(rank) : nullptr;
}

bool may_be_remote(const Site& site) {
  return site.space == ptx::Space::generic || site.mnemonic().has("shared::cluster");
}

/// Null where the lane may not go.
std::byte* find_host(Warp& warp, Access& access, int lane) {
  const std::uint64_t slot = access.addresses[lane] >> slot_shift;
  const std::uint64_t offset = access.addresses[lane] & offset_mask;
  const std::uint64_t end = offset + access.bytes;
  const auto window = static_cast<Window>(slot);
  const ptx::Space space = access.site.space;
  const Launch& launch = warp.block->launch();
  if (space != ptx::Space::generic &&
      window_of(space) != (window < Window::count ? window : Window::null)) {
    return nullptr;
  }
  const bool reads = access.intent == Intent::read;
  switch (window) {
    case Window::shared:
      access.shared |= bit(lane);
      if (end <= warp.block->shared_reach()) return warp.shared + offset;
      if (Block* other = remote_block(warp, access.addresses[lane]);
          other != nullptr && may_be_remote(access.site) &&
          offset % remote_window + access.bytes <= other->shared_reach()) {
        return other->warps().front().shared + offset % remote_window;
      }
      return nullptr;
    case Window::local:
      access.local |= bit(lane);
      if (end > round_up(warp.frame->local_top, 16)) return nullptr;
      return reinterpret_cast<std::byte*>(&warp.local_word(offset, lane)) + offset % 4;
    case Window::constant: {
      const Extent* variable = launch.program.constant_at(offset);
      if (!reads || variable == nullptr || end > variable->offset + variable->size) return nullptr;
      return launch.memory.constants() + offset;
    }
    case Window::param:
      if (!reads || end > launch.parameters.size()) return nullptr;
      return const_cast<std::byte*>(warp.parameters) + offset;
    default:
      access.global |= bit(lane);
      if (slot >= warp.region_count || end > warp.regions[slot].reach) return nullptr;
      return warp.regions[slot].host + offset;
  }
}

/// The usual case, without a branch for each lane: all are in one buffer, or in shared memory.
bool locate_together(Warp& warp, Access& access) {
  const std::uint64_t slot = access.addresses[first_lane(access.lanes)] >> slot_shift;
  const bool shared = slot == static_cast<std::uint64_t>(Window::shared);
  const ptx::Space space = access.site.space;
  if (slot >= warp.region_count) return false;
  if (space != ptx::Space::generic && space != (shared ? ptx::Space::shared : ptx::Space::global)) {
    return false;
  }
  const Region region =
      shared ? Region{warp.shared, warp.block->shared_reach()} : warp.regions[slot];
  std::uint64_t highest = 0;
  std::uint64_t bits = 0;
  for (const int lane : each(access.lanes)) {
    const std::uint64_t offset = access.addresses[lane] - (slot << slot_shift);
    highest = std::max(highest, offset);
    bits |= offset;
    access.host[lane] =
        reinterpret_cast<std::byte*>(reinterpret_cast<std::uintptr_t>(region.host) + offset);
  }
  if (highest >= region.starts(access.bytes) || (bits & (access.bytes - 1)) != 0) return false;
  (shared ? access.shared : access.global) = access.lanes;
  return true;
}

bool locate_apart(Warp& warp, Access& access, std::uint32_t alignment) {
  for (const int lane : each(access.lanes)) {
    access.host[lane] = find_host(warp, access, lane);
    if (access.host[lane] == nullptr) {
      report_stray(warp, access, lane);
      return false;
    }
    if ((access.addresses[lane] & (alignment - 1)) != 0) {
      warp.block->fault(warp, lane, access.site.instruction->position,
                        fmt::format("{}, which is misaligned: it must be a multiple of {}",
                                    describe(warp, access, lane), alignment));
      return false;
    }
  }
  return true;
}

Place nearest_of(const std::vector<Extent>& extents, std::int64_t offset, std::string_view kind) {
  Place best{.kind = kind};
  std::int64_t least = 0;
  for (const Extent& extent : extents) {
    if (extent.size == 0 && best.extent != nullptr) continue;
    const std::int64_t within = offset - static_cast<std::int64_t>(extent.offset);
    const std::int64_t distance =
        std::max({-within, within - static_cast<std::int64_t>(extent.size) + 1, std::int64_t{0}});
    if (best.extent == nullptr || distance < least) {
      best = {&extent, within, kind};
      least = distance;
    }
  }
  return best;
}

std::string advice_on_size(const CompiledEntry& program, const Place& place) {
  const Extent& dynamic = program.shared.back();
  if (!program.declares_dynamic_shared || place.kind != "shared " || place.offset < 0 ||
      place.extent->offset + place.offset < dynamic.offset) {
    return {};
  }
  return fmt::format("; shared_bytes (Shared bytes in the window) sets the size of '{}'",
                     dynamic.name);
}

bool check_heap(Warp& warp, const Access& access, int lane, Heap& heap) {
  const std::uint64_t address = access.addresses[lane];
  const std::optional<DeviceRange> block = heap.block_at(address);
  if (block && address - block->address + access.bytes <= block->size) return true;
  const std::string why =
      block ? fmt::format("out of bounds: that is offset {} of a block of {} from malloc",
                          address - block->address, counted(block->size, "byte"))
            : "which has been freed, or was never given by malloc";
  warp.block->fault(warp, lane, access.site.instruction->position,
                    fmt::format("{}, {}", describe(warp, access, lane), why));
  return false;
}

/// A plain run holds shared and local memory and the heap only to their outer bounds.
bool check_exact_bounds(Warp& warp, const Access& access) {
  Heap* heap = warp.block->launch().heap;
  std::uint64_t start = 0;
  std::uint64_t room = 0;
  for (const int lane : each(access.lanes)) {
    const std::uint64_t address = access.addresses[lane];
    if (address - start < room) continue;
    if (heap != nullptr && heap->contains(address)) {
      if (check_heap(warp, access, lane, *heap)) continue;
      return false;
    }
    if (const Block* other = remote_block(warp, address); other != nullptr && !other->is_live()) {
      warp.block->fault(warp, lane, access.site.instruction->position,
                        describe(warp, access, lane) +
                            ", which has exited; a cluster barrier must keep it until then");
      return false;
    }
    const Place place = place_of(warp, address);
    if (place.holds(access.bytes)) {
      start = address - place.offset;
      room = place.extent->size - access.bytes + 1;
      continue;
    }
    // Beyond a frame's variables is what alloca gave.
    const Frame* frame = warp.frame;
    const std::uint64_t offset = address & offset_mask;
    while (frame->caller != nullptr && offset < frame->local_base) frame = frame->caller;
    if ((access.local & bit(lane)) != 0 && offset + access.bytes <= frame->local_top &&
        offset >= frame->local_base + frame->routine->local_bytes) {
      continue;
    }
    report_stray(warp, access, lane);
    return false;
  }
  return true;
}

}  // namespace

Access::Access(const Warp& warp, const Site& where, Intent purpose, Mask active, std::uint64_t base)
    : site(where),
      intent(purpose),
      lanes(active),
      bytes(where.size * where.count),
      values(warp.rows) {
  const std::uint64_t start = start_of(window_of(site.space));
  const Row& row = warp.rows[address_row];
  if (site.addressing == Addressing::narrow) {
    // Signed, so that a step back from 0 is told as one.
    for (int lane = 0; lane < warp_size; ++lane) {
      addresses[lane] = start + static_cast<std::int32_t>(base + row.get<std::uint32_t>(lane));
    }
  } else if (site.addressing == Addressing::wide) {
    for (int lane = 0; lane < warp_size; ++lane) {
      addresses[lane] = start + base + row.get<std::uint64_t>(lane);
    }
  } else {
    for (int lane = 0; lane < warp_size; ++lane) {
      addresses[lane] = start + base + site.offsets[lane];
    }
  }
}

void Access::read(int lane, void* to) const {
  if (bytes <= 4 || (local & bit(lane)) == 0) return void(std::memcpy(to, host[lane], bytes));
  for (std::size_t word = 0; word < bytes / 4; ++word) {
    std::memcpy(static_cast<std::byte*>(to) + word * 4, host[lane] + word * local_word_stride, 4);
  }
}

void Access::write(int lane, const void* from) const {
  if (bytes <= 4 || (local & bit(lane)) == 0) return void(std::memcpy(host[lane], from, bytes));
  for (std::size_t word = 0; word < bytes / 4; ++word) {
    std::memcpy(host[lane] + word * local_word_stride,
                static_cast<const std::byte*>(from) + word * 4, 4);
  }
}

bool locate(Warp& warp, Access& access) {
  if (access.lanes == 0) return true;
  if (!locate_together(warp, access) && !locate_apart(warp, access, access.bytes)) return false;
  if (Profiler* profiler = warp.block->profiler()) profiler->record(warp, access);
  if (Debugger* debugger = warp.block->launch().debugger) debugger->observe(warp, access);
  Sanitizer* sanitizer = warp.block->sanitizer();
  return sanitizer == nullptr ||
         (check_exact_bounds(warp, access) && sanitizer->check(warp, access));
}

bool locate_range(Warp& warp, Access& access, ptx::Space space, std::uint32_t alignment) {
  access.global = access.shared = access.local = 0;
  if (!locate_apart(warp, access, alignment)) return false;
  if ((space == ptx::Space::shared ? access.shared : access.global) == 0) {
    const int lane = first_lane(access.lanes);
    warp.block->fault(warp, lane, access.site.instruction->position,
                      fmt::format("{}, which is not in the {} space", describe(warp, access, lane),
                                  ptx::to_string(space)));
    return false;
  }
  return warp.block->sanitizer() == nullptr || check_exact_bounds(warp, access);
}

Place place_of(const Warp& warp, std::uint64_t address) {
  // An address just below a slot belongs to it.
  const std::uint64_t slot = (address + offset_mask / 2) >> slot_shift;
  const auto offset = static_cast<std::int64_t>(address - (slot << slot_shift));
  const Launch& launch = warp.block->launch();
  switch (static_cast<Window>(slot)) {
    case Window::shared:
      return nearest_of(launch.program.shared,
                        remote_block(warp, address) == nullptr ? offset : offset % remote_window,
                        "shared ");
    case Window::constant:
      return nearest_of(launch.program.constants, offset, "constant ");
    case Window::param:
      return nearest_of(launch.program.parameters, offset, "parameter ");
    case Window::local: {
      const Frame* frame = warp.frame;
      while (frame->caller != nullptr && offset < frame->local_base) frame = frame->caller;
      return nearest_of(frame->routine->locals, offset - frame->local_base, "local ");
    }
    default:
      return {launch.memory.allocation(slot), offset, ""};
  }
}

std::string describe_place(const Warp& warp, std::uint64_t address) {
  const Place place = place_of(warp, address);
  if (place.extent == nullptr) return fmt::format("address {:#x}", address);
  const Block* other = remote_block(warp, address);
  return fmt::format("offset {} of {}'{}'{}", place.offset, place.kind, place.extent->name,
                     other == nullptr ? "" : " in " + other->block_name(other->index()));
}

std::string describe(const Warp& warp, const Access& access, int lane) {
  static constexpr std::array<std::string_view, 3> verbs{"reads", "writes", "updates"};
  const std::uint64_t address = access.addresses[lane];
  const Place place = place_of(warp, address);
  const std::string action =
      fmt::format("{} {}", verbs[static_cast<int>(access.intent)], counted(access.bytes, "byte"));
  if (place.extent != nullptr)
    return fmt::format("{} at {}", action, describe_place(warp, address));
  const std::uint64_t written = address - start_of(window_of(access.site.space));
  if (address == 0) return action + " through a null pointer";
  return fmt::format("{} at {}address {:#x}", action, place.kind, written);
}

void report_stray(Warp& warp, const Access& access, int lane) {
  const Place place = place_of(warp, access.addresses[lane]);
  std::string what = describe(warp, access, lane);
  const std::uint64_t window = (access.addresses[lane] - start_of(Window::shared)) / remote_window;
  if (window > warp.block->cluster().size() && window <= max_cluster_blocks + 1 &&
      may_be_remote(access.site)) {
    what = fmt::format("uses the shared memory of the block of rank {}, but its cluster has {}",
                       window - 1, counted(warp.block->cluster().size(), "block"));
  } else if (place.holds(access.bytes) && window != 0 && (access.shared & bit(lane)) != 0) {
    what += ", which only .shared::cluster or a generic address reaches";
  } else if (place.holds(access.bytes)) {
    const ptx::Space space = access.site.space;
    what += space == ptx::Space::generic
                ? ", which is read-only"
                : fmt::format(", which is not in the {} space", ptx::to_string(space));
  } else if (place.extent != nullptr) {
    what += fmt::format(", out of bounds: it has {}{}", counted(place.extent->size, "byte"),
                        advice_on_size(warp.block->launch().program, place));
  } else if (access.addresses[lane] != 0) {
    what += ", out of bounds: nothing is there";
  }
  warp.block->fault(warp, lane, access.site.instruction->position, what);
}

}  // namespace wattlab::jit::simt
