#include "core/session/import/timeline.h"

#include <algorithm>
#include <cmath>
#include <ctime>
#include <numeric>

#include "core/base/text.h"
#include "core/session/import/rows.h"

namespace wattlab::session::importing {
namespace {

using Kind = Stamp::Kind;
using Times = std::vector<Timestamp>;

constexpr Seconds hour(3600);
constexpr Seconds whole_day = 24 * hour;
constexpr std::string_view start_example = "--start 'YYYY-MM-DD HH:MM:SS'";

/// Turns what a clock on the wall showed into a time.
class WallClock {
 public:
  explicit WallClock(std::optional<Seconds> offset) : fixed_(offset) {}

  /// `shown` counts from 1970 on that clock. Empty for a time that summer time skips. Of an hour
  /// that comes twice it is the first, unless that lies well before the time of the last call.
  std::optional<Timestamp> time_of(Seconds shown) {
    if (fixed_) return Timestamp(shown - *fixed_);
    // Zones change on a quarter of an hour.
    const double quarter = std::floor(shown / (hour / 4));
    if (std::exchange(quarter_, quarter) != quarter) find_offsets(shown);
    if (offsets_.empty()) return std::nullopt;
    Timestamp time(shown - offsets_.front());
    if (last_ && time < *last_ - hour / 4) time = Timestamp(shown - offsets_.back());
    return last_ = time;
  }

  bool is_in_repeated_hour() const { return offsets_.size() > 1; }

  static std::string zone_at(Timestamp time) {
    const std::tm local = local_time(time.time_since_epoch());
    const long minutes = std::abs(local.tm_gmtoff) / 60;
    return fmt::format("UTC{}{:02}:{:02}", local.tm_gmtoff < 0 ? '-' : '+', minutes / 60,
                       minutes % 60);
  }

 private:
  static std::tm local_time(Seconds time) {
    const auto seconds = static_cast<std::time_t>(std::floor(time.count()));
    std::tm local{};
    ::localtime_r(&seconds, &local);
    return local;
  }

  void find_offsets(Seconds shown) {
    const auto offset_at = [](Seconds time) { return Seconds(local_time(time).tm_gmtoff); };
    offsets_.clear();
    for (const Seconds offset : {offset_at(shown - whole_day), offset_at(shown + whole_day)}) {
      const bool is_new = offsets_.empty() || offsets_.back() != offset;
      if (is_new && offset_at(shown - offset) == offset) offsets_.push_back(offset);
    }
  }

  std::optional<Seconds> fixed_;
  std::optional<double> quarter_;
  std::vector<Seconds> offsets_;
  std::optional<Timestamp> last_;
};

class Resolver {
 public:
  Resolver(const Source& log, const std::vector<RowMark>& rows, const ImportOptions& options,
           std::optional<Stamp> start, Diagnostics& remarks)
      : log_(log), rows_(rows), options_(options), start_(start), remarks_(remarks) {}

  Result<Times> resolve() {
    const bool has_stamps = rows_.front().stamp.has_value();
    if (!has_stamps && !options_.interval) {
      return fail(place_of(rows_.front()),
                  "the log has no times; give the time between samples with --interval MS (dmon's "
                  "default is 1000), and that of the first with {}",
                  start_example);
    }
    Times times = has_stamps ? TRY(from_stamps()) : Times(rows_.size());
    if (!has_stamps && !start_) {
      warn(fmt::format("the log has no times, so they count from 0; {} sets the first",
                       start_example));
    }
    const Timestamp earliest = std::ranges::min(times);
    const bool moves = start_ && (start_->has_time || !has_stamps);
    const Timestamp first = moves ? TRY(time_of_start()) : earliest;
    if (options_.interval && has_stamps && !moves) {
      remarks_.push_back(
          {{log_.path},
           Severity::note,
           fmt::format("times are counted in steps of --interval from {}; if that is cut short, "
                       "--start sets it",
                       cited(rows_[std::ranges::min_element(times) - times.begin()].cell))});
    }
    if (options_.interval && has_stamps && !has_dates_alone()) {
      TRY(count_between_stamps(times));
      for (Timestamp& time : times) time = first + (time - earliest);
    } else if (options_.interval) {
      std::vector<double> counts(max_log_devices);
      for (std::size_t row = 0; row < rows_.size(); ++row) {
        times[row] = first + *options_.interval * counts[rows_[row].device]++;
      }
    } else if (moves) {
      for (Timestamp& time : times) time = first + (time - earliest);
    }
    return times;
  }

