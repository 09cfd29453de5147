#include "core/telemetry/energy_meter.h"

#include <algorithm>

namespace wattlab::telemetry {
namespace {

/// No single counter covers anything that draws this much.
constexpr Watts impossible_power(5000);
/// The slowest counters take a new value this often, and then hand over all of it at once.
constexpr Seconds slowest_update(0.1);
constexpr Seconds frozen_after(0.5);

}  // namespace

std::optional<Joules> EnergyCounter::update(Joules counter, Instant now) {
  const std::optional<Joules> last = std::exchange(last_, counter);
  if (last == counter) return total_;
  const Seconds time = now - std::exchange(changed_, now);
  if (!last) return total_;

  const bool fell = counter < *last;
  if (fell && !range_) return std::nullopt;
  const Joules gained = counter - *last + (fell ? *range_ : Joules());
  const Watts power = gained / std::max(time, slowest_update);
  // A reset near the top of the range looks like a wrap with far more power than has been seen.
  const Watts believable = fell && peak_ ? *peak_ * 4 + Watts(100) : impossible_power;
  if (gained < Joules() || power > std::min(believable, impossible_power)) return std::nullopt;
  peak_ = std::max(peak_.value_or(power), power);
  return total_ += gained;
}

Sensed<std::optional<Watts>> EnergyMeter::update(const Sensed<Joules>& counter, Instant now) {
  if (!counter) {
    restart();
    return tl::unexpected(counter.error());
  }
  const std::optional<Joules> total = counter_.update(*counter, now);
  if (!total || !last_) {
    last_ = counter_.update(*counter, now);
    changed_ = now;
    power_.reset();
    if (!total) return absent("the energy counter was reset");
    return power_;
  }
  if (now <= changed_) return power_;
  if (*total != *last_ || stillness_ == Stillness::switched_off) {
    const bool was_frozen = frozen_;
    power_ = (*total - *last_) / Seconds(now - changed_);
    last_ = total;
    changed_ = now;
    frozen_ = false;
    // Nothing tells how much of the stillness the change covers.
    if (was_frozen) power_.reset();
  } else if (now - changed_ > frozen_after || !power_) {
    frozen_ = now - changed_ > frozen_after;
    return absent("the energy counter stands still");
  }
  return power_;
}

void EnergyMeter::restart() {
  counter_.restart();
  last_.reset();
  frozen_ = false;
}

void put(Sample& sample, Metric metric, const Sensed<std::optional<Watts>>& power) {
  if (!power) {
    sample.lack(metric, power.error());
  } else if (*power) {
    sample.set(metric, (*power)->value);
  }
}

}  // namespace wattlab::telemetry
