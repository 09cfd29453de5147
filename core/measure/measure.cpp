#include "core/measure/measure.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/backend/devices.h"
#include "core/measure/cache_flusher.h"
#include "core/measure/neighbours.h"
#include "core/telemetry/energy_probe.h"

namespace wattlab::lab {
namespace {

/// CUDA and NVML number cards differently; a UUID means the same to both.
Result<std::unique_ptr<telemetry::EnergyProbe>> open_probe(const std::string& device) {
  if (const DeviceKind* kind = device_kind(device); kind != nullptr && kind->numbered) {
    for (const ComputeDevice& card : kind->find()) {
      if (card.id != device) continue;
      if (auto probe = telemetry::open_energy_probe(card.uuid)) return probe;
    }
  }
  return telemetry::open_energy_probe(device);
}

NoEnergy explain(const Failure& no_probe) {
  const auto remedy =
      std::ranges::find(no_probe.diagnostics, Severity::note, &Diagnostic::severity);
  return {no_probe.message(), remedy == no_probe.diagnostics.end() ? "" : remedy->message};
}

Result<std::function<Status()>> preparation(Kernel& kernel, std::span<const Argument> arguments,
                                            Backend& backend, Conditions conditions) {
  if (!conditions.prepares_each_launch()) return nullptr;
  std::optional<CacheFlusher> flusher;
  if (conditions.cold_cache) flusher = TRY(CacheFlusher::create(backend));
  return [&kernel, arguments, conditions, flusher]() -> Status {
    if (conditions.restore_inputs) TRY(kernel.bind(arguments));
    return flusher ? flusher->flush() : Status();
  };
}

/// The buffers that began with data, as opposed to zeros, and now hold something else.
Result<std::vector<std::string>> overwritten_inputs(Kernel& kernel,
                                                    std::span<const Argument> arguments) {
  // Reading back more would take longer than the measurement.
  constexpr std::size_t most_bytes = std::size_t{64} << 20;
  std::vector<const Argument*> buffers;
  std::size_t total = 0;
  for (const Argument& argument : arguments) {
    if (argument.passing != Passing::buffer) continue;
    buffers.push_back(&argument);
    total += argument.data.bytes().size();
  }
  std::vector<std::string> names;
  if (total == 0 || total > most_bytes) return names;
  const Outputs outputs = TRY(kernel.read());
  for (std::size_t i = 0; i < std::min(buffers.size(), outputs.buffers.size()); ++i) {
    const std::string_view before = as_chars(buffers[i]->data.bytes());
    if (before != as_chars(outputs.buffers[i].tensor.bytes()) &&
        before.find_first_not_of('\0') != std::string_view::npos) {
      names.push_back(buffers[i]->name);
    }
  }
  return names;
}

}  // namespace

Result<Measurement> measure(Kernel& kernel, std::span<const Argument> arguments, Backend& backend,
                            const MeasureOptions& options, const Heartbeat& heartbeat) {
  const auto probe = open_probe(backend.id());
  RealTime time;
  const Rig rig{time, [&](int count) { return kernel.launch(count); },
                TRY(preparation(kernel, arguments, backend, options.conditions)),
                probe ? probe->get() : nullptr, heartbeat};
  const bool on_cpu = is_cpu(backend.id());
  constexpr Seconds longest_wait{0.25};
  if (on_cpu) let_parent_settle(std::min(options.budget, longest_wait));
  const CpuUse before = read_cpu_use();
  Measurement measurement = TRY(run_loop(rig, options));
  if (!probe && options.energy_window) measurement.no_energy = explain(probe.error());

  const auto share = on_cpu ? share_of_others(before, read_cpu_use()) : std::nullopt;
  if (share) {
    measurement.caveats.push_back(
        {CaveatKind::shared_device,
         fmt::format("other processes took {:.0f}% of the processor", share->value)});
  }
  if (options.conditions.restore_inputs) return measurement;
  if (const auto names = TRY(overwritten_inputs(kernel, arguments)); !names.empty()) {
    measurement.caveats.push_back(
        {CaveatKind::inputs_change,
         fmt::format("the kernel overwrites {}, so each launch starts from what the last one left",
                     fmt::join(names, ", "))});
  }
  return measurement;
}

}  // namespace wattlab::lab
