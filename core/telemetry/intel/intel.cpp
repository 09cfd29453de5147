#include "core/telemetry/intel/intel.h"

#include <algorithm>

#include "core/telemetry/energy_meter.h"
#include "core/telemetry/linux/drm_clients.h"
#include "core/telemetry/linux/sysfs.h"

namespace wattlab::telemetry {
namespace {

/// Where i915 and xe differ.
struct IntelFiles {
  explicit IntelFiles(const DrmCard& card) {
    if (card.driver == "xe") {
      const fs::path gt = card.device / "tile0/gt0";
      clock = gt / "freq0/act_freq";
      idle_time = gt / "gtidle/idle_residency_ms";
      throttle_status = gt / "freq0/throttle/status";
      throttle_reason = gt / "freq0/throttle/reason_";
    } else {
      const fs::path gt = card.folder / "gt/gt0";
      clock = sysfs::first_present({gt / "rps_act_freq_mhz", card.folder / "gt_act_freq_mhz"});
      idle_time =
          sysfs::first_present({gt / "rc6_residency_ms", card.folder / "power/rc6_residency_ms"});
      throttle_status = gt / "throttle_reason_status";
      throttle_reason = gt / "throttle_reason_";
    }
    // On the B580 the counter labelled "card" stays at 0.
    for (const auto& file : {sysfs::labelled_input(card.hwmon, "energy", "pkg"),
                             std::optional(card.hwmon / "energy1_input")}) {
      if (file && sysfs::is_present(*file)) energy.push_back(*file);
    }
  }

  /// The first counter that has ever counted.
  Sensed<Joules> read_energy() const {
    Sensed<Joules> counter =
        absent("this GPU has no energy counter of its own",
               "integrated graphics are part of the processor's power, which RAPL gives");
    for (const fs::path& file : energy) {
      counter = sysfs::read_microjoules(file);
      if (counter != Joules()) break;
    }
    return counter;
  }

  std::optional<Throttle> read_throttle() const {
    const Sensed<double> status = sysfs::read_number(throttle_status);
    if (!status) return std::nullopt;
    Throttle throttle;
    if (*status == 0) return throttle;
    const auto any_of = [&](std::initializer_list<const char*> reasons) {
      return std::ranges::any_of(reasons, [&](const char* reason) {
        return sysfs::read_word(throttle_reason.native() + reason) == "1";
      });
    };
    throttle.add(Throttle::power, any_of({"pl1", "pl2", "pl4"}));
    throttle.add(Throttle::thermal, any_of({"thermal", "prochot", "ratl", "vr_thermalert"}));
    throttle.add(Throttle::other, !throttle.any());
    return throttle;
  }

  fs::path clock;
  fs::path idle_time;
  fs::path throttle_status;
  /// Less the name of the reason.
  fs::path throttle_reason;
  std::vector<fs::path> energy;
};

class IntelSensor : public Sensor {
 public:
  explicit IntelSensor(DrmCard card) : card_(std::move(card)), files_(card_) {
    const fs::path& hwmon = card_.hwmon;
    gauges_.add(Metric::clock, files_.clock);
    gauges_.add(Metric::temperature,
                sysfs::labelled_input(hwmon, "temp", "pkg").value_or(hwmon / "temp1_input"), 1e3);
    // The sustained limits of the package and the card, then those for bursts.
    for (const char* name : {"power2_max", "power1_max", "power2_cap", "power1_cap"}) {
      if (sysfs::is_present(hwmon / name)) limits_.push_back(hwmon / name);
    }
    gauges_.add(Metric::fan_speed, hwmon / "fan1_input");
  }

  void read(Instant now, Sample& sample) override {
    if (!card_.may_read(sample)) return restart();
    gauges_.read(sample);
    sample.set(Metric::power_limit, read_limit());
    const Sensed<Joules> counter = files_.read_energy();
    if (counter) sample.set(Metric::energy, counter->value);
    put(sample, Metric::power, meter_.update(counter, now));
    if (const auto throttle = files_.read_throttle())
      sample.set(Metric::throttle, throttle->bits());
    read_utilization(now, sample);
    const Absence no_memory{"the driver gives memory only for each process"};
    sample.lack(Metric::memory_used, no_memory);
    sample.lack(Metric::memory_total, no_memory);
  }

