#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/base/leftovers.h"
#include "core/base/text.h"
#include "core/session/file/database.h"
#include "core/session/file/details.h"
#include "core/session/store.h"

namespace wattlab::session {
namespace {

using Access = Database::Access;

constexpr std::size_t max_devices = 4096;
/// Over all runs, since many may name one source.
constexpr std::size_t max_text_bytes = std::size_t{2} << 30;
/// Seconds from 1970, about 285 years.
constexpr double max_time = 9e9;
constexpr double max_reading = 1e30;
constexpr double no_value = std::numeric_limits<double>::quiet_NaN();

template <typename... Args>
Failed damaged(fmt::format_string<Args...> format, Args&&... args) {
  return fail("the session is damaged: {}", fmt::format(format, std::forward<Args>(args)...));
}

Status check_version(std::int64_t version) {
  if (version < 1) return damaged("it has no format version");
  if (version <= format_version) return {};
  return fail(
      "this session has format version {}, and this Wattlab reads up to {}; "
      "open it with a newer Wattlab",
      version, format_version);
}

/// Before SQLite reads the file, so that what is refused is left exactly as it is.
Result<Header> check_header(const fs::path& path, bool has_log) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (error) return fail("cannot read the file: {}", error.message());
  if (!fs::is_regular_file(status)) return fail("this is not a regular file, as a session is");
  const Result<Database> file = Database::open(path, Access::frozen);
  if (!file) return fail("cannot read the file: {}", file.error().message());
  const std::optional<Header> header = read_header(*file);
  const std::uintmax_t size = fs::file_size(path, error);
  if (size == 0) return fail("this is not a Wattlab session: the file is empty");
  if (!header) return fail("this is not a Wattlab session: it is no SQLite database");
  if (header->application != application_id && size >= 100) {
    return fail("this is not a Wattlab session: it is another program's SQLite database");
  }
  if (!has_log && (size < header->bytes || size < 100)) {
    return damaged("the file is cut short, at {}", counted(size, "byte"));
  }
  TRY(check_version(header->version));
  return *header;
}

/// Starts a transaction, so that all that is read belongs to one moment.
Result<Database> begin_reading(const fs::path& path, Access access) {
  Database database = TRY(Database::open(path, access));
  TRY(database.execute("PRAGMA query_only = ON; PRAGMA cell_size_check = ON; BEGIN"));
  TRY(check_version(TRY(database.integer("PRAGMA user_version"))));
  return database;
}

Result<Database> open_session(const fs::path& path) {
  std::error_code ignored;
  const bool has_log = fs::exists(log_path(path), ignored);
  if (has_log) remove_leftovers(log_path(path).parent_path());
  const Header header = TRY(check_header(path, has_log));
  // A reader that cannot write the file would make a log, and could not remove it.
  if (header.uses_log && !has_log && ::access(path.c_str(), W_OK) != 0) {
    return begin_reading(path, Access::frozen);
  }
  Result<Database> shared = begin_reading(path, Access::shared);
  if (shared || !header.uses_log) return shared;
  // Sharing a log needs a third file, for which a read-only folder or a full disk has no room.
  return begin_reading(path, has_log ? Access::detached : Access::frozen);
}

/// A generated column would be computed as it is read.
Status check_tables(const Database& database) {
  constexpr int hidden = 6;
  for (const char* table : {"info", "devices", "samples", "processes", "sources", "events"}) {
    Statement column = TRY(database.prepare(fmt::format("PRAGMA table_xinfo({})", table)));
    while (TRY(column.step())) {
      if (column.integer(hidden) != 0) return damaged("its table {} has a computed column", table);
    }
  }
  return {};
}

Result<Timestamp> time_in(const Statement& row, int column) {
  const double seconds = row.real(column);
  if (!(std::abs(seconds) <= max_time)) return damaged("a time is missing or out of range");
  return Timestamp(Seconds(seconds));
}

class Reader {
 public:
  explicit Reader(const Database& database) : database_(database) {}

