#pragma once

#include <algorithm>
#include <deque>

#include "core/base/units.h"

namespace wattlab::lab {

/// Places another machine's clock on this one's. The other clock was read somewhere within each
/// round trip, so the shortest recent trip says the most, and is wrong by at most half its length.
class ClockOffset {
 public:
  void add(Instant sent, Seconds there, Instant received) {
    const Seconds doubt = Seconds(received - sent) / 2;
    const Trip trip{Seconds(sent.time_since_epoch()) + doubt - there, doubt};
    // Trips that cannot both be right mean that a clock has drifted or stood still.
    std::erase_if(trips_, [&](const Trip& old) {
      return std::chrono::abs(old.offset - trip.offset) > old.doubt + trip.doubt;
    });
    if (trips_.size() == trips_kept) trips_.pop_front();
    trips_.push_back(trip);
  }

  bool is_known() const { return !trips_.empty(); }
  Instant here(Seconds there) const { return after(Instant(), there + best().offset); }
  Seconds doubt() const { return best().doubt; }

 private:
  struct Trip {
    Seconds offset;
    Seconds doubt;
  };
  static constexpr std::size_t trips_kept = 32;

  const Trip& best() const { return *std::ranges::min_element(trips_, {}, &Trip::doubt); }

  std::deque<Trip> trips_;
};

}  // namespace wattlab::lab
