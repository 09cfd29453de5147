#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "core/session/import/import.h"

namespace wattlab::session::importing {

/// A time as a log gives it.
struct Stamp {
  enum class Kind : std::uint8_t {
    /// Seconds since 1970.
    instant,
    /// What a clock and a calendar showed.
    dated,
    time_of_day,
    /// Minutes and seconds, which is what Excel saves of a time with a fraction.
    within_hour,
  };

  Kind kind = Kind::dated;
  bool has_time = false;
  /// Where the way the date is written tells.
  std::optional<DateOrder> order;
  /// The date's three numbers as they stand.
  std::array<std::int16_t, 3> date{};
  std::optional<std::int16_t> utc_offset_minutes;
  /// Since 1970, midnight or the hour, by kind.
  Seconds time{};

  /// Since 1970. Empty if there is no such date.
  std::optional<std::chrono::days> day(DateOrder assumed) const;
};

/// The text of a date, a time or both.
std::optional<Stamp> parse_stamp(std::string_view text);
/// A number that stands for a time: seconds or their thousandths since 1970, or a spreadsheet's
/// count of days.
std::optional<Stamp> stamp_from_number(double number, LogFormat format);

}  // namespace wattlab::session::importing
