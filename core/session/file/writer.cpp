#include "core/session/file/writer.h"

#include <algorithm>
#include <random>
#include <thread>

#include "core/session/file/details.h"
#include "core/session/store.h"

namespace wattlab::session {
namespace {

constexpr double null = std::numeric_limits<double>::quiet_NaN();

std::string schema() {
  return fmt::format(
      "PRAGMA application_id = {}; PRAGMA user_version = {};"
      "CREATE TABLE info (key TEXT, value TEXT);"
      "CREATE TABLE devices (id INTEGER PRIMARY KEY, name TEXT, details TEXT);"
      "CREATE TABLE samples (id INTEGER PRIMARY KEY, device INTEGER, time REAL,"
      " follows_gap INTEGER);"
      "CREATE TABLE processes (id INTEGER PRIMARY KEY, device INTEGER, begin_time REAL,"
      " end_time REAL, pid INTEGER, name TEXT, util_pct REAL, mem_bytes INTEGER);"
      "CREATE TABLE sources (id INTEGER PRIMARY KEY, text TEXT);"
      "CREATE TABLE events (id INTEGER PRIMARY KEY, kind TEXT, number INTEGER, name TEXT,"
      " begin_time REAL, end_time REAL, details TEXT);",
      application_id, format_version);
}

std::string insertion_of(const DeviceLog& log, std::int64_t device, std::size_t rows) {
  std::string sql = "INSERT INTO samples (device, time, follows_gap";
  std::string marks;
  for (const auto& [metric, values] : log.columns) {
    sql += fmt::format(", {}", telemetry::describe(metric).key);
    marks += ", ?";
  }
  for (std::size_t row = 0; row < rows; ++row) {
    sql += fmt::format("{} ({}, ?, ?{})", row == 0 ? ") VALUES" : ",", device, marks);
  }
  return sql;
}

double seconds_of(Timestamp time) { return time.time_since_epoch().count(); }

Status insert_origin(const Database& database, const Origin& origin) {
  Statement row = TRY(database.prepare("INSERT INTO info VALUES (?, ?)"));
  std::random_device random;
  TRY(row.run("identity", fmt::format("{:08x}{:08x}", random(), random())));
  TRY(row.run("wattlab_version", origin.wattlab_version));
  TRY(row.run("host", origin.host));
  TRY(row.run("system", origin.system));
  return row.run("description", origin.description);
}

/// Takes the log into the file, which needs every other connection to be gone.
Status leave_log(const Database& database) {
  constexpr int tries = 100;
  database.set_timeout({});
  for (int attempt = 1;; ++attempt) {
    Status left = database.execute("PRAGMA journal_mode = DELETE");
    if (left || !database.was_busy() || attempt == tries) return left;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

/// SQLite would take an old file's log for the new file's.
Status retire(const fs::path& path) {
  std::error_code ignored;
  if (!fs::exists(log_path(path), ignored)) return {};
  if (const auto old = Database::open(path, Database::Access::shared)) {
    if (!leave_log(*old) && old->was_busy()) return fail("it is still being recorded or read");
  }
  for (const char* suffix : {"-wal", "-shm"}) fs::remove(path.native() + suffix, ignored);
  return {};
}

}  // namespace

Status Writer::create(const Session& session) {
  Draft draft = TRY(Draft::create(claim_));
  Status filled = fill(draft.path(), session);
  database_.reset();
  if (!filled) return filled;
  TRY(retire(claim_.target()));
  return std::move(draft).publish();
}

Status Writer::fill(const fs::path& draft, const Session& session) {
  database_ = TRY(Database::open(draft, Database::Access::alone));
  TRY(database_->execute("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN;" + schema()));
  TRY(insert_origin(*database_, session.origin));
  TRY(insert(session));
  return database_->execute("COMMIT");
}

Status Writer::start_appending() {
  database_ = TRY(Database::open(claim_.target(), Database::Access::shared));
  // With a checkpoint after each commit, the file is current even without its log.
  return database_->execute(
      "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 1;"
      "SELECT count(*) FROM info");
}

Status Writer::append(const Session& part, const std::map<int, std::string>& run_names) {
  TRY(database_->execute("BEGIN IMMEDIATE"));
  const auto remove = [&](std::string_view kind, TimeRange time) -> Status {
    return TRY(database_->prepare("DELETE FROM events WHERE kind = ? AND begin_time = ?"))
        .run(kind, seconds_of(time.begin));
  };
  for (const StoredSweep& sweep : part.sweeps) TRY(remove("sweep", sweep.time));
  for (const StoredProgram& program : part.programs) TRY(remove("program", program.time));
  TRY(insert(part));
  for (const auto& [number, name] : run_names) {
    TRY(TRY(database_->prepare("UPDATE events SET name = ? WHERE kind = 'run' AND number = ?"))
            .run(name, std::int64_t{number}));
  }
  // A full disk then stops a commit, never a checkpoint, which would leave the file half written.
  TRY(database_->reserve());
  return database_->execute("COMMIT");
}

Writer::~Writer() {
  if (!database_) return;
  // Neither failure loses anything: there may be no transaction, and a log that stays is read too.
  std::ignore = database_->execute("ROLLBACK");
  std::ignore = leave_log(*database_);
}

Status Writer::insert(const Session& part) {
  for (const DeviceLog& log : part.devices) TRY(insert_device(log));
  return insert_events(part);
}

Status Writer::insert_device(const DeviceLog& log) {
  Device& device = devices_[log.info.key()];
  if (device.id == 0) device.id = std::ssize(devices_);
  if (std::string details = details_of(log); details != device.details) {
    device.details = std::move(details);
    TRY(TRY(database_->prepare("REPLACE INTO devices VALUES (?, ?, ?)"))
            .run(device.id, log.info.id, device.details));
  }
  TRY(insert_samples(log, device));
  return insert_processes(log, device);
}

Status Writer::insert_processes(const DeviceLog& log, Device& device) {
  if (log.processes.empty()) return {};
  Statement row =
      TRY(database_->prepare("INSERT INTO processes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)"));
  const Timestamp written = device.last_listing.value_or(Timestamp::min());
  for (const auto& [time, use] : log.processes) {
    if (stop_.stop_requested()) return fail(FailureKind::cancelled, "it was cancelled");
    if (time.end <= written) continue;
    TRY(row.run(device.id, seconds_of(std::max(time.begin, written)), seconds_of(time.end),
                std::int64_t{use.pid}, use.name, use.share ? use.share->value : null,
                use.memory_bytes ? static_cast<double>(*use.memory_bytes) : null));
    device.last_listing = time.end;
  }
  return {};
}

Status Writer::insert_samples(const DeviceLog& log, Device& device) {
  for (const auto& [metric, values] : log.columns) {
    if (!metrics_.insert(metric).second) continue;
    TRY(database_->execute(
        fmt::format("ALTER TABLE samples ADD COLUMN {} REAL", telemetry::describe(metric).key)));
  }
  const auto fresh =
      device.last_time ? std::ranges::upper_bound(log.times, *device.last_time) : log.times.begin();
  if (fresh == log.times.end()) return {};
  device.last_time = log.times.back();
  // Starting a statement costs about as much as a row does.
  constexpr std::size_t batch = 32;
  const auto first = static_cast<std::size_t>(fresh - log.times.begin());
  const std::size_t rest = log.times.size() - (log.times.size() - first) % batch;
  TRY(insert_rows(log, device.id, first, rest, batch));
  return insert_rows(log, device.id, rest, log.times.size(), 1);
}

Status Writer::insert_rows(const DeviceLog& log, std::int64_t device, std::size_t first,
                           std::size_t end, std::size_t at_once) {
  if (first == end) return {};
  Statement insertion = TRY(database_->prepare(insertion_of(log, device, at_once)));
  for (std::size_t row = first; row < end;) {
    if (stop_.stop_requested()) return fail(FailureKind::cancelled, "it was cancelled");
    int index = 0;
    for (const std::size_t batch_end = row + at_once; row < batch_end; ++row) {
      insertion.bind(++index, seconds_of(log.times[row]));
      insertion.bind(++index, std::int64_t{std::ranges::binary_search(log.gaps, row) ? 1 : 0});
      for (const auto& [metric, values] : log.columns) insertion.bind(++index, values[row]);
    }
    TRY(insertion.run());
  }
  return {};
}

Status Writer::insert_events(const Session& part) {
  Statement event = TRY(database_->prepare("INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?)"));
  Statement source = TRY(database_->prepare("INSERT INTO sources VALUES (?, ?)"));
  Status sources_written;
  const StoreText store = [&](const std::string& text) {
    const auto [entry, is_new] = source_ids_.try_emplace(text, std::ssize(source_ids_) + 1);
    if (is_new && sources_written) sources_written = source.run(entry->second, text);
    return entry->second;
  };
  const auto add = [&](std::string_view kind, std::string_view name, TimeRange time,
                       const std::string& details, double number = null) -> Status {
    TRY(sources_written);
    return event.run(kind, number, name, seconds_of(time.begin), seconds_of(time.end), details);
  };
  for (const StoredRun& run : part.runs) {
    const std::int64_t number = run.number > 0 ? run.number : last_run_ + 1;
    last_run_ = std::max(last_run_, number);
    TRY(add("run", run.name, run.time, details_of(run, store), static_cast<double>(number)));
  }
  for (const StoredSweep& sweep : part.sweeps) {
    TRY(add("sweep", sweep.name, sweep.time, details_of(sweep, store)));
  }
  for (const StoredComparison& comparison : part.comparisons) {
    TRY(add("comparison", "", comparison.time, details_of(comparison, store)));
  }
  for (const StoredProgram& program : part.programs) {
    TRY(add("program", "", program.time, details_of(program)));
  }
  for (const lab::Roofline& roofs : part.roofs) {
    TRY(event.run("roofs", null, roofs.device, null, null, details_of(roofs)));
  }
  for (const Note& note : part.notes) TRY(add("note", note.text, {note.time, note.time}, "{}"));
  return {};
}

Status save(const fs::path& path, const Session& session, const std::stop_token& stop) {
  const Status saved = Claim::take(path).and_then(
      [&](Claim claim) { return Writer(std::move(claim), stop).create(session); });
  if (saved) return {};
  return failed(saved.error().kind, {path}, "cannot write the session: " + saved.error().message());
}

}  // namespace wattlab::session
