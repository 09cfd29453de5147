#pragma once

#include <atomic>
#include <bitset>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "core/telemetry/lane.h"
#include "core/telemetry/sensor.h"
#include "core/telemetry/time_base.h"

namespace wattlab::telemetry {

/// The sampler's side of one device: its lanes, and what has been said of it.
class WatchedDevice {
 public:
  explicit WatchedDevice(FoundDevice found) { replace(std::move(found)); }

  /// Takes the sensors of the same device found anew.
  void replace(FoundDevice found);
  const DeviceInfo& info() const { return info_; }
  bool is_provisional() const { return provisional_; }
  bool is_gone() const { return gone_; }

  // The three steps of a tick.
  void request(Instant now);
  void await(Instant deadline, bool slow_too);
  void report(Instant now, const TimeBase& time_base, Tick& tick);

  /// Discards what was read before a gap.
  void restart();
  void stop();
  void await_end(Instant stopped, Seconds limit);

 private:
  struct Answer {
    Instant time;
    unsigned era = 0;
    Sample sample;
  };
  std::unique_ptr<Lane<Answer>> lane_for(std::unique_ptr<Sensor> sensor) const;
  std::optional<Answer> take(Lane<Answer>& lane) const;
  void add_slow_readings(Instant now, Sample& sample);
  void add_notices(const Sample& sample, std::vector<Notice>& notices);

  DeviceInfo info_;
  bool provisional_ = false;
  bool gone_ = false;
  /// Counts restarts.
  std::shared_ptr<std::atomic<unsigned>> era_ = std::make_shared<std::atomic<unsigned>>(0);
  std::unique_ptr<Lane<Answer>> lane_;
  std::unique_ptr<Lane<Answer>> slow_lane_;
  bool asked_ = false;
  bool asked_slow_ = false;
  bool slow_pending_ = false;
  Sample slow_sample_;
  std::bitset<metric_count> seen_;
  std::set<std::string> said_;
};

}  // namespace wattlab::telemetry