  Result<Session> read(Session earlier, Bookmark& bookmark) {
    TRY(check_tables(database_));
    Bookmark reached{TRY(read_origin())};
    if (reached.identity == bookmark.identity) {
      reached = bookmark;
    } else {
      earlier = {};
    }
    TRY(read_devices(earlier.devices));
    TRY(read_samples(reached.last_sample));
    TRY(read_processes(reached.last_process));
    TRY(read_sources());
    TRY(read_events());
    for (auto& [id, log] : devices_) session_.devices.push_back(std::move(log));
    std::ranges::sort(session_.devices, telemetry::listed_before, &DeviceLog::info);
    std::ranges::sort(session_.runs, {}, &StoredRun::number);
    if (std::ranges::adjacent_find(session_.runs, {}, &StoredRun::number) != session_.runs.end()) {
      return damaged("two runs have the same number");
    }
    bookmark = std::move(reached);
    return std::move(session_);
  }

 private:
  /// Gives the file's identity.
  Result<std::string> read_origin() {
    std::map<std::string, std::string> info;
    Statement row = TRY(database_.prepare("SELECT key, value FROM info"));
    while (TRY(row.step())) info[std::string(row.text(0))] = row.text(1);
    session_.origin = {info["wattlab_version"], info["host"], info["system"], info["description"]};
    return info["identity"];
  }

  /// Takes over the samples of `earlier`.
  Status read_devices(std::vector<DeviceLog>& earlier) {
    std::map<std::string, DeviceLog> earlier_by_key;
    for (DeviceLog& log : earlier) earlier_by_key.try_emplace(log.info.key(), std::move(log));
    Statement row = TRY(database_.prepare("SELECT id, details FROM devices"));
    while (TRY(row.step())) {
      if (devices_.size() == max_devices) {
        return fail("the session has more devices than the limit of {}", max_devices);
      }
      DeviceLog described;
      if (const Status read = read_details(row.text(1), described); !read) {
        return damaged("in device {}, {}", row.integer(0), read.error().message());
      }
      DeviceLog& log = devices_[row.integer(0)];
      log = std::exchange(earlier_by_key[described.info.key()], {});
      log.info = std::move(described.info);
      log.absences = std::move(described.absences);
    }
    return {};
  }

  /// Those that have a column in the file.
  Result<std::vector<telemetry::Metric>> known_metrics() const {
    const Statement all = TRY(database_.prepare("SELECT * FROM samples"));
    std::vector<telemetry::Metric> known;
    for (int column = 0; column < all.column_count(); ++column) {
      if (const auto metric = telemetry::find_metric(all.column_name(column))) {
        known.push_back(*metric);
      }
    }
    return known;
  }

  Status read_samples(std::int64_t& last_id) {
    const std::vector<telemetry::Metric> metrics = TRY(known_metrics());
    std::string names;
    for (const auto metric : metrics) names += fmt::format(", {}", telemetry::describe(metric).key);
    Statement row = TRY(database_.prepare(
        fmt::format("SELECT id, device, time, follows_gap{} FROM samples WHERE id > {} ORDER BY id",
                    names, last_id)));
    constexpr int first_reading = 4;
    std::map<std::int64_t, std::vector<std::vector<double>*>> columns_of;
    while (TRY(row.step())) {
      last_id = row.integer(0);
      const auto device = devices_.find(row.integer(1));
      if (device == devices_.end()) return damaged("sample {} has no device", last_id);
      DeviceLog& log = device->second;
      const Timestamp time = TRY(time_in(row, 2));
      if (!log.times.empty() && time < log.times.back()) {
        return damaged("sample {} goes back in time", last_id);
      }
      std::vector<std::vector<double>*>& columns = columns_of[device->first];
      columns.resize(metrics.size());
      for (std::size_t i = 0; i < metrics.size(); ++i) {
        const double value = row.real(first_reading + static_cast<int>(i));
        const bool is_there = std::abs(value) <= max_reading;
        if (is_there && columns[i] == nullptr) {
          columns[i] = &log.columns[metrics[i]];
          columns[i]->resize(log.times.size(), no_value);
        }
        if (columns[i] != nullptr) columns[i]->push_back(is_there ? value : no_value);
      }
      if (row.integer(3) != 0) log.gaps.push_back(log.times.size());
      log.times.push_back(time);
    }
    for (auto& [id, log] : devices_) {
      for (auto& [metric, values] : log.columns) values.resize(log.times.size(), no_value);
    }
    return {};
  }

