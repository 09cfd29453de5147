#include "core/session/import/stamp.h"

#include <algorithm>
#include <cmath>

#include "core/base/text.h"
#include "core/session/import/rows.h"

namespace wattlab::session::importing {
namespace {

namespace chrono = std::chrono;
using Kind = Stamp::Kind;

constexpr auto month_names =
    std::to_array<std::string_view>({"january", "february", "march", "april", "may", "june", "july",
                                     "august", "september", "october", "november", "december"});
constexpr auto day_names = std::to_array<std::string_view>(
    {"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"});

/// Takes the parts of a date and a time in any order.
class StampParser {
 public:
  explicit StampParser(std::string_view text) : rest_(text) {}

  std::optional<Stamp> parse() {
    while (!rest_.empty()) {
      if (!read_part()) return std::nullopt;
    }
    if (!finish_date() || !finish_time()) return std::nullopt;
    return stamp_;
  }

 private:
  struct Number {
    int value = 0;
    int digits = 0;
  };

  bool read_part() {
    const char c = rest_[0];
    if (is_digit(c)) return read_figures();
    if (is_letter(c)) return read_word();
    if ((c == '+' || c == '-') && follows_time_) return read_offset();
    if (c == '.' && count_ == 1) is_dotted_ = true;
    if (const std::size_t length = space_length(rest_)) {
      rest_.remove_prefix(length);
      return true;
    }
    return take("/") || take("-") || take(".") || take(",") || take("年") || take("月") ||
           take("日");
  }