  void restart() override {
    meter_.restart();
    idle_.reset();
    utilization_.reset();
  }

 private:
  /// The first that is switched on.
  std::optional<double> read_limit() const {
    for (const fs::path& file : limits_) {
      const Sensed<double> watts = sysfs::read_number(file, 1e6);
      if (watts && is_possible(Metric::power_limit, *watts)) return *watts;
    }
    return std::nullopt;
  }

  void read_utilization(Instant now, Sample& sample) {
    // The counter is in whole milliseconds.
    constexpr Seconds shortest_window(0.045);
    const Sensed<double> seconds = sysfs::read_number(files_.idle_time, 1e3);
    if (!seconds || (idle_ && *seconds < *idle_)) {
      idle_.reset();
      utilization_.reset();
      return sample.lack(Metric::utilization,
                         seconds ? Absence{"the idle counter was reset"} : seconds.error());
    }
    if (!idle_ || now - idle_read_ >= shortest_window) {
      if (idle_) {
        const double idle_part = (*seconds - *idle_) / Seconds(now - idle_read_).count();
        utilization_ = std::clamp(100 * (1 - idle_part), 0.0, 100.0);
        has_idled_ = has_idled_ || idle_part > 0;
      }
      idle_ = *seconds;
      idle_read_ = now;
    }
    // A counter that has never moved may be a busy card's, or may be switched off.
    if (utilization_ && !has_idled_) {
      return sample.lack(Metric::utilization, {"the idle counter has not moved yet"});
    }
    sample.set(Metric::utilization, utilization_);
  }

  DrmCard card_;
  IntelFiles files_;
  sysfs::Gauges gauges_;
  std::vector<fs::path> limits_;
  EnergyMeter meter_;
  std::optional<double> idle_;
  Instant idle_read_;
  std::optional<double> utilization_;
  bool has_idled_ = false;
};

class IntelProbe : public DrmProbe {
 public:
  IntelProbe(const DrmCard& card, const fs::path& root)
      : DrmProbe(card, root), device_(card.device), files_(card) {
    info_.has_energy = true;
  }

  std::optional<Joules> energy() override {
    if (sysfs::is_asleep(device_)) return std::nullopt;
    const Sensed<Joules> counter = files_.read_energy();
    return counter ? counter_.update(*counter, Clock::now()) : std::nullopt;
  }
  Throttle throttle() override {
    return sysfs::is_asleep(device_) ? Throttle() : files_.read_throttle().value_or(Throttle());
  }

 private:
  fs::path device_;
  IntelFiles files_;
  EnergyCounter counter_;
};

Sensed<std::unique_ptr<EnergyProbe>> open_probe(const DrmCard& card, const fs::path& root) {
  if (sysfs::is_asleep(card.device)) return tl::unexpected(sysfs::asleep());
  const Sensed<Joules> counter = IntelFiles(card).read_energy();
  if (!counter) return tl::unexpected(counter.error());
  return std::make_unique<IntelProbe>(card, root);
}

}  // namespace

Sensed<std::vector<FoundDevice>> discover_intel(const Machine& machine) {
  const auto descriptors = std::make_shared<DrmDescriptors>(machine.root);
  std::vector<FoundDevice> devices;
  for (DrmCard& card : find_drm_cards(machine.root, "intel", {"i915", "xe"})) {
    card.info.coverage = Coverage::chip;
    devices.push_back(
        {card.info, std::make_unique<IntelSensor>(card),
         std::make_unique<SlowDrmSensor>(card, descriptors),
         [card, root = machine.root](const DeviceInfo&) { return open_probe(card, root); }});
  }
  if (devices.empty()) return absent("no GPU uses the i915 or xe driver");
  return devices;
}

}  // namespace wattlab::telemetry
