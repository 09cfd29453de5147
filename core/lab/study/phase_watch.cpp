#include "core/lab/study/phase_watch.h"

#include "core/base/signal_block.h"
#include "core/base/sleep.h"

namespace wattlab::lab {
namespace {

constexpr Seconds news_period{0.5};

/// False after a stop request.
}  // namespace

Usage measure_program(const fs::path& sysroot, PhaseListener* listener,
                      const std::function<void()>& work) {
  RealTime time;
  const telemetry::EnergyProbes sensors = telemetry::open_energy_probes(sysroot);
  if (listener == nullptr) return measure_usage(sensors, time, work);
  PhaseLedger ledger;
  std::jthread listening([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); listener->wait(stop, news_period)) listener->take(ledger);
  });
  Usage usage = measure_usage(sensors, time, work, &ledger);
  listening = {};
  const Instant end = after(usage.started, usage.wall_time);
  listener->hang_up(ledger, end);
  usage.phases = ledger.phases(usage.started, Clock::now());
  return usage;
}

PhaseWatch::PhaseWatch(std::function<void(MarkedProgram)> tell, fs::path sysroot)
    : tell_(std::move(tell)), sysroot_(std::move(sysroot)) {
  const SignalBlock quiet;
  thread_ = std::jthread([this](const std::stop_token& stop) { listen(stop); });
}

void PhaseWatch::listen(const std::stop_token& stop) const {
  auto listener = PhaseListener::open();
  while (!listener && sleep_for(Seconds(2), stop)) listener = PhaseListener::open();
  while (!stop.stop_requested()) {
    (*listener)->wait(stop, std::chrono::hours(1));
    const Instant start = Clock::now();
    PhaseLedger ledger;
    (*listener)->take(ledger);
    if ((*listener)->has_senders() || !ledger.phases(start, start).totals.empty()) {
      follow(**listener, ledger, start, stop);
    }
  }
}

void PhaseWatch::follow(PhaseListener& listener, PhaseLedger& ledger, Instant start,
                        const std::stop_token& stop) const {
  RealTime time;
  const telemetry::EnergyProbes sensors = telemetry::open_energy_probes(sysroot_);
  std::vector<std::unique_ptr<Timekeeper::Repetition>> polling;
  polling.reserve(sensors.probes.size());
  for (const auto& probe : sensors.probes) {
    polling.push_back(time.repeat(
        program_poll_pause, [&, index = ledger.add_sensor(probe->info()), polled = probe.get()] {
          ledger.add(index, read_sensor(*polled, time));
        }));
  }
  const auto tell = [&](Instant end, bool has_ended) {
    Usage usage{
        .wall_time = end - start, .phases = ledger.phases(start, Clock::now()), .started = start};
    tell_({listener.program(), std::move(usage), has_ended});
  };
  // The sensors tell of the last phase only after it.
  constexpr Seconds afterwards{1.2};
  Instant last_heard = start;
  for (Instant told = start; elapsed_since(last_heard) < afterwards && !stop.stop_requested();) {
    const bool had_senders = listener.has_senders();
    listener.wait(stop, news_period / 2);
    listener.take(ledger);
    if (had_senders || listener.has_senders()) last_heard = Clock::now();
    if (elapsed_since(told) < news_period) continue;
    tell(last_heard, false);
    told = Clock::now();
  }
  listener.hang_up(ledger, Clock::now());
  tell(last_heard, true);
}

}  // namespace wattlab::lab
