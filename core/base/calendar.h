#pragma once

#include <array>
#include <ctime>
#include <string>

namespace wattlab {

enum class CalendarZone { local, utc };

/// A time in a pattern of strftime's. fmt 10 cannot format one under Clang 22.
inline std::string calendar_text(const char* pattern, std::time_t time,
                                 CalendarZone zone = CalendarZone::local) {
  std::tm fields{};
  if (zone == CalendarZone::utc) {
    ::gmtime_r(&time, &fields);
  } else {
    ::localtime_r(&time, &fields);
  }
  std::array<char, 64> text{};
  return {text.data(), std::strftime(text.data(), text.size(), pattern, &fields)};
}

}  // namespace wattlab
