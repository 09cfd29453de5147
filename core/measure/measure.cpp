#include "core/measure/measure.h"

#include <algorithm>

#include "core/backend/devices.h"
#include "core/measure/cache_flusher.h"
#include "core/measure/neighbours.h"
#include "core/telemetry/energy_probe.h"

namespace wattlab::lab {
namespace {

/// CUDA and NVML number GPUs differently; a UUID means the same to both. A MIG instance or a
/// Jetson is found by its id.
Result<std::unique_ptr<telemetry::EnergyProbe>> open_probe(const std::string& device) {
  if (const DeviceKind* kind = device_kind(device); kind != nullptr && kind->numbered) {
    for (const ComputeDevice& gpu : kind->find()) {
      if (gpu.id != device) continue;
      if (auto probe = telemetry::open_energy_probe(gpu.uuid)) return probe;
    }
  }
  return telemetry::open_energy_probe(device);
}

NoEnergy explain(const Failure& no_probe) {
  const auto remedy =
      std::ranges::find(no_probe.diagnostics, Severity::note, &Diagnostic::severity);
  return {no_probe.message(), remedy == no_probe.diagnostics.end() ? "" : remedy->message};
}

/// The plainest timing there is, which shares no code with the loop that it checks.
Result<Measurement> time_one_batch(Kernel& kernel, Seconds length, const Heartbeat& heartbeat) {
  constexpr double largest_batch = 1 << 24;
  for (int count = 1;;) {
    const Instant start = Clock::now();
    const Seconds on_device = TRY(kernel.launch(count));
    const double done = std::max(on_device, elapsed_since(start)) / length;
    if (done > 0.5 || count >= largest_batch) {
      return Measurement{.time = {.median = on_device / count, .samples = 1, .batch = count},
                         .no_energy = {"only the time was asked for"}};
    }
    heartbeat(done);
    count = static_cast<int>(std::min({count / done, count * 10.0, largest_batch}));
  }
}

/// `restore` is null where launches go back to back.
Result<Measurement> measure_with(Kernel& kernel, const std::function<Status()>& restore,
                                 Backend& backend, MeasureOptions options,
                                 const Heartbeat& heartbeat) {
  options.conditions.restore_inputs = restore != nullptr;
  std::optional<CacheFlusher> flusher;
  if (options.conditions.cold_cache) flusher = TRY(CacheFlusher::create(backend));
  const std::function<Status()> prepare = [&]() -> Status {
    if (restore) TRY(restore());
    return flusher ? flusher->flush() : Status();
  };
  const auto probe = open_probe(backend.id());
  RealTime time;
  const Harness harness{time, [&](int count) { return kernel.launch(count); },
                        options.conditions.prepares_each_launch() ? prepare : nullptr,
                        probe ? probe->get() : nullptr, heartbeat};
  const bool on_cpu = is_cpu(backend.id());
  constexpr Seconds longest_wait{0.25};
  if (on_cpu) let_parent_settle(std::min(options.budget, longest_wait));
  const CpuUse before = read_cpu_use();
  Measurement measurement = TRY(run_loop(harness, options));
  if (!probe && options.energy_window) measurement.no_energy = explain(probe.error());

  const auto share = on_cpu ? share_of_others(before, read_cpu_use()) : std::nullopt;
  if (share) {
    measurement.caveats.push_back(
        {CaveatKind::shared_device,
         fmt::format("other processes took {:.0f}% of the processor", share->value)});
  }
  return measurement;
}

}  // namespace

Result<Measurement> measure(Kernel& kernel, std::span<const Argument> arguments,
                            const Leftovers& leftovers, Backend& backend,
                            const MeasureOptions& options, const Heartbeat& heartbeat) {
  if (options.long_batch) return time_one_batch(kernel, *options.long_batch, heartbeat);
  if (options.conditions.restore_inputs) {
    return measure_with(
        kernel, [&] { return kernel.bind(arguments); }, backend, options, heartbeat);
  }
  std::string reason = leftovers.why_work_changes();
  if (reason.empty() || !options.restore_when_needed) {
    Measurement batched = TRY(measure_with(kernel, nullptr, backend, options, heartbeat));
    if (reason.empty()) reason = TRY(leftovers.why_values_degenerated(kernel));
    if (reason.empty()) return batched;
    if (!options.restore_when_needed) {
      batched.caveats.push_back(
          {CaveatKind::inputs_change,
           fmt::format("the timed launches may not be like the checked one: {}", reason)});
      return batched;
    }
    // Later launches may have changed more than the first did.
    TRY(kernel.bind(arguments));
  }
  const auto restore = [&] { return kernel.restore(arguments, leftovers.names()); };
  Measurement restored = TRY(measure_with(kernel, restore, backend, options, heartbeat));
  restored.restore_reason = std::move(reason);
  return restored;
}

}  // namespace wattlab::lab
