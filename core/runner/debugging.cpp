#include "core/runner/debugging.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/experiment/resolve.h"
#include "core/kernel/debug.h"
#include "core/runner/execute.h"
#include "core/runner/launches.h"
#include "core/runner/outputs.h"

namespace wattlab::lab {
namespace {

/// With more threads before it, a block that has faulted is first tried alone.
constexpr std::uint64_t most_threads_replayed = 1 << 16;
constexpr Seconds longest_replay{5};

/// On one line, with single spaces.
std::string condensed(std::string_view code) {
  constexpr std::size_t max_bytes = 400;
  std::string text;
  for (const char letter : trim(trim(code).substr(0, max_bytes))) {
    const bool is_blank = letter == ' ' || letter == '\t';
    if (!is_blank || !text.ends_with(' ')) text += is_blank ? ' ' : letter;
  }
  return text;
}

std::string line_of(const Job& job, const std::string& file, int line) {
  const Source source =
      (file == job.experiment.source ? load_source(job) : read_source(file)).value_or(Source());
  const std::vector<std::string_view> lines = split(source.text, '\n');
  return line >= 1 && line <= std::ssize(lines) ? condensed(lines[line - 1]) : "";
}

std::string explain_miss(const DebugRequest& debug) {
  if (debug.store) {
    return fmt::format("no store writes {}[{}]", debug.store->buffer, debug.store->index);
  }
  const Breakpoint& wanted = debug.breakpoints.front();
  const std::string_view who = wanted.thread  ? "that thread"
                               : wanted.block ? "that block"
                                              : "the kernel";
  return fmt::format("{} never comes to line {}{}, so the launch ran to its end", who, wanted.line,
                     wanted.hit > 1 ? fmt::format(" {} times", wanted.hit) : "");
}

}  // namespace

struct Debugging::Replay {
  std::shared_ptr<const StoppedWarp> warp;
  /// Empty if the launches ended, or stopped where they were asked to.
  std::optional<Failure> failure;
  Outputs memory;
};

Result<Debugging::Replay> Debugging::launch(DebugRequest debug, bool sanitize) {
  CompileRequest request = request_;
  request.options = {.threads = request_.options.threads,
                     .sanitize = sanitize,
                     .debug = std::make_shared<DebugRequest>(std::move(debug))};
  events_.progress({Stage::compiling});
  const std::unique_ptr<Kernel> kernel = TRY(program_.compile(backend_, request));
  TRY(kernel->bind(request.arguments));
  events_.progress({Stage::launching});
  Result<Seconds> time = launch_once(*kernel, request).time;
  events_.launched();
  events_.progress({Stage::checking});
  Replay ended{.warp = kernel->report().stopped, .memory = TRY(kernel->read())};
  if (!time && time.error().kind != FailureKind::cancelled) ended.failure = std::move(time.error());
  return ended;
}

Result<Debugging::Replay> Debugging::replay(const DebugRequest& debug, bool sanitize) {
  Replay first = TRY(launch(debug, sanitize));
  if (!first.warp || first.warp->moment.step == 0 || !first.warp->registers.empty()) return first;
  // Only now is it known which moment matters, so it takes another launch to stop there.
  Replay second = TRY(launch({.from = first.warp->moment,
                              .motion = Motion::stay,
                              .only = debug.only,
                              .time_limit = debug.time_limit},
                             sanitize));
  if (!second.warp || second.failure) return first;
  StoppedWarp warp = *second.warp;
  warp.cause = first.warp->cause;
  if (warp.cause != StopCause::store) {
    warp.file = first.warp->file;
    warp.line = first.warp->line;
  }
  return Replay{std::make_shared<StoppedWarp>(std::move(warp)), std::move(first.failure),
                std::move(second.memory)};
}

Status Debugging::keep(const Replay& stop) {
  StoppedWarp warp = *stop.warp;
  warp.code = line_of(job_, warp.file, warp.line);
  warp.instruction = condensed(warp.instruction);
  run_.report.stopped = std::make_shared<StoppedWarp>(std::move(warp));
  run_.report.emulated = true;
  if (stop.failure && !job_.keep_outputs) return {};
  for (const auto& [name, tensor] : stop.memory.buffers) {
    const auto argument = std::ranges::find(request_.arguments, name, &Argument::name);
    const View view = specs_[argument - request_.arguments.begin()].view;
    Output output = TRY(examine_output(tensor, {.name = name, .view = view}, {}, false,
                                       job_.keep_outputs ? Elements::kept : Elements::dropped));
    output.written = as_chars(tensor.bytes()) != as_chars(argument->data.bytes());
    run_.outputs.push_back(std::move(output));
  }
  // The tensors travel with this.
  Run told = run_;
  if (stop.failure) told.fail(*stop.failure);
  events_.checked(told);
  return {};
}

Result<bool> Debugging::run_to_stop() {
  const DebugRequest& debug = *request_.options.debug;
  Replay ended = TRY(replay(debug, request_.options.sanitize));
  if (ended.warp) TRY(keep(ended));
  if (ended.failure) return Failed(std::move(*ended.failure));
  if (!ended.warp && (debug.store || (!debug.from && debug.breakpoints.size() == 1))) {
    run_.report.diagnostics.push_back(
        {{job_.experiment.source}, Severity::warning, explain_miss(debug)});
  }
  return ended.warp != nullptr;
}

Failure Debugging::stop_at(Failure fault, const std::shared_ptr<const StoppedWarp>& seen,
                           bool sanitize) {
  const Seconds limit = std::min(longest_replay, job_.launch_timeout() / 4);
  const auto try_with = [&](std::optional<BlockOfLaunch> only) -> std::optional<Replay> {
    Result<Replay> again = replay({.only = only, .time_limit = limit}, sanitize);
    if (!again || !again->warp || !again->failure) return std::nullopt;
    // Alone, a block may miss what others would have written, and fault for that.
    if (only && again->failure->message() != fault.message()) return std::nullopt;
    return std::move(*again);
  };
  std::optional<Replay> stop;
  if (seen && seen->owner.launch < request_.launches.size()) {
    const auto [launch, block] = seen->owner;
    if (launch > 0 ||
        block * request_.launches[launch].shape.block.volume() > most_threads_replayed)
      stop = try_with(seen->owner);
  }
  if (!stop) stop = try_with(std::nullopt);
  if (!stop && seen) stop = Replay{seen, fault};
  return stop && keep(*stop) ? *stop->failure : fault;
}

}  // namespace wattlab::lab
