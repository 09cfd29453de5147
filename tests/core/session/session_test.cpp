#include <sqlite3.h>
#include <unistd.h>

#include <csignal>
#include <nlohmann/json.hpp>
#include <thread>

#include "core/experiment/experiment.h"
#include "core/record/run_text.h"
#include "core/record/verdict.h"
#include "core/session/comparison.h"
#include "core/session/recorder.h"
#include "core/session/store.h"
#include "tests/core/session/every_kind.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::session;
using namespace wattlab::testing;
using telemetry::Metric;

namespace {

constexpr int timeout_ms = 60'000;
/// A busy machine may hold up one recording, so a bound on time needs only one of these to meet it.
constexpr int attempts = 5;

using Connection = std::unique_ptr<sqlite3, decltype(&sqlite3_close)>;

Connection run_sql(const fs::path& path, const std::string& sql) {
  sqlite3* opened = nullptr;
  sqlite3_open(path.c_str(), &opened);
  if (sqlite3_exec(opened, sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) {
    QTest::qFail(sqlite3_errmsg(opened), __FILE__, __LINE__);
  }
  return {opened, sqlite3_close};
}

std::string bytes_of(const fs::path& path) { return read_file(path, 1 << 26).value(); }

std::ptrdiff_t files_in(const Scratch& folder) {
  return std::distance(fs::directory_iterator(folder.path()), {});
}

std::size_t samples_in(const fs::path& path) {
  const Result<Session> read = load(path);
  return read && !read->devices.empty() ? read->devices[0].times.size() : 0;
}

Seconds age_of_last_sample(const Session& session, Timestamp now) {
  return now - session.devices.at(0).times.back();
}

telemetry::Tick tick_at(double seconds, bool follows_gap = false) {
  telemetry::Tick tick{.time = moment(seconds), .follows_gap = follows_gap};
  tick.devices = {{.info = {.id = "cuda:0"}, .time = tick.time}};
  tick.devices[0].sample.set(Metric::power, seconds);
  return tick;
}

/// `prelude` is a shell's command, to set a limit.
Child start_recording(const fs::path& path, const std::string& prelude = ":") {
  return Child::spawn({"env", "WATTLAB_NVML_LIBRARY=" + stand_in("nvml").string(),
                       "STAND_IN_NVML=busy,steady", "sh", "-c",
                       prelude + "; exec \"$@\" >/dev/null", "sh", program_folder() / "wattlab",
                       "monitor", "--interval", "10", "--record", path})
      .value();
}

void verify_devices(const Session& read) {
  QCOMPARE(read.devices.size(), 2U);
  const std::vector<DeviceLog> wanted = made_up_devices();
  for (const std::size_t i : {0, 1}) {
    QVERIFY(read.devices[i].info == wanted[i].info);
    QVERIFY(read.devices[i].times == wanted[i].times);
    QVERIFY(read.devices[i].gaps == wanted[i].gaps);
    QVERIFY(read.devices[i].absences == wanted[i].absences);
    QCOMPARE(read.devices[i].columns.size(), wanted[i].columns.size());
    for (const auto& [metric, values] : wanted[i].columns) {
      QVERIFY(std::ranges::equal(
          read.devices[i].columns.at(metric), values,
          [](double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); }));
    }
  }
}

void verify_runs(const Session& read) {
  QCOMPARE(read.runs.size(), 2U);
  const auto& [number, name, time, job, run, findings] = read.runs[0];
  QVERIFY(number == 1 && name == "scale" && time == TimeRange(moment(1), moment(2.5)));
  QVERIFY(job.text == made_up_job().text && job.options.threads == 3 && job.device == "cuda:0");
  QVERIFY(job.measure && job.measure->energy_window == Seconds(1));
  QCOMPARE(job.experiment.source, "/kernels/scale.ptx");
  QCOMPARE(job.experiment.arguments.at(0).content->text, "/kernels/data/x.npy");
  QCOMPARE(format_experiment(job.experiment, "/"),
           format_experiment(made_up_job().experiment, "/"));
  QVERIFY(run.params == made_up_job().experiment.params);
  QCOMPARE(assess(run).verdict, "matches");
  QCOMPARE(run.fact("registers").value(), 12);
  const lab::Measurement& measured = run.measurement.value();
  QCOMPARE(measured.time.median.count(), 2e-3);
  QCOMPARE(measured.time.relative_error().value(), 0.005);
  QCOMPARE(measured.time.spread().value(), 0.02);
  QVERIFY(measured.time.batch == 8 && measured.time.distribution.size() == 3);
  QCOMPARE(measured.energy.value().per_launch.value, 0.5);
  QCOMPARE(measured.energy->above_idle.value().idle_power.value, 100);
  QVERIFY(measured.energy->method == lab::EnergyMethod::integrated_power);
  QVERIFY(measured.conditions.cold_cache && measured.work.operations == 2e9);
  QVERIFY(measured.caveats.at(0).kind == lab::CaveatKind::shared_device);

  const StoredRun& wrong = read.runs[1];
  QVERIFY(wrong.number == 4 && wrong.name == "<script>");
  QVERIFY(wrong.run.status == lab::RunStatus::mismatch && wrong.run.tests.at(0).name == "doubles");
  QCOMPARE(describe_check(wrong.run.outputs.at(0)),
           describe_check(every_kind().runs[1].run.outputs[0]));
  QVERIFY(std::isinf(wrong.run.outputs[0].comparison->largest_error));
  QCOMPARE(to_string(wrong.run.report.diagnostics.at(0)), "scale.ptx:3:5: warning: unused");
}

void verify_the_rest(const Session& read) {
  QVERIFY(read.origin.host == "bench" && read.origin.description == "wattlab run scale.toml");
  const lab::Sweep& sweep = read.sweeps.at(0).sweep;
  QVERIFY(sweep.is_complete() && sweep.device.id == "cuda:0" && read.sweeps[0].job.text);
  QCOMPARE(label_of(sweep.points.at(lab::rank(sweep.points).energy.best().value()), sweep.axes),
           "block=64");
  QVERIFY(!sweep.points[2].measurement && assess(sweep.points[2]).complaint == "a bad address");
  lab::KernelComparison pair = read.comparisons.at(0).comparison;
  const lab::ComparedKernel& b = pair.kernels.at(1);
  QVERIFY(b.name == "new" && pair.rounds == 16 && !b.energy_ratio);
  QVERIFY(b.time_ratio.value().high == 0.51 && b.time == Seconds(1e-3));
  pair.set_baseline(1);
  QVERIFY(!b.time_ratio && pair.kernels[0].time_ratio.value().value == 2);
  const StoredProgram& program = read.programs.at(0);
  QVERIFY(program.command.size() == 3 && program.exit.code == 3);
  QCOMPARE(program.usage.devices.at(0).use.value().peak_power.value, 260);
  QCOMPARE(read.roofs.at(0).ridge(), 15);
  QVERIFY(read.notes.at(0).time == moment(2.75) && read.notes[0].text.ends_with("100%\n=1+1"));
}

void verify_every_kind(const Result<Session>& read) {
  VERIFY_OK(read);
  verify_devices(*read);
  verify_runs(*read);
  verify_the_rest(*read);
}

/// What version 2 added: a language, element types and phases.
Session with_new_words() {
  Session session = every_kind();
  StoredRun run = session.runs.front();
  run.number = session.runs.back().number + 1;
  run.job.experiment.language = lab::Language::triton;
  run.run.outputs = {{.name = "y", .type = ElementType::e4m3, .shape = {4}}};
  session.runs.push_back(std::move(run));
  const lab::PhaseEnergy energy{"cuda:0", {{Joules(8), Joules(7), Joules(9)}}};
  session.programs[0].usage.phases = {{{"step", 1, Seconds(0.25), Seconds(0.25), {energy}}},
                                      {{0, Seconds(0), Seconds(0.25), 1}}};
  return session;
}

}  // namespace