  /// Wattlab 0.1 wrote no such table.
  Status read_processes(std::int64_t& last_id) {
    if (!TRY(TRY(database_.prepare("PRAGMA table_xinfo(processes)")).step())) return {};
    Statement row = TRY(database_.prepare(
        fmt::format("SELECT id, device, begin_time, end_time, pid, name, util_pct, mem_bytes "
                    "FROM processes WHERE id > {} ORDER BY id",
                    last_id)));
    while (TRY(row.step())) {
      last_id = row.integer(0);
      const auto device = devices_.find(row.integer(1));
      if (device == devices_.end()) return damaged("process row {} has no device", last_id);
      std::vector<telemetry::ProcessSpan>& spans = device->second.processes;
      const TimeRange time{TRY(time_in(row, 2)), TRY(time_in(row, 3))};
      if (time.end < time.begin || (!spans.empty() && time.end < spans.back().time.end)) {
        return damaged("process row {} goes back in time", last_id);
      }
      telemetry::ProcessUse use{static_cast<int>(row.integer(4)), std::string(row.text(5))};
      if (const double share = row.real(6); is_possible(telemetry::Metric::utilization, share))
        use.share = Percent(share);
      if (const double bytes = row.real(7); is_possible(telemetry::Metric::memory_used, bytes))
        use.memory_bytes = std::llround(bytes);
      spans.push_back({time, std::move(use)});
    }
    return {};
  }

  Status read_sources() {
    Statement row = TRY(database_.prepare("SELECT id, text FROM sources"));
    while (TRY(row.step())) sources_[row.integer(0)] = row.text(1);
    return {};
  }

  Status read_events() {
    Statement row = TRY(database_.prepare(
        "SELECT id, kind, number, name, begin_time, end_time, details FROM events ORDER BY id"));
    while (TRY(row.step())) {
      if (const Status read = read_event(row); !read) {
        return damaged("in event {}, {}", row.integer(0), read.error().message());
      }
      if (text_bytes_ > max_text_bytes) {
        return fail("the runs' sources are larger than the limit of {}",
                    format_bytes(max_text_bytes));
      }
    }
    return {};
  }

  /// A kind that this release does not know is passed over.
  Status read_event(const Statement& row) {
    const std::string_view kind = row.text(1);
    const std::string name(row.text(3));
    const std::string_view details = row.text(6);
    if (kind == "roofs") return read_details(details, session_.roofs.emplace_back());
    constexpr std::array timed{"run", "sweep", "comparison", "program", "note"};
    if (std::ranges::count(timed, kind) == 0) return {};

    const Result<Timestamp> begin = time_in(row, 4);
    const Result<Timestamp> end = time_in(row, 5);
    if (!begin || !end) return fail("a time is missing or out of range");
    const TimeRange time{*begin, std::max(*begin, *end)};
    const FindText find = [this](std::int64_t id) { return find_text(id); };
    if (kind == "run") {
      const auto number = static_cast<int>(row.integer(2));
      return read_details(details, session_.runs.emplace_back(StoredRun{number, name, time}), find);
    }
    if (kind == "sweep") {
      return read_details(details, session_.sweeps.emplace_back(StoredSweep{name, time}), find);
    }
    if (kind == "comparison") {
      return read_details(details, session_.comparisons.emplace_back(StoredComparison{time}), find);
    }
    if (kind == "program") {
      return read_details(details, session_.programs.emplace_back(StoredProgram{{}, time}));
    }
    session_.notes.push_back({time.begin, name});
    return {};
  }

  std::optional<std::string> find_text(std::int64_t id) {
    const auto found = sources_.find(id);
    if (found == sources_.end()) return std::nullopt;
    text_bytes_ += found->second.size();
    return found->second;
  }

  const Database& database_;
  Session session_;
  std::map<std::int64_t, DeviceLog> devices_;
  std::map<std::int64_t, std::string> sources_;
  std::size_t text_bytes_ = 0;
};

}  // namespace

bool is_session_path(const fs::path& path) {
  return to_lower(path.extension().string()) == file_extension;
}

Stamp stamp_of(const fs::path& path) {
  const auto stamp = [](const fs::path& file) {
    std::error_code ignored;
    return std::pair(fs::last_write_time(file, ignored), fs::file_size(file, ignored));
  };
  return {stamp(path), stamp(log_path(path))};
}

Result<Session> load(const fs::path& path) {
  Bookmark start;
  return load_more(path, {}, start);
}

Result<Session> load_more(const fs::path& path, Session earlier, Bookmark& bookmark) {
  const Database database = TRY(at(Location{path}, open_session(path)));
  return at(Location{path}, Reader(database).read(std::move(earlier), bookmark));
}

}  // namespace wattlab::session
