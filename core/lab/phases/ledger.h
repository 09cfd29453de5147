#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <set>
#include <span>

#include "core/lab/phases/phases.h"
#include "core/measure/readings.h"

namespace wattlab::lab {

/// Shares the sensors' updates among the phases that were open meanwhile, in bounded memory. Any
/// thread may call anything.
class PhaseLedger {
 public:
  enum class Ticket : std::uint64_t {};

  /// Gives the number by which `add` knows the sensor. Call it before the first phase.
  std::size_t add_sensor(const telemetry::ProbeInfo& sensor);
  void add(std::size_t sensor, const SensorReading& reading);

  /// Empty if too many are open.
  std::optional<Ticket> begin(std::string_view name, Instant time);
  void end(Ticket ticket, Instant time);
  void count_dropped();

  /// No mark from before `time` is still to come, so what lies before it can be summed up.
  void settle(Instant time);
  /// Those that are open count until `now`.
  Phases phases(Instant start, Instant now) const;

 private:
  /// What a sensor says was drawn from one moment to another, each give or take `doubt`.
  struct Update {
    Instant from;
    Instant to;
    Seconds doubt{};
    Joules energy;
  };

  /// A sensor's counter, or its power readings.
  struct Channel {
    std::deque<Update> unsettled;
    Instant settled_until;
    Joules energy;
    Seconds time{};
    std::uint64_t updates = 0;
  };

  struct Sensor {
    telemetry::ProbeInfo info;
    std::optional<SensorReading> last;
    std::optional<Edge> edge;
    /// The counter, then power.
    std::array<Channel, 2> channels;
  };

  struct Tally {
    BoundedEnergy energy;
    Seconds covered{};
  };

  struct Interval {
    Instant from;
    Instant to;
  };

  struct Account {
    std::string name;
    std::uint64_t count = 0;
    Seconds closed_time{};
    Seconds forgotten_wall_time{};
    std::multiset<Instant> open;
    /// Sorted, and apart from each other.
    std::deque<Interval> closed;
    /// For each sensor's channels.
    std::vector<std::array<Tally, 2>> tallies;

    Seconds time_open(Instant from, Instant to) const;
    void share(const Update& update, Instant now, Tally& tally) const;
    void close(Interval interval);
  };

  struct Span {
    std::size_t account = 0;
    Interval time;
    Ticket ticket{};

    bool operator>(const Span& other) const {
      return time.to - time.from > other.time.to - other.time.from;
    }
  };

  std::size_t account_for(std::string_view name);
  void forget_before(Instant time);
  PhaseEnergy energy_of(const Account& account, std::size_t sensor, Seconds wall_time,
                        Instant now) const;

  mutable std::mutex mutex_;
  std::vector<Sensor> sensors_;
  std::deque<Account> accounts_;
  std::map<std::string, std::size_t, std::less<>> numbers_;
  std::map<Ticket, Span> open_;
  /// A heap with the shortest on top.
  std::vector<Span> longest_;
  std::uint64_t begun_ = 0;
  std::uint64_t dropped_ = 0;
  Instant forgotten_until_;
};

}  // namespace wattlab::lab
