#include "core/jit/ptx/runtime/in_flight.h"

#include <algorithm>
#include <ranges>

#include "core/jit/ptx/runtime/cluster.h"
#include "core/jit/ptx/runtime/helpers.h"
#include "core/jit/ptx/runtime/sanitizer.h"

namespace wattlab::jit::simt {
namespace {

constexpr std::uint32_t word_bytes = 4;
/// A kernel may wait only until its stores have read their source. So many of them are remembered.
constexpr std::ptrdiff_t max_lingering_stores = 16;

bool is_shared(std::uint64_t address) {
  return address >> slot_shift == static_cast<std::uint64_t>(Window::shared);
}

bool conflict(Intent one, Intent other) { return one != other || one == Intent::write; }

/// Threads may copy one value to one place, as they may store it.
bool repeats_copy(const Access& access, int lane) {
  const Site& site = access.site;
  if (!site.is_async || site.size == 0 || access.intent != Intent::write) return false;
  return std::ranges::all_of(std::views::iota(0U, site.count), [&](std::uint32_t i) {
    return std::memcmp(&access.values[i].bytes[lane * site.size], access.host[lane] + i * site.size,
                       site.size) == 0;
  });
}

std::string_view wait_for(std::optional<Queue> queue, bool has_barrier) {
  if (has_barrier) return "a wait on its mbarrier";
  return queue == Queue::copies        ? "cp.async.commit_group and cp.async.wait_group"
         : queue == Queue::bulk_copies ? "cp.async.bulk.commit_group and cp.async.bulk.wait_group"
                                       : "wgmma.commit_group and wgmma.wait_group";
}

}  // namespace

InFlight::InFlight(const Launch& launch, Sanitizer& sanitizer)
    : sanitizer_(sanitizer),
      words_(launch.program.is_async
                 ? launch.cluster_blocks() * launch.program.shared_reach() / word_bytes
                 : 0),
      uses_(std::make_unique<Uses[]>(words_)),
      warps_(launch.program.is_async ? launch.cluster_blocks() * launch.block_warps() : 0) {}

void InFlight::clear() {
  if (!operations_.empty()) std::fill_n(uses_.get(), words_, Uses{});
  operations_.clear();
  std::ranges::fill(warps_, OfWarp{});
  barriers_.clear();
  last_id_ = 0;
  writes_global_ = false;
}

std::span<InFlight::Uses> InFlight::uses_of(const Warp& warp, std::uint64_t address,
                                            std::uint32_t bytes) const {
  return {&uses_[sanitizer_.offset_in_cluster(warp, address) / word_bytes],
          (bytes + word_bytes - 1) / word_bytes};
}

bool InFlight::admits(Warp& warp, const Access& access) const {
  for (const int lane : each(access.shared)) {
    for (const Uses& uses : uses_of(warp, access.addresses[lane], access.bytes)) {
      if ((uses.writer != 0 && !repeats_copy(access, lane)) ||
          (uses.readers != 0 && access.intent != Intent::read) ||
          (uses.updaters != 0 && access.intent != Intent::update)) {
        return !report(warp, access, lane);
      }
    }
  }
  if (!writes_global_ || access.intent != Intent::read) return true;
  for (const int lane : each(access.global)) {
    if (report(warp, access, lane)) return false;
  }
  return true;
}

bool InFlight::overlaps(const Operation& operation, const Span& span, const Warp& warp,
                        const Access& access, int lane) const {
  std::uint64_t own = access.addresses[lane];
  std::uint64_t other = span.address;
  if (is_shared(own) != is_shared(other)) return false;
  if (is_shared(own)) {
    own = sanitizer_.offset_in_cluster(warp, own);
    other = sanitizer_.offset_in_cluster(*operation.warp, other);
  }
  return own < other + span.bytes && other < own + access.bytes;
}

/// Faults if some operation is in the lane's way.
bool InFlight::report(Warp& warp, const Access& access, int lane) const {
  const std::uint64_t address = access.addresses[lane];
  for (const Operation& operation : operations_) {
    if (!is_shared(address) &&
        (address + access.bytes <= operation.low || address >= operation.high))
      continue;
    const auto span = std::ranges::find_if(operation.spans, [&](const Span& one) {
      return conflict(one.intent, access.intent) && overlaps(operation, one, warp, access, lane);
    });
    if (span == operation.spans.end()) continue;

    Block& block = *warp.block;
    const Position position = access.site.instruction->position;
    const std::string action = describe(warp, access, lane);
    if (operation.barrier != nullptr && Mbarriers::has_surplus(operation.barrier) &&
        block.cluster().mbarriers().report_wrong_count(
            operation.barrier,
            {block.diagnose(warp, lane, position, action + " before they have come",
                            Severity::note)})) {
      return true;
    }
    const std::string_view name = operation_name(*operation.site);
    const std::string_view wait = wait_for(operation.queue, operation.barrier != nullptr);
    const std::string why =
        access.intent == Intent::read
            ? fmt::format("before the wait for the {} that writes them: {} must come first", name,
                          wait)
            : fmt::format(
                  "while a {} is still {} them: the buffer is refilled while still in use; "
                  "{} must come first",
                  name, span->intent == Intent::read ? "reading" : "writing", wait);
    block.fault(warp, lane, position, fmt::format("{} {}", action, why),
                {operation.warp->block->diagnose(
                    *operation.warp, span->lane, operation.site->instruction->position,
                    fmt::format("starts the {} here", name), Severity::note)});
    return true;
  }
  return false;
}

InFlight::Operation& InFlight::add(Warp& warp, const Site& site, std::vector<Span> spans) {
  Operation& operation = operations_.emplace_back(
      Operation{.id = ++last_id_, .warp = &warp, .site = &site, .spans = std::move(spans)});
  for (const Span& span : operation.spans) {
    if (!is_shared(span.address)) {
      operation.low = std::min(operation.low, span.address);
      operation.high = std::max(operation.high, span.address + span.bytes);
      writes_global_ = true;
      continue;
    }
    for (Uses& uses : uses_of(warp, span.address, span.bytes)) {
      if (span.intent == Intent::write) {
        uses.writer = operation.id;
      } else {
        ++(span.intent == Intent::read ? uses.readers : uses.updaters);
      }
    }
  }
  return operation;
}

void InFlight::finish(const Operation& operation, const Span& span, const Touch& touch) {
  if (is_shared(span.address)) {
    const std::span<Uses> words = uses_of(*operation.warp, span.address, span.bytes);
    // A later copy of the same value stands for both.
    const bool is_repeated = span.intent == Intent::write && words[0].writer != operation.id;
    for (Uses& uses : words) {
      if (span.intent != Intent::write) {
        --(span.intent == Intent::read ? uses.readers : uses.updaters);
      } else if (uses.writer == operation.id) {
        uses.writer = 0;
      }
    }
    if (is_repeated) return;
  }
  sanitizer_.record(*operation.warp, span, touch);
}

void InFlight::start(Warp& warp, const Site& site, Queue queue, std::vector<Span> spans) {
  Operation& operation = add(warp, site, std::move(spans));
  operation.queue = queue;
  operation.groups = warps_[warp.slot].committed[static_cast<int>(queue)];
}

void InFlight::commit(const Warp& warp, Mask lanes, Queue queue) {
  for (const int lane : each(lanes)) ++warps_[warp.slot].committed[static_cast<int>(queue)][lane];
}

void InFlight::wait(const Warp& warp, Mask lanes, Queue queue, std::uint32_t pending,
                    bool only_reads) {
  Ordering& ordering = sanitizer_.ordering();
  const OfWarp& own = warps_[warp.slot];
  const PerLane<std::uint32_t>& committed = own.committed[static_cast<int>(queue)];
  for (Operation& operation : operations_) {
    if (operation.warp != &warp || operation.queue != queue) continue;
    const Touch by_warp = sanitizer_.new_touch(warp, *operation.site, 0);
    std::erase_if(operation.spans, [&](const Span& span) {
      if ((lanes & bit(span.lane)) == 0 || (only_reads && span.intent != Intent::read) ||
          committed[span.lane] - operation.groups[span.lane] <= pending) {
        return false;
      }
      Touch touch = by_warp;
      touch.lanes = bit(span.lane);
      if (operation.barrier != nullptr) ordering.carry(touch, phases_of(operation.barrier).carrier);
      finish(operation, span, touch);
      return true;
    });
  }
  if (queue == Queue::copies) {
    for (const int carrier : each(own.carriers)) ordering.follow_carrier(warp, carrier);
  }
  const auto lingers = [](const Operation& operation) {
    return operation.high != 0 && std::ranges::none_of(operation.spans, is_shared, &Span::address);
  };
  auto surplus =
      only_reads ? std::ranges::count_if(operations_, lingers) - max_lingering_stores : 0;
  std::erase_if(operations_, [&](const Operation& operation) {
    if (operation.spans.empty()) return true;
    if (surplus <= 0 || !lingers(operation)) return false;
    --surplus;
    return true;
  });
}

InFlight::Phases& InFlight::phases_of(const std::byte* barrier) {
  const auto carrier = static_cast<std::uint32_t>(barriers_.size() % Ordering::carriers);
  const auto [found, is_new] = barriers_.try_emplace(barrier);
  if (is_new) {
    const VectorClock empty = sanitizer_.ordering().new_clock();
    found->second = {.carrier = carrier, .open = empty, .closed = empty};
  }
  return found->second;
}

void InFlight::start_on(Warp& warp, const Site& site, const std::byte* barrier,
                        std::vector<Span> spans) {
  Operation& operation = add(warp, site, std::move(spans));
  operation.barrier = barrier;
  operation.phase = phases_of(barrier).ended;
}

void InFlight::attach_copies(const Warp& warp, int lane, const std::byte* barrier) {
  const Phases& phases = phases_of(barrier);
  warps_[warp.slot].carriers |= bit(static_cast<int>(phases.carrier));
  for (Operation& operation : operations_) {
    if (operation.warp != &warp || operation.queue != Queue::copies ||
        operation.barrier != nullptr ||
        std::ranges::count(operation.spans, lane, &Span::lane) == 0) {
      continue;
    }
    operation.barrier = barrier;
    operation.phase = phases.ended;
  }
}

void InFlight::reset(const std::byte* barrier) {
  Phases& phases = phases_of(barrier);
  phases.open = phases.closed = sanitizer_.ordering().new_clock();
  phases.seen = phases.ended;
}

void InFlight::arrive(const Warp& warp, int lane, const std::byte* barrier) {
  sanitizer_.ordering().release(warp, lane, phases_of(barrier).open);
}

void InFlight::end_phase(const std::byte* barrier) {
  Phases& phases = phases_of(barrier);
  phases.closed.join(phases.open);
  ++phases.ended;
}

void InFlight::pass(const Warp& warp, const std::byte* barrier) {
  Ordering& ordering = sanitizer_.ordering();
  Phases& phases = phases_of(barrier);
  if (std::exchange(phases.seen, phases.ended) != phases.ended) {
    std::erase_if(operations_, [&](const Operation& operation) {
      if (operation.barrier != barrier || operation.phase >= phases.ended) return false;
      Touch touch = sanitizer_.new_touch(warp, *operation.site, 0);
      ordering.carry(touch, phases.carrier);
      for (const Span& span : operation.spans) finish(operation, span, touch);
      return true;
    });
    ordering.note_carried(phases.closed, phases.carrier);
  }
  ordering.acquire(warp, phases.closed);
}

void commit_group(Warp& warp, const Site& site, Mask lanes, std::uint64_t /*scalar*/) {
  const auto queue = static_cast<Queue>(site.variant);
  Sanitizer& sanitizer = *warp.block->sanitizer();
  sanitizer.in_flight().commit(warp, lanes, queue);
  if (queue == Queue::products && (lanes & 1) != 0) sanitizer.accumulators().commit(warp);
}

void wait_for_groups(Warp& warp, const Site& site, Mask lanes, std::uint64_t pending) {
  if (lanes == 0) return;
  const auto queue = static_cast<Queue>(site.variant);
  Sanitizer& sanitizer = *warp.block->sanitizer();
  sanitizer.in_flight().wait(warp, lanes, queue, pending, site.mnemonic().has("read"));
  if (queue == Queue::products) sanitizer.accumulators().wait(warp, pending);
}

}  // namespace wattlab::jit::simt
