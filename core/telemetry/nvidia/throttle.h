#pragma once

#include <cstdint>

#include "core/telemetry/metric.h"

namespace wattlab::telemetry::nvidia {

/// From NVML's mask of reasons, which nvidia-smi prints too.
inline Throttle throttle_of(std::uint64_t reasons) {
  Throttle throttle;
  throttle.add(Throttle::power, (reasons & 0x4) != 0);
  throttle.add(Throttle::thermal, (reasons & 0x60) != 0);
  throttle.add(Throttle::power_brake, (reasons & 0x80) != 0);
  throttle.add(Throttle::other, (reasons & 0xC8) == 0x8);
  return throttle;
}

}  // namespace wattlab::telemetry::nvidia
