#include "core/telemetry/sampler.h"

#include <algorithm>
#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

#include "core/telemetry/watched_device.h"

namespace wattlab::telemetry {
namespace {

constexpr Seconds longest_wait_for_answers(0.25);
constexpr Seconds longest_wait_at_exit(0.25);
constexpr Seconds search_period(2);
/// A tick this much overdue means that the process did not run.
constexpr Seconds stopped_after(2);

using Findings = Sensed<std::vector<FoundDevice>>;

/// A family and its devices.
struct Group {
  Family family;
  int rank = 0;
  std::unique_ptr<Lane<Findings>> search;
  Instant searched;
  std::vector<WatchedDevice> devices;

  void start_search(const Machine& machine, Instant now) {
    std::map<std::string, bool> provisional_by_key;
    for (const WatchedDevice& device : devices) {
      if (!device.is_gone()) provisional_by_key[device.info().key()] = device.is_provisional();
    }
    // What is not needed is dropped on the search's thread, since closing a driver may block too.
    search = std::make_unique<Lane<Findings>>(
        [discover = family.discover, machine, known = std::move(provisional_by_key)] {
          Findings found = discover(machine);
          if (!found) return found;
          std::erase_if(*found, [&](const FoundDevice& device) {
            const auto entry = known.find(device.info.key());
            return entry != known.end() && (!entry->second || device.provisional);
          });
          for (FoundDevice& device : *found) device.open_probe = nullptr;
          return found;
        });
    searched = now;
    search->request(now);
  }

  void adopt(FoundDevice found) {
    found.info.rank = rank;
    for (WatchedDevice& device : devices) {
      if (device.info().key() == found.info.key()) return device.replace(std::move(found));
    }
    devices.emplace_back(std::move(found));
  }

  bool wants_search(Instant now) const {
    return !search && now - searched > search_period &&
           std::ranges::any_of(devices, [](const WatchedDevice& device) {
             return device.is_gone() || device.is_provisional();
           });
  }
};

}  // namespace

class Sampler::Loop {
 public:
  explicit Loop(SamplerOptions options)
      : options_(std::move(options)),
        interval_(std::clamp(options_.interval, min_interval, max_interval)),
        time_base_(Clock::now(), options_.wall_clock()),
        thread_([this] { run(); }) {}

  ~Loop() {
    {
      const std::scoped_lock lock(mutex_);
      stopping_ = true;
    }
    changed_.notify_one();
    thread_.join();
  }

 private:
  friend class Sampler;

  void run() {
    find_devices();
    // Rates need an earlier value, so one round goes unreported.
    Instant due = Clock::now();
    for_each_device([&](WatchedDevice& device) { device.request(due); });
    for (Seconds cap(0.1); sleep_after(due, cap); cap = max_interval) tick(due);

    for_each_device([](WatchedDevice& device) { device.stop(); });
    const Instant stopped = Clock::now();
    for_each_device(
        [&](WatchedDevice& device) { device.await_end(stopped, longest_wait_at_exit); });
    for (Group& group : groups_) {
      if (!group.search) continue;
      group.search->stop();
      group.search->await_end(stopped, longest_wait_at_exit);
    }
  }

  void find_devices() {
    const Instant start = Clock::now();
    for (const Family& family : options_.families) {
      groups_.push_back({family, static_cast<int>(groups_.size())});
      groups_.back().start_search(options_.machine, start);
      set_missing(family.name, Absence{"its driver has not answered yet"});
    }
    const Instant deadline = after(start, options_.timeout);
    for (Group& group : groups_) {
      while (group.search && Clock::now() < deadline && !is_stopping()) {
        group.search->await_answer(std::min(deadline, after(Clock::now(), Seconds(0.05))));
        collect_search(group);
      }
    }
    for (Group& group : groups_) collect_search(group);
  }

  void collect_search(Group& group) {
    std::optional<Findings> found = group.search ? group.search->take() : std::nullopt;
    if (!found) return;
    group.search.reset();
    if (*found) {
      for (FoundDevice& device : **found) group.adopt(std::move(device));
    }
    const bool is_missing = !*found && group.devices.empty();
    set_missing(group.family.name, is_missing ? std::optional(found->error()) : std::nullopt);
  }

