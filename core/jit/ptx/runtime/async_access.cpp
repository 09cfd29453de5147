#include "core/jit/ptx/runtime/async_access.h"

#include "core/jit/ptx/debug/debugger.h"
#include "core/jit/ptx/runtime/cluster.h"
#include "core/jit/ptx/runtime/profiler.h"
#include "core/jit/ptx/runtime/sanitizer.h"

namespace wattlab::jit::simt {

AsyncAccess::AsyncAccess(Warp& warp, const Site& site, int lane)
    : warp_(warp),
      lane_(lane),
      access_(warp, site, Intent::read, bit(lane), 0),
      unchecked_reach_(warp.block->sanitizer() == nullptr ? warp.block->shared_reach() : 0) {}

void AsyncAccess::fault(std::string_view what) const {
  warp_.block->fault(warp_, lane_, access_.site.instruction->position, what);
}

std::byte* AsyncAccess::reach(ptx::Space space, Intent intent, std::uint64_t address,
                              std::uint32_t bytes, std::uint32_t alignment,
                              const std::byte* values) {
  access_.intent = intent;
  access_.addresses[lane_] = address;
  access_.bytes = bytes;
  if (!locate_range(warp_, access_, space, alignment)) return nullptr;
  std::byte* host = access_.host[lane_];
  if (space == ptx::Space::global && warp_.block->profiler() != nullptr) profile(address, bytes);
  if (Debugger* debugger = warp_.block->launch().debugger) debugger->observe(warp_, access_);
  if (Sanitizer* sanitizer = warp_.block->sanitizer()) {
    // In CUTLASS's epilogues, all lanes of a warp start the same store.
    access_.changes_nothing =
        intent == Intent::write && values != nullptr && std::memcmp(host, values, bytes) == 0;
    // A chunk costs about as much to check as one instruction of a warp.
    sanitizer->state().steps += bytes / chunk_bytes;
    if (!sanitizer->check_range(warp_, access_)) return nullptr;
    // What reads or reduces global memory counts as done at once.
    if (space == ptx::Space::shared || intent == Intent::write) {
      spans_.push_back({address, bytes, lane_, intent});
    }
  }
  return host;
}

/// As if the lanes of a warp each moved one chunk.
void AsyncAccess::profile(std::uint64_t address, std::uint32_t bytes) const {
  Access chunks = access_;
  chunks.bytes = chunk_bytes;
  for (const std::uint64_t end = address + bytes; address < end;) {
    chunks.lanes = 0;
    for (int lane = 0; lane < warp_size && address < end; ++lane, address += chunk_bytes) {
      chunks.addresses[lane] = address;
      chunks.lanes |= bit(lane);
    }
    chunks.global = chunks.lanes;
    warp_.block->profiler()->record(warp_, chunks);
  }
}

void AsyncAccess::join_group(Queue queue) {
  if (Sanitizer* sanitizer = warp_.block->sanitizer()) {
    sanitizer->in_flight().start(warp_, access_.site, queue, std::exchange(spans_, {}));
  }
}

bool AsyncAccess::complete_on(std::uint32_t barrier, std::uint32_t bytes) {
  access_.intent = Intent::update;
  access_.addresses[lane_] = start_of(Window::shared) + barrier;
  access_.bytes = sizeof(std::uint64_t);
  if (!locate_range(warp_, access_, ptx::Space::shared, access_.bytes)) return false;
  if (Sanitizer* sanitizer = warp_.block->sanitizer()) {
    sanitizer->in_flight().start_on(warp_, access_.site, access_.host[lane_],
                                    std::exchange(spans_, {}));
  }
  return warp_.block->cluster().mbarriers().complete(warp_, access_, lane_, bytes);
}

}  // namespace wattlab::jit::simt
