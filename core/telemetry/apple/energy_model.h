#pragma once

#include <array>
#include <memory>
#include <mutex>

#include "core/telemetry/apple/frameworks.h"

namespace wattlab::telemetry::apple {

enum class Rail { gpu, cpu, ane, dram };
inline constexpr std::size_t rail_count = 4;

/// All but the GPU's energy may come in batches, which were seen up to 2.23 s apart.
inline constexpr Seconds batch_period(2.3);

struct RailEnergy {
  /// Since the model was opened.
  Sensed<Joules> total;
  /// When the driver counted `total`. Empty until that is known.
  std::optional<Instant> time;
  /// The time is the driver's own, and not that of the sample that showed the change.
  bool is_stamped = false;
  /// A difference of totals holds only while this stays the same.
  unsigned resets = 0;
};

/// The group "Energy Model" of IOReport. One sample covers the whole chip, so its devices share it.
class EnergyModel {
 public:
  EnergyModel(std::shared_ptr<const Frameworks> frameworks, const Machine& machine);

  /// Takes a new sample unless the last one is younger than `max_age`.
  RailEnergy read(Rail rail, Instant now, Seconds max_age);

 private:
  /// What is known of a rail between samples.
  struct Tally {
    RailEnergy energy;
    Joules sum;
    std::uint64_t stamp = 0;
  };

  Status subscribe(const Machine& machine);
  void take_sample(Instant now);
  std::array<Sensed<Joules>, rail_count> changes_in(Ref delta) const;
  /// In ticks of mach_absolute_time; 0 where there is none.
  std::array<std::uint64_t, rail_count> stamps_in(Ref sample) const;
  void follow_cpu(Instant now);
  Tally& tally(Rail rail) { return tallies_[static_cast<std::size_t>(rail)]; }

  std::shared_ptr<const Frameworks> frameworks_;
  Library library_;
  Ref (*create_samples_)(Ref subscription, Ref channels, Ref) = nullptr;
  Ref (*create_delta_)(Ref earlier, Ref later, Ref) = nullptr;
  Ref (*channel_name_)(Ref) = nullptr;
  Ref (*channel_unit_)(Ref) = nullptr;
  std::int64_t (*channel_value_)(Ref, std::int32_t) = nullptr;
  Owned wanted_;
  Owned channels_;
  Owned subscription_;

  std::mutex mutex_;
  Owned sample_;
  Instant sampled_;
  Instant cpu_seen_;
  std::array<Tally, rail_count> tallies_;
};

}  // namespace wattlab::telemetry::apple