  /// Waits until an interval, or `cap`, after `due`, and moves `due` there. False when stopping.
  bool sleep_after(Instant& due, Seconds cap) {
    std::unique_lock lock(mutex_);
    Instant next;
    do {
      next = after(due, std::min(interval_, cap));
      if (std::exchange(interval_changed_, false)) next = std::max(next, Clock::now());
    } while (changed_.wait_until(lock, next, [&] { return stopping_ || interval_changed_; }) &&
             !stopping_);
    due = next;
    return !stopping_;
  }

  void tick(Instant& due) {
    const Instant now = Clock::now();
    Tick tick{.wall_time = options_.wall_clock()};
    std::unique_lock lock(mutex_);
    std::optional<Absence> gap = time_base_.advance(now, tick.wall_time);
    const Seconds interval = interval_;
    lock.unlock();
    tick.time = time_base_.at(now);

    if (!gap && now - due > stopped_after) {
      gap = Absence{"sampling was held up for " + wattlab::to_string(Seconds(now - due))};
    }
    // Ticks that were missed are not made up for.
    if (now - due > interval / 2) due = now;
    if (gap) {
      tick.follows_gap = true;
      tick.notices.push_back({"", *gap, true});
      for_each_device([](WatchedDevice& device) { device.restart(); });
    }
    for (Group& group : groups_) {
      collect_search(group);
      if (group.wants_search(now)) group.start_search(options_.machine, now);
    }

    const Instant deadline = after(now, std::min(interval * 0.8, longest_wait_for_answers));
    for_each_device([&](WatchedDevice& device) { device.request(now); });
    for_each_device([&](WatchedDevice& device) { device.await(deadline, interval >= Seconds(1)); });
    for_each_device([&](WatchedDevice& device) { device.report(now, time_base_, tick); });
    std::ranges::sort(tick.devices, listed_before, &DeviceReport::info);

    if (options_.history) options_.history->record(tick);
    if (options_.on_tick) options_.on_tick(tick);
  }

  template <typename Visit>
  void for_each_device(const Visit& visit) {
    for (Group& group : groups_) std::ranges::for_each(group.devices, visit);
  }

  bool is_stopping() {
    const std::scoped_lock lock(mutex_);
    return stopping_;
  }

  void set_missing(const std::string& family, const std::optional<Absence>& absence) {
    const std::scoped_lock lock(mutex_);
    missing_[family] = absence;
  }

  const SamplerOptions options_;
  std::vector<Group> groups_;

  // Guards what follows. Only the loop's thread changes the time base, so it reads it freely.
  std::mutex mutex_;
  std::condition_variable changed_;
  Seconds interval_;
  bool interval_changed_ = false;
  bool stopping_ = false;
  TimeBase time_base_;
  std::map<std::string, std::optional<Absence>> missing_;

  std::thread thread_;
};

Sampler::Sampler(SamplerOptions options) : loop_(std::make_unique<Loop>(std::move(options))) {}

Sampler::~Sampler() = default;

const std::shared_ptr<History>& Sampler::history() const { return loop_->options_.history; }

const Machine& Sampler::machine() const { return loop_->options_.machine; }

Seconds Sampler::interval() const {
  const std::scoped_lock lock(loop_->mutex_);
  return loop_->interval_;
}

void Sampler::set_interval(Seconds interval) {
  const std::scoped_lock lock(loop_->mutex_);
  loop_->interval_ = std::clamp(interval, min_interval, max_interval);
  loop_->interval_changed_ = true;
  loop_->changed_.notify_one();
}

Timestamp Sampler::timestamp(Instant instant) const {
  const std::scoped_lock lock(loop_->mutex_);
  return loop_->time_base_.at(instant);
}

std::vector<MissingFamily> Sampler::missing_families() const {
  const std::scoped_lock lock(loop_->mutex_);
  std::vector<MissingFamily> missing;
  for (const Family& family : loop_->options_.families) {
    const std::optional<Absence>& absence = loop_->missing_[family.name];
    if (absence) missing.push_back({family.name, *absence});
  }
  return missing;
}

}  // namespace wattlab::telemetry
