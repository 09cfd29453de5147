#pragma once

#include <array>
#include <memory>
#include <mutex>

#include "core/telemetry/apple/frameworks.h"

namespace wattlab::telemetry::apple {

enum class Rail { gpu, cpu, ane, dram };
inline constexpr std::size_t rail_count = 4;

struct RailEnergy {
  /// Since the model was opened.
  Sensed<Joules> total;
  /// When `total` was last known to be up to date.
  Instant time;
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
  Status subscribe(const Machine& machine);
  void take_sample(Instant now);
  std::array<Sensed<Joules>, rail_count> changes_in(Ref delta) const;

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
  std::array<RailEnergy, rail_count> rails_;
  std::array<Joules, rail_count> totals_;
};

}  // namespace wattlab::telemetry::apple