  bool take(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  Number read_number() {
    Number number;
    for (; number.digits < 9 && !rest_.empty() && is_digit(rest_[0]); rest_.remove_prefix(1)) {
      number = {number.value * 10 + (rest_[0] - '0'), number.digits + 1};
    }
    return number;
  }

  bool read_figures() {
    const Number number = read_number();
    follows_time_ = take(":");
    if (follows_time_) return read_time(number);
    if (number.digits == 8 && count_ == 0) {
      numbers_ = {
          {{number.value / 10000, 4}, {number.value / 100 % 100, 2}, {number.value % 100, 2}}};
      count_ = 3;
      return true;
    }
    if (count_ == numbers_.size() || number.digits > 4) return false;
    numbers_[count_++] = number;
    return true;
  }

  bool read_time(Number first) {
    if (std::exchange(stamp_.has_time, true)) return false;
    const Number second = read_number();
    has_seconds_ = take(":");
    const Number third = has_seconds_ ? read_number() : Number{0, 2};
    clock_ = {first.value, second.value, third.value};
    if (rest_.size() > 1 && is_digit(rest_[1]) && (take(".") || take(","))) {
      const Number fraction = read_number();
      fraction_ = fraction.value / std::pow(10.0, fraction.digits);
    }
    return first.digits <= 2 && second.digits == 2 && third.digits == 2;
  }

  bool read_offset() {
    const std::string_view text = rest_.substr(0, rest_.find(' '));
    rest_.remove_prefix(text.size());
    const std::optional<Seconds> offset = parse_utc_offset(text);
    if (offset) stamp_.utc_offset_minutes = static_cast<std::int16_t>(offset->count() / 60);
    return offset.has_value();
  }

  bool read_word() {
    const auto length = std::ranges::find_if_not(rest_, is_letter) - rest_.begin();
    const std::string word = to_lower(rest_.substr(0, length));
    rest_.remove_prefix(word.size());
    const auto is_short_for = [&](std::string_view name) {
      return word.size() >= 3 && name.starts_with(word);
    };
    if (word == "am" || word == "pm") {
      is_afternoon_ = word == "pm";
    } else if (word == "z" || word == "utc" || word == "gmt") {
      stamp_.utc_offset_minutes = 0;
    } else if (const auto* month = std::ranges::find_if(month_names, is_short_for);
               month != month_names.end()) {
      month_ = static_cast<int>(month - month_names.begin()) + 1;
      follows_time_ = false;
    } else {
      return word == "t" || std::ranges::any_of(day_names, is_short_for);
    }
    return true;
  }

  bool finish_date() {
    const auto [first, second, third] = numbers_;
    std::array<int, 3> date{first.value, second.value, third.value};
    if (month_) {
      if (count_ != 2) return false;
      date = {first.value, *month_, second.value};
      stamp_.order = first.digits == 4 ? DateOrder::year_first : DateOrder::day_first;
    } else if (count_ == 0) {
      stamp_.kind = Kind::time_of_day;
      return stamp_.has_time;
    } else if (count_ != 3) {
      return false;
    } else if (first.digits == 4) {
      stamp_.order = DateOrder::year_first;
    } else if (is_dotted_ && second.value <= 12) {
      stamp_.order = DateOrder::day_first;
    }
    std::ranges::copy(date, stamp_.date.begin());
    return true;
  }

  bool finish_time() {
    auto [hours, minutes, seconds] = clock_;
    if (!has_seconds_ && (fraction_ || hours > 23)) {
      if (stamp_.kind != Kind::time_of_day) return false;
      stamp_.kind = Kind::within_hour;
      seconds = std::exchange(minutes, std::exchange(hours, 0));
    }
    if (is_afternoon_) {
      if (hours < 1 || hours > 12) return false;
      hours = hours % 12 + (*is_afternoon_ ? 12 : 0);
    }
    stamp_.time = Seconds(hours * 3600 + minutes * 60 + seconds + fraction_.value_or(0));
    return hours < 24 && minutes < 60 && seconds <= 60;
  }

  std::string_view rest_;
  Stamp stamp_;
  std::array<Number, 3> numbers_{};
  std::size_t count_ = 0;
  std::optional<int> month_;
  std::array<int, 3> clock_{};
  std::optional<double> fraction_;
  std::optional<bool> is_afternoon_;
  bool has_seconds_ = false;
  bool is_dotted_ = false;
  bool follows_time_ = false;
};

Stamp stamp_from_day_count(double days) {
  constexpr chrono::sys_days day_zero = chrono::year(1899) / 12 / 30;
  const chrono::year_month_day date = day_zero + chrono::days(static_cast<int>(days));
  return {.has_time = true,
          .order = DateOrder::year_first,
          .date = {static_cast<std::int16_t>(int{date.year()}),
                   static_cast<std::int16_t>(unsigned{date.month()}),
                   static_cast<std::int16_t>(unsigned{date.day()})},
          .time = Seconds(std::round((days - std::floor(days)) * 86'400'000) / 1e3)};
}

}  // namespace

std::optional<chrono::days> Stamp::day(DateOrder assumed) const {
  auto [year, month, day_of_month] = date;
  const DateOrder used = order.value_or(assumed);
  if (used != DateOrder::year_first) std::swap(year, day_of_month);
  if (used == DateOrder::month_first) std::swap(month, day_of_month);
  if (year < 100) year += 2000;
  if (year < 1970 || year > 2200 || month > 12 || day_of_month > 31) return std::nullopt;
  const chrono::year_month_day civil = chrono::year(year) / month / day_of_month;
  if (!civil.ok()) return std::nullopt;
  return chrono::sys_days(civil).time_since_epoch();
}

std::optional<Stamp> parse_stamp(std::string_view text) { return StampParser(text).parse(); }

std::optional<Stamp> stamp_from_number(double number, LogFormat format) {
  const auto instant = [](double seconds) {
    return Stamp{.kind = Kind::instant, .has_time = true, .time = Seconds(seconds)};
  };
  // Between 2001 and 2200, a count of one unit cannot be taken for a count of another.
  for (const double per_second : {1.0, 1e3, 1e6, 1e9}) {
    if (number >= 1e9 * per_second && number < 7e9 * per_second)
      return instant(number / per_second);
  }
  if (format == LogFormat::wattlab_csv) {
    return std::abs(number) < 1e9 ? std::optional(instant(number)) : std::nullopt;
  }
  if (number >= 36'000 && number < 100'000) return stamp_from_day_count(number);
  return std::nullopt;
}

}  // namespace wattlab::session::importing

namespace wattlab::session {

std::optional<Seconds> parse_utc_offset(std::string_view text) {
  std::string rest = to_lower(trim(text));
  if (rest == "z" || rest == "utc" || rest == "gmt") return Seconds(0);
  if (rest.starts_with("utc") || rest.starts_with("gmt")) rest.erase(0, 3);
  if (!rest.starts_with('+') && !rest.starts_with('-')) return std::nullopt;
  const bool is_west = rest[0] == '-';
  rest.erase(0, 1);
  if (rest.size() > 3 && rest[rest.size() - 3] == ':') rest.erase(rest.size() - 3, 1);
  const std::optional<unsigned> number = parse_integer<unsigned>(rest);
  if (!number || rest.size() > 4) return std::nullopt;
  const unsigned hours = rest.size() > 2 ? *number / 100 : *number;
  const unsigned minutes = rest.size() > 2 ? *number % 100 : 0;
  if (hours > 14 || minutes > 59) return std::nullopt;
  return Seconds((hours * 60 + minutes) * (is_west ? -60.0 : 60.0));
}

}  // namespace wattlab::session
