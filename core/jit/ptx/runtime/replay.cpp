#include "core/jit/ptx/runtime/replay.h"

#include "core/jit/ptx/debug/debugger.h"
#include "core/jit/ptx/runtime/builtins.h"
#include "core/jit/ptx/runtime/sanitizer.h"

namespace wattlab::jit::simt {
namespace {

/// Beside the negative poison: zero, a huge positive number, and -1 or NaN.
constexpr std::array other_fills{std::byte{0}, std::byte{0x7f}, std::byte{0xff}};
constexpr std::uint64_t spare_steps = 10'000;

/// All that a user can see of a launch.
struct Effects {
  std::string fault;
  Journal::Pages memory;
  std::size_t printed = 0;

  bool operator==(const Effects&) const = default;
};

/// Leaves memory as the launch found it.
Effects take_effects(const Status& status, SanitizerState& state) {
  Journal::Pages memory = state.journal.undo();
  if (!status) return {.fault = status.error().text()};
  return {.memory = std::move(memory), .printed = state.printed};
}

Failed unwritten_reads(const SanitizerState& state) {
  Diagnostics reads = state.unwritten_reads;
  for (Diagnostic& read : std::span(reads).subspan(1)) read.severity = Severity::note;
  return Failed(Failure{FailureKind::fault, std::move(reads)});
}

}  // namespace

Status run_sanitized(const Launch& launch, Grid& grid, Crew& crew) {
  const Heap::Ledger heap = launch.heap == nullptr ? Heap::Ledger() : launch.heap->ledger();
  Status status = grid.run(crew);
  SanitizerState& state = grid.sanitizer();
  const bool gave_up = !status && status.error().kind == FailureKind::timeout;
  if (state.unwritten_reads.empty() || gave_up || launch.debugger->has_halted()) return status;

  const Effects first = take_effects(status, state);
  Launch replay = launch;
  replay.prints = false;
  replay.debugger = nullptr;
  // Other contents may make a loop endless, which is a difference too.
  replay.max_steps = 2 * state.steps + spare_steps;
  for (const std::byte fill : other_fills) {
    replay.shared_fill = fill;
    if (launch.heap != nullptr) launch.heap->restore(heap);
    Grid again(replay, 1);
    const Status ended = again.run(crew);
    if (take_effects(ended, again.sanitizer()) != first) return unwritten_reads(state);
  }
  Journal::redo(first.memory);
  return status;
}

}  // namespace wattlab::jit::simt
