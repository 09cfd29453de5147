// How the Sanitizer sees the accesses of asynchronous operations. Bulk copies and wgmma reach
// memory by another path than loads and stores do, which PTX calls a proxy, and so do the reads of
// a tensor map. Only a proxy fence orders the one after the other.

#include <algorithm>

#include "core/jit/ptx/runtime/helpers.h"
#include "core/jit/ptx/runtime/sanitizer.h"

namespace wattlab::jit::simt {
namespace {

/// The most that is aligned at `address`, and that one access could move.
std::uint32_t piece_at(std::uint64_t address, std::uint64_t end) {
  constexpr std::uint64_t largest = 16;
  return std::min({largest, std::bit_floor(end - address), address & (0 - address)});
}

}  // namespace

std::string_view operation_name(const Site& site) {
  const ptx::Opcode opcode = site.instruction->opcode();
  return opcode == ptx::Opcode::wgmma ? "wgmma"
         : opcode == ptx::Opcode::cp  ? "copy"
         : opcode == ptx::Opcode::st  ? "st.async"
                                      : "red.async";
}

std::span<Cell> Sanitizer::cells_of(const Warp& warp, std::uint64_t address, std::uint32_t bytes) {
  if (address >> slot_shift != static_cast<std::uint64_t>(Window::shared)) {
    return state_.global.cells(address, bytes);
  }
  return {&shared_[offset_in_cluster(warp, address) >> grain_shift_], bytes >> grain_shift_};
}

bool Sanitizer::check_range(Warp& warp, Access& access) {
  const ptx::Opcode opcode = access.site.instruction->opcode();
  const bool by_proxy = opcode == ptx::Opcode::cp || opcode == ptx::Opcode::wgmma;
  std::uint64_t& address = access.addresses[first_lane(access.lanes)];
  for (const std::uint64_t end = address + access.bytes; address < end; address += access.bytes) {
    access.bytes = piece_at(address, end);
    if ((by_proxy && !check_proxy_fence(warp, access)) || !check(warp, access)) return false;
  }
  return true;
}

void Sanitizer::record(const Warp& warp, const Span& span, const Touch& touch) {
  const bool is_shared = span.address >> slot_shift == static_cast<std::uint64_t>(Window::shared);
  if (is_shared && span.intent != Intent::read) {
    mark_deferred_reads();
    written_since_barrier_ = true;
  }
  const std::uint64_t end = span.address + span.bytes;
  for (std::uint64_t at = span.address; at < end; at += piece_at(at, end)) {
    for (Cell& cell : cells_of(warp, at, piece_at(at, end))) {
      if (span.intent == Intent::read) {
        cell.note_read(touch, cell.earlier_read.time <= ordering_.settled());
      } else {
        (span.intent == Intent::write ? cell.write : cell.update) = touch;
      }
    }
  }
}

bool Sanitizer::check_proxy_fence(Warp& warp, const Access& access) {
  const int lane = first_lane(access.lanes);
  const bool is_shared = access.shared != 0;
  for (const Cell& cell : cells_of(warp, access.addresses[lane], access.bytes)) {
    const Touch& store =
        access.intent == Intent::read && cell.update.time != 0 ? cell.update : cell.write;
    if (store.time <= (is_shared ? block_start_ : state_.global_proxy_fence)) continue;
    // A store that has been read back has reached memory, and cannot overtake a later copy.
    if (access.intent != Intent::read && cell.read.time > store.time) continue;
    // Compilers put no fence between cp.async and wgmma.
    if (site_of(store).is_async || (is_shared && ordering_.is_fenced(warp, store))) continue;
    // Triton initializes barriers that it never uses, in memory that its copies then overwrite.
    if (site_of(store).instruction->opcode() == ptx::Opcode::mbarrier) continue;
    // That is a race, and is reported as one.
    if (ordering_.concurrent(warp, lane, store) != 0) continue;
    report_missing_fence(
        warp, access, store,
        is_shared ? "fence.proxy.async between that store and the barrier that follows it"
                  : "fence.proxy.async, or its .global form, after that store");
    return false;
  }
  return true;
}

bool Sanitizer::check_map_fence(Warp& warp, const Access& access) {
  const std::uint64_t address = access.addresses[first_lane(access.lanes)];
  if (address < start_of(Window::count)) return true;
  // tensormap.cp_fenceproxy is a release, and so counts as an update.
  const Cell& cell = state_.global.cells(address, sizeof address).front();
  const Touch& store = cell.update.time != 0 ? cell.update : cell.write;
  if (store.time <= map_fence_) return true;
  report_missing_fence(warp, access, store,
                       "fence.proxy.tensormap::generic.acquire before the first use of this map");
  return false;
}

void Sanitizer::report_missing_fence(Warp& warp, const Access& access, const Touch& store,
                                     std::string_view cure) const {
  const int lane = first_lane(access.lanes);
  const Diagnostic note{{launch_.path, site_of(store).instruction->position},
                        Severity::note,
                        thread_of(warp, store) + " writes it here"};
  warp.block->fault(
      warp, lane, access.site.instruction->position,
      fmt::format("{} by a {} with no proxy fence since an ordinary store there; put {}",
                  describe(warp, access, lane), operation_name(access.site), cure),
      {note});
}

void Sanitizer::fence_proxy(const Warp& warp, Proxy proxy) {
  const Time now = state_.timeline.now;
  if (proxy == Proxy::tensor_map) map_fence_ = now;
  if (proxy == Proxy::global || proxy == Proxy::all) state_.global_proxy_fence = now;
  if (proxy == Proxy::shared || proxy == Proxy::all) ordering_.fence_proxy(warp);
}

void note_proxy_fence(Warp& warp, const Site& site, Mask lanes, std::uint64_t /*scalar*/) {
  if (lanes != 0) warp.block->sanitizer()->fence_proxy(warp, static_cast<Proxy>(site.variant));
}

}  // namespace wattlab::jit::simt