 private:
  Location place_of(const RowMark& row) const { return locate(log_, row.cell); }
  void warn(std::string message) {
    remarks_.push_back({{log_.path}, Severity::warning, std::move(message)});
  }
  bool start_has_time() const { return start_ && start_->has_time; }

  bool has_dates_alone() const {
    return std::ranges::all_of(rows_, [](const RowMark& row) {
      return row.stamp->kind == Kind::dated && !row.stamp->has_time;
    });
  }

  /// Each device's rows in order of time. In a log with the newest first, ties are reversed too.
  std::vector<std::size_t> in_order(const Times& times) const {
    const std::ptrdiff_t direction = times.front() > times.back() ? -1 : 1;
    std::vector<std::size_t> order(times.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](std::size_t row) {
      return std::tuple(rows_[row].device, times[row],
                        direction * static_cast<std::ptrdiff_t>(row));
    });
    return order;
  }

  /// The interval supplies only the digits that the stamps lack: their order and pauses stand.
  Status count_between_stamps(Times& times) const {
    constexpr Seconds minute(60);
    const bool in_minutes = std::ranges::all_of(
        rows_, [&](const RowMark& row) { return std::fmod(row.stamp->time / minute, 1) == 0; });
    const Seconds interval = *options_.interval;
    const Seconds slack = (in_minutes ? minute : Seconds(1)) + 10 * interval;
    std::optional<std::size_t> device;
    Timestamp stretch_start;
    Timestamp last_stamp;
    double count = 0;
    for (const std::size_t row : in_order(times)) {
      const Timestamp stamp = times[row];
      if (device != rows_[row].device || stamp - last_stamp > slack) {
        device = rows_[row].device;
        stretch_start = stamp;
        count = 0;
      }
      last_stamp = stamp;
      const Seconds counted = interval * count++;
      const Seconds stamped = stamp - stretch_start;
      if (std::chrono::abs(counted - stamped) > slack + stamped / 10) {
        return fail(place_of(rows_[row]),
                    "--interval counts {} up to this row, but the log's times give {}; correct it, "
                    "give --cards N if GPUs take turns, or replace the times with --start as well",
                    wattlab::to_string(counted), wattlab::to_string(stamped));
      }
      times[row] = stretch_start + counted;
    }
    return {};
  }

  Result<Times> from_stamps() {
    const Kind kind = rows_.front().stamp->kind;
    for (const RowMark& row : rows_) {
      if (row.stamp && row.stamp->kind == kind) continue;
      return fail(place_of(row),
                  "this row's time is not written like the first row's; --start and --interval "
                  "replace the log's times");
    }
    if (start_ && !start_->has_time && kind != Kind::time_of_day) {
      return fail("--start needs a time of day for this log, as in {}", start_example);
    }
    if (kind == Kind::dated) return from_dates(TRY(date_order()));
    if (kind == Kind::time_of_day) return from_times_of_day();
    if (kind == Kind::within_hour && !start_) {
      warn(fmt::format(
          "times such as {} have lost their date and hour, as a spreadsheet saves them, and are "
          "put in 1970; {} sets the first",
          cited(rows_.front().cell), start_example));
    }
    return unwrapped(kind == Kind::within_hour ? std::optional(hour) : std::nullopt);
  }

  /// A clock that falls back by more than half its `period` has started anew.
  Times unwrapped(std::optional<Seconds> period) const {
    Times times;
    times.reserve(rows_.size());
    Seconds passed{};
    for (const RowMark& row : rows_) {
      const Timestamp time(row.stamp->time + passed);
      if (period && !times.empty() && times.back() - time > *period / 2) passed += *period;
      times.emplace_back(row.stamp->time + passed);
    }
    return times;
  }

  Result<Times> from_times_of_day() {
    Times times = unwrapped(whole_day);
    if (!start_) {
      warn(
          "the log has times of day but no date, so it is put in 1970; --start YYYY-MM-DD sets "
          "one");
    }
    // The second day, since in half the world the first begins before the count of time does.
    const Seconds date = start_ ? Seconds(*start_->day(DateOrder::year_first)) : whole_day;
    return on_wall_clock([&](std::size_t row) { return date + times[row].time_since_epoch(); });
  }

