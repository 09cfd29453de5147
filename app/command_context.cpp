#include "app/command_context.h"

#include "app/interruption.h"
#include "app/overwrite.h"
#include "app/terminal.h"

namespace wattlab::app {
namespace {

constexpr Seconds tick_timeout{3};

}  // namespace

Result<ContextFlags> with_overwrite_settled(ContextFlags flags, WritePlan plan) {
  flags.record.force = TRY(add_asking(plan, flags.record.path, "--record", flags.record.force));
  return flags;
}

ExitCode CommandContext::visit(const ContextFlags& flags, const ContextOptions& options,
                               const Work& work) {
  const Result<ContextFlags> settled = with_overwrite_settled(flags, options.plan);
  if (!settled) return report(settled.error(), options.json);
  const Interruption interruption;
  const ExitCode code = visit(*settled, options, interruption.token(), work);
  if (!options.endless) interruption.pass_on();
  return code;
}

ExitCode CommandContext::visit(const ContextFlags& flags, const ContextOptions& options,
                               const std::stop_token& stop, const Work& work) {
  if (!flags.record.path.empty() && !flags.via.given()) {
    // Before a session is made.
    const auto machine = telemetry::Machine::under(options.sysroot);
    if (!machine) return report(machine.error(), options.json);
  }
  auto via = options.sweep != nullptr ? Via::open_for_sweep(flags.via, *options.sweep, stop)
                                      : Via::open(flags.via, stop);
  if (!via) return report(via.error(), options.json);
  auto recording = Recording::open(flags.record, (*via)->host());
  if (!recording) return report(recording.error(), options.json);

  CommandContext context(std::move(*via), std::move(*recording), stop);
  if (options.records_readings && context.recording_.is_on()) {
    const Status sampled = context.record_readings(options.sysroot);
    if (!sampled) return report(sampled.error(), options.json);
  }
  const ExitCode code = work(context);
  if (context.sampling_) context.await_tick();
  context.sampling_.reset();
  return context.recording_.finish(code);
}

Status CommandContext::record_readings(const std::string& sysroot) {
  const auto keep = [this](const telemetry::Tick& tick) {
    recording_.add_background(tick);
    const std::scoped_lock lock(mutex_);
    ++ticks_;
    ticked_.notify_all();
  };
  sampling_ =
      TRY(via_->sample({.timeout = Seconds(2), .history = nullptr, .on_tick = keep}, sysroot));
  await_tick();
  return {};
}

void CommandContext::await_tick() {
  std::unique_lock lock(mutex_);
  ticked_.wait_for(lock, stop_, tick_timeout, [this, seen = ticks_] { return ticks_ > seen; });
}

}  // namespace wattlab::app
