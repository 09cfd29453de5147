// How a Block makes calls and returns.

#include <algorithm>

#include "core/jit/ptx/runtime/block.h"

namespace wattlab::jit::simt {
namespace {

constexpr int max_call_depth = 4096;

void copy_slots(Warp& warp, Mask lanes, std::uint32_t to_base, const std::vector<Slot>& to,
                std::uint32_t from_base, const std::vector<Slot>& from) {
  for (std::size_t i = 0; i < std::min(to.size(), from.size()); ++i) {
    for (std::uint32_t at = 0; at < std::min(to[i].size, from[i].size); at += 4) {
      std::uint32_t* target = &warp.local_word(to_base + to[i].offset + at, 0);
      const std::uint32_t* source = &warp.local_word(from_base + from[i].offset + at, 0);
      for (const int lane : each(lanes)) target[lane] = source[lane];
    }
  }
}

bool agree(const std::vector<Slot>& given, const std::vector<Slot>& wanted) {
  return std::ranges::equal(given, wanted, [](Slot a, Slot b) {
    return b.size == 0 || round_up(a.size, 4) >= round_up(b.size, 4);
  });
}

}  // namespace

Frame& Block::new_frame(const Routine& routine) {
  if (spare_frames_.empty()) spare_frames_.push_back(&frames_.emplace_back());
  Frame& frame = *spare_frames_.back();
  spare_frames_.pop_back();
  frame.routine = &routine;
  if (frame.register_capacity < routine.register_bytes) {
    frame.registers = Storage(routine.register_bytes);
    frame.register_capacity = routine.register_bytes;
  }
  return frame;
}

bool Block::grow_stack(Warp& warp, Mask lanes, Position position, std::uint64_t top) {
  if (top > max_local_bytes) {
    fault(warp, first_lane(lanes), position,
          fmt::format("overflows its stack of {}", format_bytes(max_local_bytes)));
    return false;
  }
  const std::size_t words = round_up(top, 16) / 4 * warp_size;
  if (warp.local.size() < words) warp.local.resize(words);
  warp.frame_local =
      reinterpret_cast<std::byte*>(warp.local.data()) + std::size_t{warp.local_base} * warp_size;
  return true;
}

void Block::call(Warp& warp, const Group& group, const Stop& stop) {
  const std::vector<Routine>& routines = launch_.program.routines;
  const Row callees = warp.rows[0];
  for (Mask rest = group.lanes; rest != 0 && faults_.empty();) {
    const auto address = callees.get<std::uint64_t>(first_lane(rest));
    Mask lanes = 0;
    for (const int lane : each(rest)) {
      if (callees.get<std::uint64_t>(lane) == address) lanes |= bit(lane);
    }
    rest &= ~lanes;
    const std::uint64_t index = address - address_of_routine(0);
    if (index >= routines.size() || routines[index].name.empty() ||
        index == static_cast<std::uint64_t>(launch_.program.entry)) {
      return fault(warp, first_lane(lanes), stop.position,
                   fmt::format("calls {:#x}, which is not a function", address));
    }
    enter(warp, {group.frame, group.block, lanes}, stop, routines[index]);
  }
}

void Block::enter(Warp& warp, const Group& group, const Stop& stop, const Routine& callee) {
  const int lane = first_lane(group.lanes);
  if (!agree(stop.arguments, callee.parameters)) {
    return fault(warp, lane, stop.position,
                 fmt::format("calls {} with arguments that it does not take", callee.name));
  }
  if (callee.builtin != nullptr) {
    for (const int caller : each(group.lanes)) {
      if (faults_.empty()) callee.builtin(warp, stop, caller);
    }
    return make_ready(warp, group);
  }
  Frame& caller = *group.frame;
  if (caller.depth == max_call_depth) {
    return fault(warp, lane, stop.position,
                 fmt::format("overflows its stack: calls are {} deep", max_call_depth));
  }
  const std::uint64_t base = round_up(caller.local_top, callee.local_alignment);
  if (!grow_stack(warp, group.lanes, stop.position, base + callee.local_bytes)) return;
  Frame& frame = new_frame(callee);
  frame.caller = &caller;
  frame.call = &stop;
  frame.depth = caller.depth + 1;
  frame.lanes = group.lanes;
  frame.local_base = base;
  frame.local_top = base + callee.local_bytes;
  if (callee.declares_local) warp.poison_local(group.lanes, base, frame.local_top);
  copy_slots(warp, group.lanes, base, callee.parameters, caller.local_base, stop.arguments);
  make_ready(warp, {.frame = &frame, .lanes = group.lanes});
}

void Block::leave(Warp& warp, const Group& group) {
  Frame& frame = *group.frame;
  copy_slots(warp, group.lanes, frame.caller->local_base, frame.call->results, frame.local_base,
             frame.routine->results);
  make_ready(warp, {frame.caller, frame.call->next, group.lanes});
  frame.lanes &= ~group.lanes;
  if (frame.lanes == 0) spare_frames_.push_back(&frame);
}

void Block::retire(Warp& warp, const Group& group) {
  for (Frame* frame = group.frame; frame != warp.root; frame = frame->caller) {
    frame->lanes &= ~group.lanes;
    if (frame->lanes == 0) spare_frames_.push_back(frame);
  }
}

}  // namespace wattlab::jit::simt
