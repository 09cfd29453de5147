#include "app/site.h"

#include "app/interruption.h"
#include "app/overwrite.h"
#include "app/terminal.h"

namespace wattlab::app {
namespace {

constexpr Seconds tick_patience{3};

}  // namespace

Result<SiteFlags> with_overwrite_settled(SiteFlags flags, WritePlan plan) {
  flags.record.force = TRY(add_asking(plan, flags.record.path, "--record", flags.record.force));
  return flags;
}

ExitCode Site::visit(const SiteFlags& flags, const SiteOptions& options, const Work& work) {
  const Result<SiteFlags> settled = with_overwrite_settled(flags, options.plan);
  if (!settled) return report(settled.error(), options.json);
  const Interruption interruption;
  const ExitCode code = visit(*settled, options, interruption.token(), work);
  if (!options.endless) interruption.pass_on();
  return code;
}

ExitCode Site::visit(const SiteFlags& flags, const SiteOptions& options,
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

  Site site(std::move(*via), std::move(*recording), stop);
  if (options.records_readings && site.recording_.is_on()) {
    const Status sampled = site.record_readings(options.sysroot);
    if (!sampled) return report(sampled.error(), options.json);
  }
  const ExitCode code = work(site);
  if (site.sampling_) site.await_tick();
  site.sampling_.reset();
  return site.recording_.finish(code);
}

Status Site::record_readings(const std::string& sysroot) {
  const auto keep = [this](const telemetry::Tick& tick) {
    recording_.add_background(tick);
    const std::scoped_lock lock(mutex_);
    ++ticks_;
    ticked_.notify_all();
  };
  sampling_ =
      TRY(via_->sample({.patience = Seconds(2), .history = nullptr, .on_tick = keep}, sysroot));
  await_tick();
  return {};
}

void Site::await_tick() {
  std::unique_lock lock(mutex_);
  ticked_.wait_for(lock, stop_, tick_patience, [this, seen = ticks_] { return ticks_ > seen; });
}

}  // namespace wattlab::app
