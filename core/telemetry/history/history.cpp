#include "core/telemetry/history/history.h"

#include <algorithm>
#include <deque>
#include <list>
#include <map>
#include <mutex>

#include "core/telemetry/history/processes.h"
#include "core/telemetry/history/track.h"

namespace wattlab::telemetry {
namespace {

constexpr std::size_t max_notices = 100;
constexpr std::size_t max_bands = 100'000;

}  // namespace

struct History::State {
  using Watcher = std::function<void(const Tick*)>;
  struct Device {
    DeviceReport latest;
    Track track;
    ProcessSampler process_sampler;
    ProcessTrack processes;
    /// Of the samples that have been dropped.
    Joules earlier_energy;

    std::optional<Joules> held_energy() const {
      const std::optional<TimeRange> all = track.extent();
      std::optional<Summary> sum = all ? track.summarize(Metric::power, *all) : std::nullopt;
      if (!sum) return std::nullopt;
      sum->undo_averaging(latest.info.power_window);
      return Joules(sum->integral);
    }

    void drop_oldest() {
      const Joules before = held_energy().value_or(Joules());
      track.drop_oldest();
      earlier_energy += before - held_energy().value_or(Joules());
    }
  };

  const Track* track(const std::string& key) const {
    const auto found = devices.find(key);
    return found == devices.end() ? nullptr : &found->second.track;
  }

  Band* band(BandId id) {
    const auto found = std::ranges::lower_bound(bands, id, {}, &Band::id);
    return found != bands.end() && found->id == id ? &*found : nullptr;
  }

  std::size_t bytes() const {
    std::size_t total = 0;
    for (const auto& [key, device] : devices) total += device.track.bytes();
    return total;
  }

  void add(const DeviceReport& report, bool follows_gap) {
    const auto [entry, is_new] = devices.try_emplace(report.info.key());
    Device& device = entry->second;
    if (follows_gap) device.track.interrupt();
    const bool is_late = report.sample.state == DeviceState::late;
    if ((!is_late && device.track.append(report.time, report.sample.reading)) || is_new) {
      device.latest = report;
    }
    for (const ProcessSpan& span : device.process_sampler.take(report, follows_gap)) {
      device.processes.append(span);
    }
  }

  void forget_surplus_processes() {
    const auto count_of = [](const auto& entry) { return entry.second.processes.size(); };
    std::size_t count = 0;
    for (const auto& entry : devices) count += count_of(entry);
    for (; count > limits.process_spans; --count) {
      std::ranges::max_element(devices, {}, count_of)->second.processes.drop_oldest();
    }
  }

  /// Each device ages by its own clock, so that one source with a wrong clock erases no other.
  void forget_old() {
    for (auto& [key, device] : devices) {
      const Track& track = device.track;
      while (track.oldest_block_end() &&
             device.latest.time - *track.oldest_block_end() > limits.age) {
        device.drop_oldest();
      }
      device.processes.drop_before(device.latest.time - limits.age);
    }
    forget_surplus_processes();
    while (bytes() > limits.bytes) {
      Device* oldest = nullptr;
      for (auto& [key, device] : devices) {
        const std::optional<Timestamp> end = device.track.oldest_block_end();
        if (end && (oldest == nullptr || end < oldest->track.oldest_block_end())) oldest = &device;
      }
      if (oldest == nullptr) return;
      oldest->drop_oldest();
    }
  }

  /// `tick` is null for any other change.
  void announce(const Tick* tick = nullptr) {
    const std::scoped_lock lock(watchers_mutex);
    for (const Watcher& watcher : watchers) watcher(tick);
  }

  static std::shared_ptr<void> add_watcher(const std::shared_ptr<State>& state, Watcher watcher) {
    const std::scoped_lock lock(state->watchers_mutex);
    const auto entry = state->watchers.insert(state->watchers.end(), std::move(watcher));
    return {&*entry, [state, entry](void* /*unused*/) {
              const std::scoped_lock erasing(state->watchers_mutex);
              state->watchers.erase(entry);
            }};
  }

  HistoryLimits limits;
  std::mutex mutex;
  std::map<std::string, Device> devices;
  std::deque<Band> bands;
  std::uint64_t bands_begun = 0;
  std::deque<Notice> notices;
  Seconds wall_offset{};