class SessionTest : public QObject {
  Q_OBJECT

 private slots:
  void init() { scratch_.emplace(); }

  void a_saved_session_comes_back() {
    const fs::path odd = scratch_->path("é ?#%20.wattlab");
    VERIFY_OK(save(odd, every_kind()));
    verify_every_kind(load(odd));
    QCOMPARE(files_in(*scratch_), 1);
  }

  /// These files are never written again. A new version of the format adds one.
  void the_file_of_each_version_opens() {
    for (int version = 1; version <= format_version; ++version) {
      const fs::path file =
          project_file(fmt::format("tests/core/session/version_{}.wattlab", version));
      if (version == format_version && !fs::exists(file)) {
        VERIFY_OK(save(file, with_new_words()));
        QFAIL("this version had no file; it has been made, to be committed");
      }
      Result<Session> loaded = load(file);
      VERIFY_OK(loaded);
      if (version >= 2) {
        QCOMPARE(loaded->runs.back().job.experiment.language, lab::Language::triton);
        QCOMPARE(loaded->runs.back().run.outputs.at(0).type, ElementType::e4m3);
        QCOMPARE(loaded->programs.at(0).usage.phases.totals.at(0).devices.at(0).energy->high.value,
                 9.0);
        QCOMPARE(loaded->programs[0].usage.phases.spans.at(0).end.count(), 0.25);
        loaded->runs.pop_back();
      }
      verify_every_kind(loaded);
    }
  }

