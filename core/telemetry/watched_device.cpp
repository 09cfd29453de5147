#include "core/telemetry/watched_device.h"

namespace wattlab::telemetry {
namespace {

/// A little under a second, so that ticks a second apart never miss it.
constexpr Seconds slow_period(0.95);
constexpr Seconds hung_after(0.5);
constexpr Seconds slow_hung_after(3);

Absence no_answer() {
  return {"the driver does not answer", "look for its errors in the system log"};
}

}  // namespace

void WatchedDevice::replace(FoundDevice found) {
  info_ = std::move(found.info);
  provisional_ = found.provisional;
  gone_ = false;
  slow_pending_ = false;
  slow_sample_ = {};
  lane_ = lane_for(std::move(found.sensor));
  slow_lane_ = found.slow_sensor ? lane_for(std::move(found.slow_sensor)) : nullptr;
}

std::unique_ptr<Lane<WatchedDevice::Answer>> WatchedDevice::lane_for(
    std::unique_ptr<Sensor> sensor) const {
  return std::make_unique<Lane<Answer>>(
      [source = std::shared_ptr(std::move(sensor)), era = era_, known = era_->load()]() mutable {
        Answer answer{Clock::now(), era->load()};
        if (std::exchange(known, answer.era) != answer.era) source->restart();
        source->read(answer.time, answer.sample);
        return answer;
      });
}

void WatchedDevice::request(Instant now) {
  asked_ = lane_->request(now);
  asked_slow_ =
      slow_lane_ && now - slow_lane_->requested() >= slow_period && slow_lane_->request(now);
  slow_pending_ = slow_pending_ || asked_slow_;
}

void WatchedDevice::await(Instant deadline, bool slow_too) {
  if (asked_) lane_->await_answer(deadline);
  if (asked_slow_ && slow_too) slow_lane_->await_answer(deadline);
}

std::optional<WatchedDevice::Answer> WatchedDevice::take(Lane<Answer>& lane) const {
  std::optional<Answer> answer = lane.take();
  if (answer && answer->era != *era_) return std::nullopt;
  return answer;
}

void WatchedDevice::report(Instant now, const TimeBase& time_base, Tick& tick) {
  DeviceReport report{info_, tick.time};
  std::optional<Answer> answer = take(*lane_);
  if (answer) {
    report.time = time_base.at(answer->time);
    report.sample = std::move(answer->sample);
    gone_ = report.sample.state == DeviceState::gone;
    if (report.sample.state == DeviceState::active && slow_lane_) {
      add_slow_readings(now, report.sample);
    }
  } else if (now - lane_->requested() > hung_after) {
    report.sample.lack_all(DeviceState::unresponsive, no_answer());
  } else {
    report.sample.lack_all(DeviceState::late, {"the driver did not answer within the interval"});
  }
  if (report.sample.state != DeviceState::late) add_notices(report.sample, tick.notices);
  tick.devices.push_back(std::move(report));
}

void WatchedDevice::add_slow_readings(Instant now, Sample& sample) {
  if (std::optional<Answer> answer = take(*slow_lane_)) {
    slow_sample_ = std::move(answer->sample);
    slow_pending_ = answer->time < slow_lane_->requested();
  }
  const bool hung = slow_pending_ && now - slow_lane_->requested() > slow_hung_after;
  for (const MetricInfo& info : metrics()) {
    const std::optional<double> value = slow_sample_.reading[info.metric];
    if (!value || sample.reading[info.metric]) continue;
    put(sample, info.metric, hung ? tl::unexpected(no_answer()) : Sensed<double>(*value));
  }
  if (slow_sample_.state != DeviceState::active) return;
  for (const auto& [metric, absence] : slow_sample_.absences) {
    if (!sample.reading[metric]) sample.absences.try_emplace(metric, absence);
  }
  if (hung) return;
  if (!sample.processes) sample.processes = slow_sample_.processes;
  if (sample.temperatures.empty()) sample.temperatures = slow_sample_.temperatures;
}

void WatchedDevice::add_notices(const Sample& sample, std::vector<Notice>& notices) {
  const auto was_seen = [&](Metric metric) { return seen_[static_cast<std::size_t>(metric)]; };
  for (const auto& [metric, absence] : sample.absences) {
    const bool is_fault = sample.state == DeviceState::active ? was_seen(metric) : seen_.any();
    if (!is_fault && !describe(metric).basic) continue;
    if (said_.insert(absence.reason).second) notices.push_back({info_.id, absence, is_fault});
  }
  for (const MetricInfo& info : metrics()) {
    if (sample.reading[info.metric]) seen_.set(static_cast<std::size_t>(info.metric));
  }
}

void WatchedDevice::restart() {
  ++*era_;
  slow_sample_ = {};
}

void WatchedDevice::stop() {
  lane_->stop();
  if (slow_lane_) slow_lane_->stop();
}

void WatchedDevice::await_end(Instant stopped, Seconds limit) {
  lane_->await_end(stopped, limit);
  if (slow_lane_) slow_lane_->await_end(stopped, limit);
}

}  // namespace wattlab::telemetry
