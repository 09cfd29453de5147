#include "core/jit/ptx/debug/debugger.h"

#include "core/jit/ptx/debug/warp_state.h"
#include "core/jit/ptx/runtime/cluster.h"

namespace wattlab::jit::simt {
namespace {

/// The scheduler sees the fault first, and does not follow it.
const Stop halted;
const Stop skipped{.kind = StopKind::exit};

Index3 block_of(const Warp& warp) { return {warp.ctaid[0], warp.ctaid[1], warp.ctaid[2]}; }

Index3 thread_of(const Warp& warp, int lane) {
  return {warp.tid[0][lane], warp.tid[1][lane], warp.tid[2][lane]};
}

Debugger* debugger_of(const Warp& warp) { return warp.block->launch().debugger; }

/// Whether the warp's block may have to run for the one with that index to do so.
bool works_with(const Warp& warp, std::uint64_t block) {
  Cluster& cluster = warp.block->cluster();
  for (std::size_t rank = 0; rank < cluster.size(); ++rank) {
    if (cluster.block(rank).index() == block) return true;
  }
  return warp.block->launch().program.is_cooperative;
}

std::vector<BufferAddress> list_buffers(const DeviceMemory& memory) {
  std::vector<BufferAddress> buffers{{".shared", start_of(Window::shared)},
                                     {".local", start_of(Window::local)},
                                     {".const", start_of(Window::constant)},
                                     {".param", start_of(Window::param)}};
  for (std::uint64_t slot = 0; slot < memory.regions().size(); ++slot) {
    if (const Extent* extent = memory.allocation(slot))
      buffers.push_back({extent->name, slot << slot_shift});
  }
  return buffers;
}

}  // namespace

Debugger::Debugger(const ptx::Module& module, std::shared_ptr<const DebugRequest> request)
    : module_(module), request_(std::move(request)) {
  if (!request_) return;
  hits_.resize(request_->breakpoints.size());
  for (const Breakpoint& breakpoint : request_->breakpoints) {
    for (const std::size_t line : breakpoint.ptx_lines) {
      has_breakpoint_.resize(std::max(has_breakpoint_.size(), line + 1));
      has_breakpoint_[line] = true;
    }
  }
}

bool Debugger::traces() const {
  return request_ && (!request_->only || request_->only->launch == launches_);
}

void Debugger::start_launch(const DeviceMemory& memory) {
  traces_.clear();
  last_trace_ = {};
  followed_ = nullptr;
  sightings_.clear();
  if (launches_ == 0) start_ = Clock::now();
  if (!request_ || !request_->store) return;
  for (const auto& [name, address] : list_buffers(memory)) {
    if (name == request_->store->buffer)
      watched_ = {address + request_->store->offset, request_->store->bytes};
  }
}

Status Debugger::finish_launch(Status status) {
  ++launches_;
  stopped_.reset();
  if (status) {
    if (last_store_) {
      stopped_ = std::make_shared<StoppedWarp>(
          StoppedWarp{.cause = StopCause::store, .moment = *last_store_});
    }
    return status;
  }
  Failure& failure = status.error();
  failure.kind = halt_.value_or(failure.kind);
  const auto found = std::ranges::find(sightings_, failure.diagnostics.front(), &Sighting::error);
  if (found != sightings_.end() && failure.kind != FailureKind::timeout)
    stopped_ = std::make_shared<StoppedWarp>(std::move(found->warp));
  return status;
}

void Debugger::note(const Warp& warp, int lane, const Diagnostic& error) {
  const std::scoped_lock lock(mutex_);
  StoppedWarp state{.cause = cause_,
                    .ptx_line = error.location.position.line,
                    .block = block_of(warp),
                    .thread = thread_of(warp, lane),
                    .owner = {launches_, warp.block->index()},
                    .warp = warp.index,
                    .active = warp.alive,
                    .moment = {.lane = lane, .block = warp.block->index()}};
  if (breakpoint_ != nullptr) {
    state.file = breakpoint_->file;
    state.line = breakpoint_->line;
  }
  if (blamed_) {
    state.moment.step = *std::exchange(blamed_, std::nullopt);
  } else if (traces()) {
    read_state(warp, state);
  }
  sightings_.push_back({error, std::move(state)});
}

/// To keep registers takes most of the time. For a stop in a block that comes late and unexpected,
/// it is quicker to launch once more.
bool Debugger::is_worth_tracing(const Warp& warp) const {
  constexpr std::uint64_t cheap_steps = 500'000;
  return steps_ < cheap_steps || request_->only ||
         (request_->from && request_->from->block == warp.block->index());
}

void Debugger::read_state(const Warp& warp, StoppedWarp& state) {
  const Launch& launch = warp.block->launch();
  const int lane = state.moment.lane;
  const auto waiter = std::ranges::find_if(
      warp.waiting, [&](const Waiter& one) { return (one.group.lanes & bit(lane)) != 0; });
  const bool waits = waiter != warp.waiting.end();
  const Frame* frame = waits ? waiter->group.frame : warp.frame;
  const Trace& trace = trace_of(frame);
  if (!trace.keeps_registers()) {
    state.moment.step = trace.step();
    return;
  }
  const auto function = static_cast<int>(frame->routine - launch.program.routines.data());
  state.active = waits ? waiter->group.lanes : trace.lanes() | bit(lane);
  state.moment.step = steps_;
  state.registers = read_registers(module_, function, trace, state.ptx_line);
  state.shared = read_shared(module_, launch.program, warp);
  state.buffers = list_buffers(launch.memory);
}

void Debugger::remember(const Warp& warp, const void* key) {
  Debugger* self = debugger_of(warp);
  if (self != nullptr && self->traces()) self->remembered_[key] = self->steps_;
}

void Debugger::blame(const Warp& warp, const void* key) {
  Debugger* self = debugger_of(warp);
  if (self != nullptr && self->traces()) self->blamed_ = self->remembered_.at(key);
}

void Debugger::watch(const Warp& warp, const Access& access) {
  for (const int lane : each(access.lanes)) {
    const std::uint64_t address = access.addresses[lane];
    if (address < watched_.address + watched_.size && watched_.address < address + access.bytes)
      last_store_ = {trace_of(warp.frame).step(), lane, warp.block->index()};
  }
}

Trace& Debugger::trace_of(const Frame* frame) {
  if (last_trace_.first != frame) last_trace_ = {frame, &traces_[frame]};
  return *last_trace_.second;
}

void Debugger::enter(Warp& warp, const Site& /*site*/, Mask /*lanes*/, std::uint64_t /*scalar*/) {
  Debugger* self = debugger_of(warp);
  if (self == nullptr) return;
  self->trace_of(warp.frame).restart(self->is_worth_tracing(warp));
  // The kernel's clock then counts steps, and reads the same in each launch.
  if (warp.steps == nullptr) warp.steps = &self->steps_;
}

void Debugger::write(Warp& warp, const Site& site, Mask lanes, std::uint64_t scalar) {
  Debugger* self = debugger_of(warp);
  if (self == nullptr) return;
  Trace& trace = self->trace_of(warp.frame);
  if (!trace.keeps_registers()) return;
  trace.write(site.variant, static_cast<int>(site.count), site.size, lanes,
              reinterpret_cast<const std::byte*>(scalar));
}

void Debugger::store(Warp& warp, const Site& site, Mask lanes, std::uint64_t scalar) {
  Debugger* self = debugger_of(warp);
  if (self == nullptr || self->watched_.size == 0) return;
  self->watch(warp, Access(warp, site, Intent::write, lanes, scalar));
}

const Stop* Debugger::step(Warp& warp, const Site& site, Mask lanes) {
  if (!warp.block->faults().empty()) return &halted;
  Debugger* self = debugger_of(warp);
  return self == nullptr ? nullptr : self->advance(warp, site, lanes);
}

const Stop* Debugger::advance(Warp& warp, const Site& site, Mask lanes) {
  constexpr std::uint64_t steps_between_clock_reads = 4096;
  const DebugRequest& request = *request_;
  if (request.only && !works_with(warp, request.only->block)) return &skipped;
  const Position position = site.instruction->position;
  if (++steps_ % steps_between_clock_reads == 0 && request.time_limit &&
      elapsed_since(start_) > *request.time_limit) {
    halt_ = FailureKind::timeout;
    warp.block->fault(warp, first_lane(lanes), position, "is here when the debugger gives up");
    return &halted;
  }
  if (followed_ != nullptr &&
      (followed_->alive == 0 || followed_->block->index() != followed_block_))
    followed_ = nullptr;

  Trace& trace = trace_of(warp.frame);
  if (const Mask wanted = request.store ? 0 : find_stop(warp, trace, site, lanes)) {
    const int lane =
        request.from && (wanted & bit(request.from->lane)) != 0 && breakpoint_ == nullptr
            ? request.from->lane
            : first_lane(wanted);
    cause_ = breakpoint_ == nullptr ? StopCause::step : StopCause::breakpoint;
    halt_ = FailureKind::cancelled;
    trace.move_to(site, lanes, steps_);
    warp.block->fault(warp, lane, position, "stops here");
    return &halted;
  }
  if (request.from && steps_ == request.from->step) {
    followed_ = &warp;
    followed_block_ = warp.block->index();
    trace.start_era();
  } else if (&warp != followed_ && entering_line(trace, site, lanes) != 0) {
    trace.start_era();
  }
  trace.move_to(site, lanes, steps_);
  return nullptr;
}

int Debugger::line_number(int ptx_line) const {
  const std::vector<int>& numbers = request_->line_numbers;
  return numbers.empty() ? ptx_line : numbers[ptx_line];
}

Mask Debugger::entering_line(const Trace& trace, const Site& site, Mask lanes) const {
  const int own = line_number(site.line());
  if (own == 0) return 0;
  return trace.entering(site, lanes, [&](int line) { return line_number(line) == own; });
}

Mask Debugger::find_stop(const Warp& warp, const Trace& trace, const Site& site, Mask lanes) {
  const Motion motion = request_->motion;
  const std::uint64_t first = request_->from ? request_->from->step : 0;
  if (motion == Motion::stay) return steps_ == first ? lanes : 0;
  // With nothing to follow, a step goes to the first instruction.
  const bool is_stepping = motion != Motion::to_breakpoint && (followed_ != nullptr || first == 0);
  if (is_stepping && (first == 0 || &warp == followed_)) {
    if (motion == Motion::by_instruction || entering_line(trace, site, lanes) != 0) return lanes;
  }
  return find_breakpoint(warp, trace, site, lanes, steps_ > first && !is_stepping);
}

Mask Debugger::find_breakpoint(const Warp& warp, const Trace& trace, const Site& site, Mask lanes,
                               bool may_stop) {
  const auto line = static_cast<std::size_t>(site.line());
  if (line >= has_breakpoint_.size() || !has_breakpoint_[line]) return 0;
  for (std::size_t i = 0; i < hits_.size(); ++i) {
    const Breakpoint& breakpoint = request_->breakpoints[i];
    const auto has = [&](int one) { return std::ranges::binary_search(breakpoint.ptx_lines, one); };
    if (!has(site.line()) || (breakpoint.block && *breakpoint.block != block_of(warp))) continue;
    Mask arriving = trace.entering(site, lanes, has);
    for (const int lane : each(breakpoint.thread ? arriving : 0)) {
      if (thread_of(warp, lane) != *breakpoint.thread) arriving &= ~bit(lane);
    }
    if (arriving == 0 || ++hits_[i] < breakpoint.hit || !may_stop) continue;
    breakpoint_ = &breakpoint;
    return arriving;
  }
  return 0;
}

}  // namespace wattlab::jit::simt