  void what_a_later_release_adds_is_passed_over() {
    VERIFY_OK(save(path(), every_kind()));
    run_sql(path(),
            "ALTER TABLE samples ADD COLUMN voltage_v REAL DEFAULT 1;"
            "CREATE TABLE pictures (png);"
            "INSERT INTO events (kind, details) VALUES ('picture', 'anything');"
            "UPDATE events SET details = json_set(details, '$.colour', 'red') WHERE kind = 'run'");
    verify_every_kind(load(path()));
  }

  void a_bad_file_is_refused_and_left_alone_data() {
    QTest::addColumn<QString>("sql");
    QTest::addColumn<int>("kept_bytes");
    QTest::addColumn<QString>("message");
    const auto row = [](const char* name, const QString& sql, const char* message, int kept = -1) {
      QTest::newRow(name) << sql << kept << message;
    };
    const QString set = "UPDATE events SET details = json_set(details, '$.%1', %2)";
    row("newer", "PRAGMA user_version = 3", "format version 3, and this Wattlab reads up to 2");
    row("foreign", "PRAGMA application_id = 7", "another program's SQLite database");
    row("empty", "", "the file is empty", 0);
    row("no database", "", "no SQLite database", 6);
    row("half a header", "", "cut short", 40);
    row("half", "", "cut short", 20'000);
    row("no table", "DROP TABLE samples", "damaged");
    row("endless view",
        "DROP TABLE info; CREATE VIEW info AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL "
        "SELECT i + 1 FROM n) SELECT i AS key, i AS value FROM n",
        "damaged");
    row("computed", "ALTER TABLE samples ADD COLUMN x AS (time + 1)", "computed column");
    row("no device", "DELETE FROM devices WHERE id = 2", "has no device");
    row("backwards", "UPDATE samples SET time = 5 WHERE id = 9", "sample 9 goes back in time");
    row("far", "UPDATE samples SET time = 1e300 WHERE id = 9", "out of range");
    row("no JSON", "UPDATE events SET details = '[' WHERE id = 2", "in event 2");
    row("type", set.arg("measurement.time.median_s", "'fast'"), "wrong type");
    row("huge", set.arg("measurement.time.median_s", "1e300"), "out of range");
    row("shape", set.arg("outputs[0].shape[0]", "0"), "shape is impossible");
    row("stray point", set.arg("points[0].run.params.block", "7"), "outside its sweep");
    row("twins", "UPDATE events SET number = 1", "same number");
  }

  void a_bad_file_is_refused_and_left_alone() {
    QFETCH(const QString, sql);
    QFETCH(const int, kept_bytes);
    QFETCH(const QString, message);
    VERIFY_OK(save(path(), every_kind()));
    run_sql(path(), sql.toStdString());
    if (kept_bytes >= 0) fs::resize_file(path(), kept_bytes);
    const std::string before = bytes_of(path());
    VERIFY_FAILS(load(path()), message.toStdString());
    VERIFY_FAILS(load(path()), path().string());
    QVERIFY(bytes_of(path()) == before);
  }

  void scrambled_bytes_are_read_or_refused() {
    VERIFY_OK(save(path(), every_kind()));
    const std::string whole = bytes_of(path());
    int refused = 0;
    for (std::size_t place = 16; place < whole.size(); place += 197) {
      std::string bytes = whole;
      bytes[place] = static_cast<char>(bytes[place] ^ 0x55);
      std::FILE* file = std::fopen(path().c_str(), "wb");
      QVERIFY(file != nullptr);
      std::fwrite(bytes.data(), 1, bytes.size(), file);
      std::fclose(file);
      const Result<Session> read = load(path());
      if (read) Timeline().extend(*read);
      refused += read ? 0 : 1;
    }
    QVERIFY(refused > 0);
  }

  void a_save_that_fails_keeps_the_old_file() {
    VERIFY_OK(save(path(), every_kind()));
    std::stop_source stop;
    stop.request_stop();
    VERIFY_FAILS(save(path(), {.devices = made_up_devices()}, stop.get_token()), "cancelled");
    verify_every_kind(load(path()));
    QCOMPARE(files_in(*scratch_), 1);
    VERIFY_FAILS(save(path() / "x.wattlab", {}), "cannot write the session");
    VERIFY_FAILS(save(scratch_->path(), {}), "not a regular file");
  }

  void a_recording_is_followed_while_it_is_written() {
    Recorder recorder(path(), [] {
      Session start;
      for (const double time : {0, 1}) append(start.devices, tick_at(time));
      return start;
    });
    for (const double time : {1, 2}) recorder.add(tick_at(time));
    VERIFY_OK(recorder.wait_until_open());
    QTRY_COMPARE_WITH_TIMEOUT(samples_in(path()), 3U, timeout_ms);
    Bookmark bookmark;
    const Session first = load_more(path(), {}, bookmark).value();
    VERIFY_FAILS(save(path(), {}), "still being recorded");

    // Someone who keeps a transaction open holds up no commit.
    Connection reader = run_sql(path(), "BEGIN; SELECT * FROM samples");
    recorder.add(tick_at(9, true));
    recorder.add(made_up_stored_run(1));
    recorder.rename_run(1, "best");
    QTRY_COMPARE_WITH_TIMEOUT(samples_in(path()), 4U, timeout_ms);
    reader.reset();
    VERIFY_OK(recorder.finish());
    QCOMPARE(files_in(*scratch_), 1);

    const Session second = load_more(path(), first, bookmark).value();
    QVERIFY(second.devices.at(0).columns.at(Metric::power) == std::vector<double>({0, 1, 2, 9}));
    QVERIFY(second.devices[0].gaps == std::vector<std::size_t>{3});
    QCOMPARE(second.runs.at(0).name, "best");
    VERIFY_OK(save(path(), every_kind()));
    verify_every_kind(load_more(path(), second, bookmark));
  }

  void processes_are_recorded_charted_and_selected() {
    Recorder recorder(path(), [] { return Session(); });
    for (int step = 0; step <= 20; ++step) {
      telemetry::Tick tick = tick_at(step * 0.25);
      tick.devices[0].sample.processes = {{7, "it's", 1ULL << 40, Percent(step)}, {8}};
      recorder.add(tick);
    }
    VERIFY_OK(recorder.finish());
    const Session read = load(path()).value();
    const auto& spans = read.devices.at(0).processes;
    QCOMPARE(spans.size(), 12U);
    QVERIFY(spans[2].time == TimeRange(moment(0), moment(1)));
    QVERIFY(spans[2].use == telemetry::ProcessUse(7, "it's", 1ULL << 40, Percent(4)));
    QVERIFY(spans[3].use == telemetry::ProcessUse(8));
    QVERIFY(device_logs(*Timeline(read).history()).at(0).processes.at(2).use == spans[2].use);
    const Session part = select(read, {TimeRange{moment(1.5), moment(2.5)}}).value();
    QCOMPARE(part.devices[0].processes.size(), 4U);
    QVERIFY(part.devices[0].processes[0].time == TimeRange(moment(1.5), moment(2)));
    run_sql(path(), "UPDATE processes SET end_time = 0 WHERE id = 5");
    VERIFY_FAILS(load(path()), "process row 5 goes back in time");
  }

  void a_recorder_that_cannot_start_says_so_once() {
    int complaints = 0;
    Recorder recorder(scratch_->path("no/such.wattlab"), every_kind,
                      [&](const Failure&) { ++complaints; });
    VERIFY_FAILS(recorder.wait_until_open(), "No such file");
    recorder.add(tick_at(1));
    VERIFY_FAILS(recorder.finish(), "cannot write the session");
    QCOMPARE(complaints, 1);
  }

  void kill_9_loses_at_most_a_second() {
    Seconds lost = Seconds::max();
    for (int attempt = 0; attempt < attempts && lost > Seconds(1); ++attempt) {
      init();
      Child recording = start_recording(path());
      QTRY_VERIFY_WITH_TIMEOUT(samples_in(path()) > 100, timeout_ms);
      const std::size_t seen = samples_in(path());
      std::this_thread::sleep_for(std::chrono::milliseconds(300));
      const Timestamp killed = std::chrono::system_clock::now();
      QCOMPARE(recording.stop().signal, SIGKILL);
      const Result<Session> read = load(path());
      VERIFY_OK(read);
      QVERIFY(read->devices[0].times.size() >= seen);
      QCOMPARE(files_in(*scratch_), 1);
      lost = age_of_last_sample(*read, killed);
    }
    QVERIFY(lost <= Seconds(1));
  }

  void what_a_crash_leaves_can_be_copied_and_read_anywhere() {
    Recorder recorder(path(), [] { return Session(); });
    recorder.add(tick_at(1));
    QTRY_COMPARE_WITH_TIMEOUT(samples_in(path()), 1U, timeout_ms);
    Connection reader = run_sql(path(), "BEGIN; SELECT * FROM samples");
    // Polling may have held up the first checkpoint. Once the third commit is there, the second
    // checkpoint is over, and it has copied all that the reader lets it.
    for (const unsigned count : {2U, 3U}) {
      recorder.add(tick_at(count));
      QTRY_COMPARE_WITH_TIMEOUT(samples_in(path()), count, timeout_ms);
    }
    const Scratch alone;
    const Scratch with_log;
    // By another process, since closing the file here would drop this one's locks.
    VERIFY_OK(capture({"cp", path(), alone.path()}, Seconds(60)));
    VERIFY_OK(capture({"cp", path(), path().string() + "-wal", with_log.path()}, Seconds(60)));
    reader.reset();
    for (const auto& [folder, samples] : {std::pair(&alone, 1U), std::pair(&with_log, 3U)}) {
      fs::permissions(folder->path(), fs::perms::owner_write, fs::perm_options::remove);
      const std::size_t found = samples_in(folder->path("a.wattlab"));
      fs::permissions(folder->path(), fs::perms::owner_write, fs::perm_options::add);
      QCOMPARE(found, samples);
    }
  }

  void a_full_disk_loses_at_most_a_second() {
    Seconds lost = Seconds::max();
    for (int attempt = 0; attempt < attempts && lost > Seconds(1); ++attempt) {
      init();
      Child recording = start_recording(path(), "ulimit -f 140");
      std::string errors;
      while (errors.find("recording stopped") == std::string::npos) {
        QVERIFY2(recording.errors.read_some(errors), errors.c_str());
      }
      const Timestamp filled = std::chrono::system_clock::now();
      ::kill(recording.id(), SIGINT);
      while (recording.errors.read_some(errors)) {
      }
      QCOMPARE(recording.wait().code, 2);
      QVERIFY2(errors.find("the disk is full") != std::string::npos, errors.c_str());
      QCOMPARE(errors.find("recording stopped"), errors.rfind("recording stopped"));
      const Result<Session> read = load(path());
      VERIFY_OK(read);
      QCOMPARE(files_in(*scratch_), 1);
      lost = age_of_last_sample(*read, filled);
    }
    QVERIFY(lost <= Seconds(1));
  }

  void nothing_is_overwritten_without_force() {
    scratch_->write("a.wattlab", "precious");
    Command command{"monitor", "--interval", "10", "--count", "2", "--record", path()};
    const Captured refused = testing::wattlab(command);
    QVERIFY(refused.exit.code == 2 && refused.output.empty());
    VERIFY_CONTAINS(refused.errors, "--force");
    QCOMPARE(bytes_of(path()), "precious");
    command.emplace_back("--force");
    QCOMPARE(testing::wattlab(command).exit.code, 0);
    QVERIFY(samples_in(path()) > 0);
  }

  void charts_show_the_session_and_give_it_back() {
    const Session all = every_kind();
    const Timeline timeline(all);
    const telemetry::History& history = *timeline.history();
    const TimeRange whole = extent(all).value();
    QCOMPARE(history.bands(whole).size(), 6U);
    const double joules = 0.9 * 100 + 0.1 * 175 + 8 * 250;
    QVERIFY(std::abs(summarize(all.devices[0], Metric::power)->integral - joules) < 0.01);
    QVERIFY(std::abs(history.summarize("0000:01:00.0", Metric::power, whole)->integral - joules) <
            0.01);
    verify_devices({.devices = device_logs(history)});
  }

  void a_week_shows_whole_as_it_grows() {
    Session week;
    Timeline timeline;
    for (int minute = 0; minute < 7 * 24 * 60; ++minute) {
      append(week.devices, tick_at(minute * 60.0, minute == 5001));
      if (minute % 2500 == 0) timeline.extend(week);
    }
    timeline.extend(week);
    QVERIFY(timeline.history()->extent() == extent(week));
    const DeviceLog back = device_logs(*timeline.history()).at(0);
    QVERIFY(back.times.size() == week.devices[0].times.size() && back.gaps == week.devices[0].gaps);
  }

  void a_part_is_selected() {
    const Session late = select(every_kind(), {TimeRange{moment(6.95), moment(20)}}).value();
    QVERIFY(late.runs.empty() && late.notes.empty() && late.comparisons.size() == 1);
    QVERIFY(late.devices[0].times.size() == 22 && late.devices[0].gaps.at(0) == 11);
    const Session one = select(every_kind(), {.runs = {4}}).value();
    QVERIFY(one.runs.size() == 1 && extent(one) == TimeRange(moment(2.9), moment(4.6)));
    VERIFY_FAILS(select(every_kind(), {.runs = {2}}), "there is no run 2");
    VERIFY_FAILS(select(every_kind(), {TimeRange{moment(30), moment(40)}}), "nothing was recorded");
  }

  void runs_are_paired_by_name_and_parameters() {
    Session a{.runs = {made_up_stored_run(9), made_up_stored_run(2, 5), made_up_stored_run(1, 7)}};
    a.runs[2].run.measurement.reset();
    Session b{.runs = {made_up_stored_run(2.02), made_up_stored_run(1)}};
    b.runs[1].run.params["n"] = 1;
    const std::vector<Pair> pairs = compare(a, b).pairs;
    QCOMPARE(pairs.size(), 2U);
    QCOMPARE(pairs[0].time.value().value, 1.01);
    QVERIFY(!is_clear(*pairs[0].time) && !is_slower_by(pairs[0].time, Percent(0)) &&
            !pairs[1].is_matched());

    a = b = {.sweeps = every_kind().sweeps};
    lab::Run& point = b.sweeps[0].sweep.points[1];
    point = measured_point(point.params, Seconds(2e-3), 0.01);
    const std::vector<Pair> points = compare(a, b).pairs;
    QVERIFY(!is_slower_by(points.at(0).time, Percent(5)) &&
            is_slower_by(points.at(1).time, Percent(99)));
    QVERIFY(points.at(2).went_wrong());
  }

  void compare_judges_two_sessions() {
    const std::string other = scratch_->path("b.wattlab");
    VERIFY_OK(save(path(), {.devices = made_up_devices(), .runs = {made_up_stored_run(2)}}));
    VERIFY_OK(save(other, {.runs = {made_up_stored_run(2.2)}}));
    const Captured text = testing::wattlab({"compare", path(), other, "--fail-above", "11"});
    QCOMPARE(text.exit.code, 0);
    VERIFY_CONTAINS(text.output, "B takes 10% more time");
    VERIFY_CONTAINS(text.output, "250 W peak");
    const Captured slow =
        testing::wattlab({"compare", path(), other, "--fail-above", "9", "--json"});
    QCOMPARE(slow.exit.code, 1);
    const auto json = nlohmann::json::parse(slow.output);
    QVERIFY(json["above_limit"] == true &&
            json["runs"][0]["time_ratio"]["finding"] == "b_is_higher");
    QVERIFY(json["devices"][1]["a"]["energy_j"].is_null() && json["devices"][0]["b"].is_null());

    VERIFY_OK(save(other, {}));
    QCOMPARE(testing::wattlab({"compare", path(), other, "--fail-above", "9"}).exit.code, 2);
    VERIFY_CONTAINS(testing::wattlab({"compare", path(), "k.toml"}).errors, "another session");
  }

 private:
  fs::path path() const { return scratch_->path("a.wattlab"); }

  std::optional<Scratch> scratch_;
};

QTEST_GUILESS_MAIN(SessionTest)
#include "session_test.moc"