  Result<Times> from_dates(DateOrder order) {
    if (!start_ && std::ranges::none_of(rows_, [](auto& row) { return row.stamp->has_time; })) {
      warn(fmt::format("the log has dates but no time of day, so it starts at midnight; {} sets it",
                       start_example));
    }
    return on_wall_clock([&](std::size_t row) {
      const Stamp& stamp = *rows_[row].stamp;
      return *stamp.day(order) + stamp.time;
    });
  }

  template <typename Shown>
  Result<Times> on_wall_clock(const Shown& shown) {
    WallClock clock(options_.utc_offset);
    Times times;
    times.reserve(rows_.size());
    bool is_local = false;
    bool is_in_doubt = true;
    for (std::size_t row = 0; row < rows_.size(); ++row) {
      if (const auto minutes = rows_[row].stamp->utc_offset_minutes) {
        times.emplace_back(shown(row) - std::chrono::minutes(*minutes));
        continue;
      }
      const std::optional<Timestamp> time = clock.time_of(shown(row));
      if (!time) {
        return fail(place_of(rows_[row]),
                    "summer time skips {} in this time zone; give the log's with --timezone",
                    cited(rows_[row].cell));
      }
      times.push_back(*time);
      is_local = !options_.utc_offset;
      is_in_doubt = is_in_doubt && clock.is_in_repeated_hour();
    }
    if (!is_local || start_has_time()) return times;
    remarks_.push_back(
        {{log_.path},
         is_in_doubt ? Severity::warning : Severity::note,
         fmt::format("the log names no time zone{}; it is read as starting in {}, "
                     "and --timezone sets another",
                     is_in_doubt
                         ? " and starts in the hour that repeats when daylight saving time ends"
                         : "",
                     WallClock::zone_at(times.front()))});
    return times;
  }

  /// The one order in which every date exists, or any if they all give the same dates.
  Result<DateOrder> date_order() const {
    std::vector orders{DateOrder::day_first, DateOrder::month_first, DateOrder::year_first};
    if (options_.date_order) orders = {*options_.date_order};
    for (const RowMark& row : rows_) {
      std::erase_if(orders, [&](DateOrder order) { return !row.stamp->day(order); });
      if (!orders.empty()) continue;
      return fail(place_of(row), "there is no such date as {}{}", cited(row.cell),
                  options_.date_order ? " in the order of --date-order" : "");
    }
    for (const RowMark& row : rows_) {
      if (row.stamp->order) continue;
      const auto agrees = [&](DateOrder order) {
        return row.stamp->day(order) == row.stamp->day(orders.front());
      };
      if (std::ranges::all_of(orders, agrees)) continue;
      return fail(place_of(row),
                  "the day and the month cannot be told apart in {}; give --date-order dmy, mdy or "
                  "ymd",
                  cited(row.cell));
    }
    return orders.front();
  }

  Result<Timestamp> time_of_start() const {
    if (start_->kind == Kind::instant) return Timestamp(start_->time);
    std::optional<Seconds> offset = options_.utc_offset;
    if (start_->utc_offset_minutes) offset = std::chrono::minutes(*start_->utc_offset_minutes);
    const auto time = WallClock(offset).time_of(*start_->day(DateOrder::year_first) + start_->time);
    if (!time) return fail("summer time skips the time of --start in this time zone");
    return *time;
  }

  const Source& log_;
  const std::vector<RowMark>& rows_;
  const ImportOptions& options_;
  std::optional<Stamp> start_;
  Diagnostics& remarks_;
};

}  // namespace

Result<std::optional<Stamp>> read_start(const ImportOptions& options) {
  if (options.start.empty()) return std::nullopt;
  std::optional<Stamp> start = parse_stamp(options.start);
  if (start && start->kind == Kind::dated && start->order && start->day(*start->order))
    return start;
  if (const std::optional<double> seconds = parse_double(options.start)) {
    start = stamp_from_number(*seconds, LogFormat::wattlab_csv);
    if (start) return start;
  }
  return fail("{} is not a date, a date and time, or seconds since 1970; write it as in {}",
              cited(options.start), start_example);
}

Result<std::vector<Timestamp>> resolve_times(const Source& log, const std::vector<RowMark>& rows,
                                             const ImportOptions& options, Diagnostics& remarks) {
  return Resolver(log, rows, options, TRY(read_start(options)), remarks).resolve();
}

}  // namespace wattlab::session::importing