  std::mutex watchers_mutex;
  std::list<Watcher> watchers;
};

History::History(HistoryLimits limits) : state_(std::make_shared<State>()) {
  state_->limits = limits;
}

History::~History() = default;

void History::record(const Tick& tick) {
  {
    const std::scoped_lock lock(state_->mutex);
    for (const DeviceReport& report : tick.devices) state_->add(report, tick.follows_gap);
    for (const Notice& notice : tick.notices) state_->notices.push_back(notice);
    while (state_->notices.size() > max_notices) state_->notices.pop_front();
    if (tick.wall_time != Timestamp()) state_->wall_offset = tick.wall_time - tick.time;
    state_->forget_old();
  }
  state_->announce(&tick);
}

void History::record(const DeviceReport& latest, std::span<const Row> rows) {
  {
    const std::scoped_lock lock(state_->mutex);
    State::Device& device = state_->devices[latest.info.key()];
    for (const Row& row : rows) device.track.append(row.time, row.reading);
    device.latest = latest;
    state_->forget_old();
  }
  state_->announce();
}

void History::record(const std::string& device, std::span<const ProcessSpan> processes) {
  {
    const std::scoped_lock lock(state_->mutex);
    const auto found = state_->devices.find(device);
    if (found == state_->devices.end()) return;
    for (const ProcessSpan& span : processes) found->second.processes.append(span);
    state_->forget_old();
  }
  state_->announce();
}

BandId History::begin_band(std::string label, Timestamp time) {
  BandId id{};
  {
    const std::scoped_lock lock(state_->mutex);
    id = BandId{++state_->bands_begun};
    state_->bands.push_back({id, std::move(label), time});
    if (state_->bands.size() > max_bands) state_->bands.pop_front();
  }
  state_->announce();
  return id;
}

void History::end_band(BandId id, Timestamp time, bool succeeded) {
  {
    const std::scoped_lock lock(state_->mutex);
    Band* band = state_->band(id);
    if (band == nullptr) return;
    band->end = std::max(time, band->begin);
    band->succeeded = succeeded;
  }
  state_->announce();
}

void History::rename_band(BandId id, std::string label) {
  {
    const std::scoped_lock lock(state_->mutex);
    if (Band* band = state_->band(id)) band->label = std::move(label);
  }
  state_->announce();
}

std::optional<Band> History::band(BandId id) const {
  const std::scoped_lock lock(state_->mutex);
  const Band* band = state_->band(id);
  return band == nullptr ? std::nullopt : std::optional(*band);
}

std::vector<Band> History::bands(TimeRange range) const {
  const std::scoped_lock lock(state_->mutex);
  std::vector<Band> touching;
  for (const Band& band : state_->bands) {
    if (band.begin <= range.end && band.end.value_or(range.end) >= range.begin) {
      touching.push_back(band);
    }
  }
  return touching;
}

std::vector<DeviceReport> History::devices() const {
  std::vector<DeviceReport> reports;
  {
    const std::scoped_lock lock(state_->mutex);
    reports.reserve(state_->devices.size());
    for (const auto& [key, device] : state_->devices) reports.push_back(device.latest);
  }
  std::ranges::sort(reports, listed_before, &DeviceReport::info);
  return reports;
}

std::vector<Notice> History::notices() const {
  const std::scoped_lock lock(state_->mutex);
  return {state_->notices.begin(), state_->notices.end()};
}

std::optional<TimeRange> History::extent() const {
  const std::scoped_lock lock(state_->mutex);
  std::optional<TimeRange> all;
  for (const auto& [key, device] : state_->devices) {
    const std::optional<TimeRange> one = device.track.extent();
    if (!one) continue;
    all = all ? TimeRange{std::min(all->begin, one->begin), std::max(all->end, one->end)} : *one;
  }
  return all;
}

Seconds History::wall_offset() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->wall_offset;
}

std::size_t History::bytes() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->bytes();
}

bool History::has(const std::string& device, Metric metric) const {
  const std::scoped_lock lock(state_->mutex);
  const Track* track = state_->track(device);
  return track != nullptr && track->has(metric);
}

std::vector<TracePoint> History::trace(const std::string& device, Metric metric, TimeRange range,
                                       int columns) const {
  const std::scoped_lock lock(state_->mutex);
  const Track* track = state_->track(device);
  return track == nullptr ? std::vector<TracePoint>() : track->trace(metric, range, columns);
}

std::optional<Summary> History::summarize(const std::string& device, Metric metric,
                                          TimeRange range) const {
  const std::scoped_lock lock(state_->mutex);
  const Track* track = state_->track(device);
  std::optional<Summary> sum = track == nullptr ? std::nullopt : track->summarize(metric, range);
  if (sum && metric == Metric::power) {
    sum->undo_averaging(state_->devices.at(device).latest.info.power_window);
  }
  return sum;
}

std::optional<Joules> History::energy(const std::string& device) const {
  const std::scoped_lock lock(state_->mutex);
  const auto found = state_->devices.find(device);
  if (found == state_->devices.end()) return std::nullopt;
  const Joules earlier = found->second.earlier_energy;
  const std::optional<Joules> held = found->second.held_energy();
  if (!held && earlier == Joules()) return std::nullopt;
  return earlier + held.value_or(Joules());
}

std::vector<ProcessSummary> History::processes(const std::string& device, TimeRange range,
                                               int columns, std::size_t most) const {
  const std::scoped_lock lock(state_->mutex);
  const auto found = state_->devices.find(device);
  if (found == state_->devices.end()) return {};
  return found->second.processes.summarize(range, columns, most);
}

std::vector<ProcessSpan> History::process_spans(const std::string& device) const {
  const std::scoped_lock lock(state_->mutex);
  const auto found = state_->devices.find(device);
  if (found == state_->devices.end()) return {};
  return found->second.processes.spans();
}

Reading History::reading_at(const std::string& device, Timestamp time) const {
  const std::scoped_lock lock(state_->mutex);
  const Track* track = state_->track(device);
  return track == nullptr ? Reading() : track->reading_at(time);
}

void History::read(const std::string& device,
                   const std::function<void(std::span<const Row>)>& take) const {
  constexpr std::size_t rows_at_once = 1024;
  for (std::size_t next = 0;;) {
    std::unique_lock lock(state_->mutex);
    const Track* track = state_->track(device);
    if (track == nullptr) return;
    const std::vector<Row> rows = track->rows(next, rows_at_once);
    lock.unlock();
    take(rows);
    if (rows.size() < rows_at_once) return;
  }
}

std::shared_ptr<void> History::watch(std::function<void()> changed) {
  return State::add_watcher(state_, [changed = std::move(changed)](const Tick*) { changed(); });
}

std::shared_ptr<void> History::tap(std::function<void(const Tick&)> recorded) {
  return State::add_watcher(state_, [recorded = std::move(recorded)](const Tick* tick) {
    if (tick != nullptr) recorded(*tick);
  });
}

}  // namespace wattlab::telemetry
