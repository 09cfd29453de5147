#include "core/lab/phases/ledger.h"

namespace wattlab::lab {
namespace {

constexpr std::size_t counter = 0;
constexpr std::size_t power = 1;

/// More than any one chip or GPU draws. A sensor's own peak is no bound, since it averages.
constexpr Watts highest_draw{2000};

/// Closed phases are kept until every sensor has told of their time, within these limits.
constexpr Seconds longest_wait_for_a_sensor{60};
constexpr std::size_t most_intervals = 1'000'000;

}  // namespace

Seconds PhaseLedger::Account::time_open(Instant from, Instant to) const {
  const Instant open_from = open.empty() ? to : std::clamp(*open.begin(), from, to);
  Seconds sum = to - open_from;
  for (auto one = std::ranges::upper_bound(closed, from, {}, &Interval::to);
       one != closed.end() && one->from < open_from; ++one) {
    sum += std::min(one->to, open_from) - std::max(one->from, from);
  }
  return sum;
}

/// Nothing tells how the energy lay within an update, so the bounds allow for any way.
void PhaseLedger::Account::share(const Update& update, Instant now, Tally& tally) const {
  if (open.empty() && closed.empty()) return;
  const auto open_in = [&](Instant from, Instant to) {
    return time_open(from, std::max(from, std::min(to, now)));
  };
  const Instant earliest = after(update.from, -update.doubt);
  const Instant latest = after(update.to, update.doubt);
  const Seconds at_most = open_in(earliest, latest);
  if (at_most <= Seconds(0)) return;
  const Seconds length = update.to - update.from;
  const Seconds inside = open_in(update.from, update.to);
  const Watts ceiling = std::max(highest_draw, update.energy / length * 2);
  tally.energy.estimate += update.energy * (inside / length);
  tally.energy.low += std::max(update.energy - ceiling * (latest - earliest - at_most), Joules(0));
  tally.energy.high += std::min(update.energy, ceiling * at_most);
  tally.covered += inside;
}

void PhaseLedger::Account::close(Interval interval) {
  const auto first = std::ranges::lower_bound(closed, interval.from, {}, &Interval::to);
  auto last = first;
  for (; last != closed.end() && last->from <= interval.to; ++last) {
    interval = {std::min(interval.from, last->from), std::max(interval.to, last->to)};
  }
  closed.insert(closed.erase(first, last), interval);
}

std::size_t PhaseLedger::add_sensor(const telemetry::ProbeInfo& sensor) {
  const std::scoped_lock lock(mutex_);
  sensors_.push_back({sensor});
  for (Account& account : accounts_) account.tallies.resize(sensors_.size());
  return sensors_.size() - 1;
}

void PhaseLedger::add(std::size_t index, const SensorReading& reading) {
  const std::scoped_lock lock(mutex_);
  Sensor& sensor = sensors_.at(index);
  const std::optional<SensorReading> last = std::exchange(sensor.last, reading);
  const Seconds period = sensor.info.update_period.value_or(Seconds(0));
  const auto keep = [](Channel& channel, const Update& update) {
    if (update.to <= update.from) return;
    channel.unsettled.push_back(update);
    channel.energy += update.energy;
    channel.time += update.to - update.from;
    ++channel.updates;
  };
  if (last && last->power) {
    // A reading tells of the recent past, and is held until the sensor's next update.
    const Seconds delay = power_lag(sensor.info) / 2;
    keep(sensor.channels[power],
         {after(last->answered, -delay), after(reading.answered, -delay), delay + period,
          *last->power * (reading.answered - last->answered)});
  }
  if (!reading.energy) {
    sensor.edge.reset();
  } else if (!sensor.edge) {
    // The first value is up to one update old.
    sensor.edge = reading.counted
                      ? Edge{*reading.counted, {}, *reading.energy}
                      : Edge{after(reading.answered, -period / 2), period / 2, *reading.energy};
  } else if (const std::optional<Edge> edge = find_edge(*last, reading, sensor.info)) {
    const Edge before = *std::exchange(sensor.edge, edge);
    keep(sensor.channels[counter], {before.time, edge->time, std::max(before.doubt, edge->doubt),
                                    edge->energy - before.energy});
  }
}

std::size_t PhaseLedger::account_for(std::string_view name) {
  if (numbers_.size() >= max_phase_names && !numbers_.contains(name)) name = "(other phases)";
  if (const auto known = numbers_.find(name); known != numbers_.end()) return known->second;
  accounts_.push_back({.name = std::string(name)});
  accounts_.back().tallies.resize(sensors_.size());
  return numbers_[std::string(name)] = accounts_.size() - 1;
}

std::optional<PhaseLedger::Ticket> PhaseLedger::begin(std::string_view name, Instant time) {
  const std::scoped_lock lock(mutex_);
  if (open_.size() == max_open_phases) return std::nullopt;
  const Ticket ticket{++begun_};
  const std::size_t index = account_for(name);
  Account& account = accounts_[index];
  ++account.count;
  account.open.insert(time);
  open_.emplace(ticket, Span{index, {time, time}, ticket});
  return ticket;
}

void PhaseLedger::end(Ticket ticket, Instant time) {
  const std::scoped_lock lock(mutex_);
  Span span = open_.extract(ticket).mapped();
  span.time.to = std::max(time, span.time.from);
  Account& account = accounts_[span.account];
  account.open.erase(account.open.find(span.time.from));
  account.closed_time += span.time.to - span.time.from;
  account.close(span.time);
  longest_.push_back(span);
  std::ranges::push_heap(longest_, std::greater());
  if (longest_.size() <= max_phase_spans) return;
  std::ranges::pop_heap(longest_, std::greater());
  longest_.pop_back();
}

void PhaseLedger::count_dropped() {
  const std::scoped_lock lock(mutex_);
  ++dropped_;
}

void PhaseLedger::settle(Instant time) {
  const std::scoped_lock lock(mutex_);
  Instant needed_from = time;
  for (std::size_t index = 0; index < sensors_.size(); ++index) {
    Sensor& sensor = sensors_[index];
    for (const std::size_t kind : {counter, power}) {
      Channel& channel = sensor.channels[kind];
      for (; !channel.unsettled.empty(); channel.unsettled.pop_front()) {
        const Update& update = channel.unsettled.front();
        if (after(update.to, update.doubt) > time) break;
        for (Account& account : accounts_)
          account.share(update, time, account.tallies[index][kind]);
        channel.settled_until = update.to;
      }
      if (!(kind == counter ? sensor.info.has_energy : sensor.info.has_power)) continue;
      needed_from =
          std::min(needed_from, after(channel.settled_until, -2 * power_lag(sensor.info)));
    }
  }
  std::size_t intervals = 0;
  for (const Account& account : accounts_) intervals += account.closed.size();
  forget_before(intervals > most_intervals
                    ? time
                    : std::max(needed_from, after(time, -longest_wait_for_a_sensor)));
}

void PhaseLedger::forget_before(Instant time) {
  if (time <= forgotten_until_) return;
  for (Account& account : accounts_) {
    account.forgotten_wall_time += account.time_open(forgotten_until_, time);
    account.closed.erase(account.closed.begin(),
                         std::ranges::upper_bound(account.closed, time, {}, &Interval::to));
  }
  forgotten_until_ = time;
}

PhaseEnergy PhaseLedger::energy_of(const Account& account, std::size_t index, Seconds wall_time,
                                   Instant now) const {
  const Sensor& sensor = sensors_[index];
  PhaseEnergy found{sensor.info.device.id, std::nullopt, "the sensor updated too few times"};
  for (const std::size_t kind : {counter, power}) {
    const Channel& channel = sensor.channels[kind];
    if (channel.energy <= Joules(0)) continue;
    const Seconds update = kind == power
                               ? power_lag(sensor.info)
                               : sensor.info.update_period.value_or(channel.time / channel.updates);
    if (wall_time < update) {
      found.why_absent = "too short for the sensor";
      continue;
    }
    Tally tally = account.tallies[index][kind];
    for (const Update& each : channel.unsettled) account.share(each, now, tally);
    if (tally.covered < 0.75 * wall_time) continue;
    // The sensor has not told of the rest.
    const Seconds rest = std::max(wall_time - tally.covered, Seconds(0));
    const Joules likely = tally.energy.estimate * (rest / tally.covered);
    tally.energy.estimate += likely;
    tally.energy.high += std::max(highest_draw * rest, likely);
    return {found.device, tally.energy};
  }
  return found;
}

Phases PhaseLedger::phases(Instant start, Instant now) const {
  const std::scoped_lock lock(mutex_);
  Phases all{.dropped = dropped_};
  for (const Account& account : accounts_) {
    Phase phase{account.name, account.count, account.closed_time,
                account.forgotten_wall_time +
                    account.time_open(forgotten_until_, std::max(now, forgotten_until_))};
    for (const Instant begun : account.open) phase.time += std::max(now, begun) - begun;
    for (std::size_t index = 0; index < sensors_.size(); ++index) {
      phase.devices.push_back(energy_of(account, index, phase.wall_time, now));
    }
    all.totals.push_back(std::move(phase));
  }
  const auto show = [&](const Span& span, Instant end) {
    all.spans.push_back({span.account, std::max(span.time.from, start) - start,
                         std::max(end, start) - start, static_cast<std::uint64_t>(span.ticket)});
  };
  for (const Span& span : longest_) show(span, span.time.to);
  for (const auto& [ticket, span] : open_) show(span, std::max(now, span.time.from));
  std::ranges::sort(all.spans, {},
                    [](const PhaseSpan& span) { return std::pair(span.begin, span.serial); });
  return all;
}

}  // namespace wattlab::lab
