#include <sys/stat.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "core/base/text.h"
#include "core/experiment/experiment.h"
#include "core/lab/remote/pool.h"
#include "core/lab/remote/remote.h"
#include "core/tensor/npy.h"
#include "tests/core/lab/remote/stand_in_agent.h"
#include "tests/support/kernels.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::lab;
using namespace wattlab::testing;
using Json = nlohmann::json;
using telemetry::Metric;

namespace {

constexpr int long_wait_ms = 120'000;

/// A machine behind like_ssh.sh, and an experiment to run on it.
struct Bench {
  Bench() { fs::create_directory(home); }

  std::string via() const {
    return join_words({project_file("tests/core/lab/remote/like_ssh.sh"), home});
  }
  std::string experiment(const std::string& body, const std::string& more = {}) const {
    scratch.write("é k/k.ptx", ptx_kernel(body));
    return scratch.write("é k/k.toml", ptx_experiment + more);
  }
  Captured run(Command words) const {
    words.insert(words.begin() + 1, {"--via", via()});
    return testing::wattlab(words);
  }
  int agent() const {
    return parse_integer<int>(trim(read_file(home / "pid", 99).value())).value();
  }
  std::vector<fs::path> agent_folders() const {
    std::vector<fs::path> folders;
    for (const auto& entry : fs::directory_iterator(home)) {
      if (entry.path().filename().string().starts_with("wattlab-")) folders.push_back(entry);
    }
    return folders;
  }
  /// The prefix of a cluster of stand-ins.
  std::string cluster(std::string_view nodes) const {
    scratch.write("cluster/nodes", nodes);
    return join_words({QCoreApplication::applicationFilePath().toStdString(), "--agent",
                       scratch.path("cluster")});
  }
  Captured sweep(std::string_view nodes, const char* jobs) const {
    return testing::wattlab(
        {"sweep", experiment("// ${n}", "[params]\nn = 1\n[sweep]\nn = [1, 2, 3, 4, 5, 6]\n"),
         "--via", cluster(nodes), "--jobs", jobs, "--json", "--state", scratch.path("state")});
  }

  Scratch scratch;
  fs::path home = scratch.path("far away");
};

/// Keeps the ticks of a watch.
class Ticks {
 public:
  Watch watch() {
    return {.interval = [] { return Seconds(0.02); },
            .timeout = Seconds(60),
            .timestamp = [](Instant now) { return telemetry::Timestamp(now.time_since_epoch()); },
            .on_survey =
                [this](Survey survey) {
                  const std::scoped_lock lock(mutex_);
                  all_.push_back(std::move(survey.tick));
                }};
  }
  std::vector<telemetry::Tick> all() {
    const std::scoped_lock lock(mutex_);
    return all_;
  }
  /// A letter for each stretch: R with readings, and G without.
  std::string stretches() {
    std::string letters;
    for (const telemetry::Tick& tick : all()) {
      const bool is_gap = tick.devices.at(0).sample.state == telemetry::DeviceState::unresponsive;
      if (!letters.ends_with(is_gap ? 'G' : 'R')) letters += is_gap ? 'G' : 'R';
    }
    return letters;
  }

 private:
  std::mutex mutex_;
  std::vector<telemetry::Tick> all_;
};

std::vector<double> seconds_of_points(const Captured& sweep) {
  std::vector<double> seconds;
  const Json json = Json::parse(sweep.output);
  for (const Json& point : json.at("points")) {
    seconds.push_back(point["time_ms"].is_null() ? 0
                                                 : point["time_ms"]["median"].get<double>() / 1e3);
  }
  return seconds;
}

ino_t inode_of(const fs::path& file) {
  struct stat status{};
  return ::stat(file.c_str(), &status) == 0 ? status.st_ino : 0;
}

}  // namespace

class LinksTest : public QObject {
  Q_OBJECT

 private slots:
  void init() {
    qputenv("WATTLAB_LINK_TIMEOUT", "60");
    qputenv("XDG_CACHE_HOME", cache_.path().c_str());
    qputenv("WATTLAB_REMOTE_PROGRAM", (program_folder() / "wattlab").c_str());
  }

  void a_run_prints_saves_and_leaves_nothing() {
    const Bench bench;
    const Captured ran = bench.run({"run", bench.experiment(stores_index), "--device", "cpu",
                                    "--json", "--save", bench.scratch.path("out")});
    QVERIFY2(ran.exit.succeeded(), ran.errors.c_str());
    const Json json = Json::parse(ran.output);
    QVERIFY(json["device"] == "cpu" && json["host"].is_string() && json["time_ms"]["median"] > 0);
    QCOMPARE(values_of(read_npy(bench.scratch.path("out/y.npy")).value()),
             (std::vector<double>{0, 1, 2, 3}));
    QVERIFY(bench.agent_folders().empty() && ::kill(bench.agent(), 0) != 0);

    const Captured model =
        bench.run({"run", project_file("resources/examples/mil/transformer.toml"), "--once"});
    QVERIFY2(model.exit.succeeded(), model.errors.c_str());
  }

  void failures_keep_their_codes_and_places() {
    const Bench bench;
    const auto run = [&](const std::string& body) {
      return bench.run({"run", bench.experiment(body), "--device", "cpu", "--timeout", "0.5"});
    };
    const Captured wrong = run("mov.u32 %nine, 9;");
    QCOMPARE(wrong.exit.code, 2);
    QVERIFY2(wrong.errors.starts_with(
                 fmt::format("{}:{}:", bench.scratch.path("é k/k.ptx").string(), ptx_body_line)),
             wrong.errors.c_str());
    const Captured endless = run(loops_forever);
    QCOMPARE(endless.exit.code, 3);
    VERIFY_CONTAINS(endless.errors, "did not finish within 500 ms");
  }

  void energy_is_measured_there() {
    const std::string via = join_words({"env", "STAND_IN_NVML=steady",
                                        "WATTLAB_CUDA_LIBRARY=" + stand_in("cuda").string(),
                                        "WATTLAB_NVML_LIBRARY=" + stand_in("nvml").string()});
    const Captured ran = testing::wattlab({"run", project_file("resources/examples/ptx/saxpy.toml"),
                                           "--via", via, "--set", "n=64", "--json"});
    const Json json = Json::parse(ran.output);
    QVERIFY2(json["device"] == "cuda:0" && json["energy_mj"]["sensor"] == "NVML",
             ran.output.c_str());
  }

  void a_command_is_measured_there() {
    const Bench bench;
    const Captured ran =
        bench.run({"exec", "--json", "--", "sh", "-c", "pwd; printf '%s' \"$0\"; exit 7", "a  $b"});
    QCOMPARE(ran.exit.code, 7);
    VERIFY_CONTAINS(ran.output, "far away\na  $b");
    QVERIFY(Json::parse(ran.errors)["wall_s"] > 0);
    QCOMPARE(bench.run({"exec", "--", "no-such-program"}).exit.code, 127);
  }

  void files_are_sent_again_only_if_they_changed() {
    const Bench bench;
    const fs::path input = bench.scratch.path("é k/in4.npy");
    Job job{
        .experiment =
            load_experiment(bench.experiment("", "file = 'in${n}.npy'\n[params]\nn = 4\n")).value(),
        .text = ptx_kernel(stores_index),
        .device = "cpu",
        .measure = std::nullopt,
        .keep_outputs = true};
    job.experiment.arguments[0].shape.reset();
    job.experiment.arguments[0].expect.reset();
    const auto remote = Remote::connect(make_route(bench.via()).value(), {}).value();
    const fs::path copy = remote->peer().folder + input.string();
    const auto last_after = [&](std::optional<double> written) {
      constexpr std::int64_t size = 700'000;
      Tensor tensor = Tensor::zeros(ElementType::u32, {size}).value();
      tensor.set(size - 1, written.value_or(0));
      if (written && !write_npy(input, tensor)) return -1.0;
      const lab::Run run = remote->run(job, {}, {});
      return run.outputs.empty() ? -1 : to_double(run.outputs[0].data->at(size - 1));
    };
    QCOMPARE(last_after(5), 5);
    const ino_t first = inode_of(copy);
    QCOMPARE(last_after(std::nullopt), 5);
    QVERIFY(first != 0 && inode_of(copy) == first);
    QCOMPARE(last_after(6), 6);

    fs::remove(input);
    const std::string complaint = remote->run(job, {}, {}).report.diagnostics.at(0).message;
    QVERIFY2(complaint.starts_with("argument y: " + input.string()), complaint.c_str());
  }

  void a_stopped_job_frees_the_device() {
    const Bench bench;
    Job job{.experiment = load_experiment(bench.experiment(loops_forever)).value(),
            .device = "far/cpu"};
    job.experiment.timeout = 1e6;
    Lab lab;
    lab.set_host("far", Remote::connect(make_route(bench.via()).value(), {}).value());
    std::stop_source stop;
    const auto stop_when_running = [&](Progress progress) {
      if (progress.stage == Stage::launching) stop.request_stop();
    };
    QCOMPARE(lab.run(job, {stop_when_running}, stop.get_token()).status, RunStatus::cancelled);
    job.text = ptx_kernel(stores_index);
    const lab::Run next = lab.run(job);
    QVERIFY(next.status == RunStatus::ok && next.device == "far/cpu");
    lab.set_host("far", nullptr);
    QCOMPARE(lab.run(job).status, RunStatus::unavailable);
    QVERIFY(bench.agent_folders().empty());
  }

  void a_signal_leaves_nothing_behind_data() {
    QTest::addColumn<int>("signal");
    QTest::newRow("Ctrl-C") << SIGINT;
    QTest::newRow("kill -9") << SIGKILL;
  }

  void a_signal_leaves_nothing_behind() {
    QFETCH(int, signal);
    const Bench bench;
    const fs::path experiment = bench.experiment(loops_forever, "file = 'in.npy'\n");
    VERIFY_OK(write_npy(experiment.parent_path() / "in.npy",
                        tensor_of(ElementType::u32, {4}, {0, 0, 0, 0})));
    Child child = Child::spawn({program_folder() / "wattlab", "run", experiment, "--device", "cpu",
                                "--timeout", "1000", "--via", bench.via()})
                      .value();
    const auto has_uploads = [](const fs::path& folder) { return fs::exists(folder / "files"); };
    QTRY_VERIFY_WITH_TIMEOUT(std::ranges::any_of(bench.agent_folders(), has_uploads), long_wait_ms);
    ::kill(child.id(), signal);
    QCOMPARE(child.wait().signal, signal);
    QTRY_VERIFY_WITH_TIMEOUT(bench.agent_folders().empty(), long_wait_ms);
  }

  void a_link_that_drops_leaves_a_gap_data() {
    QTest::addColumn<int>("signal");
    QTest::addColumn<QString>("reason");
    QTest::newRow("closed") << SIGTERM << "closed it";
    QTest::newRow("silent") << SIGSTOP << "silent";
  }

  void a_link_that_drops_leaves_a_gap() {
    QFETCH(int, signal);
    QFETCH(QString, reason);
    const Bench bench;
    Route route = make_route(bench.via()).value();
    if (signal == SIGSTOP) route.timeout = Seconds(2);
    Ticks ticks;
    const auto remote = Remote::connect(route, {}).value();
    VERIFY_OK(remote->sample(ticks.watch(), {}));
    QTRY_COMPARE_WITH_TIMEOUT(ticks.stretches(), "R", long_wait_ms);
    const int agent = bench.agent();
    ::kill(agent, signal);
    QTRY_VERIFY_WITH_TIMEOUT(ticks.stretches().starts_with("RG"), long_wait_ms);
    if (signal == SIGSTOP) ::kill(agent, SIGCONT);
    QTRY_VERIFY_WITH_TIMEOUT(ticks.stretches().starts_with("RGR"), long_wait_ms);

    const std::vector<telemetry::Tick> all = ticks.all();
    QVERIFY(std::ranges::is_sorted(all, {}, &telemetry::Tick::time));
    const auto gap = std::ranges::find_if(all, [](const telemetry::Tick& tick) {
      return tick.devices[0].sample.state == telemetry::DeviceState::unresponsive;
    });
    QVERIFY(gap->follows_gap && !gap->devices[0].sample.reading[Metric::utilization]);
    VERIFY_CONTAINS(gap->notices.at(0).text(), reason.toStdString());
  }

  void a_skewed_clock_is_aligned() {
    const Bench bench;
    Ticks ticks;
    const auto link = Link::open(make_route(bench.cluster("a H100 1 skewed")).value(), {}).value();
    VERIFY_OK(link->devices({}));
    const Seconds before = Clock::now().time_since_epoch();
    VERIFY_OK(link->sample(ticks.watch(), {}));
    const Seconds after = Clock::now().time_since_epoch();
    // It has the time at which it was read, and not the time at which it came, a second later.
    const Seconds time = ticks.all().at(0).devices.at(0).time.time_since_epoch();
    QVERIFY(time > before && time < after - Seconds(0.3));
  }

  void a_missing_program_is_explained_and_the_command_copies_it() {
    qunsetenv("WATTLAB_REMOTE_PROGRAM");
    const Bench bench;
    const std::string via = join_words({"env", "HOME=" + bench.home.string()});
    const fs::path old = bench.scratch.write(
        "far away/.local/bin/wattlab", "#!/bin/sh\n[ $1 = --version ] && echo wattlab 0.0.9\n");
    const auto failure_with = [&](const std::string& program) {
      return Link::open(make_route(via, program).value(), {}).error();
    };
    VERIFY_CONTAINS(failure_with("~/absent").message(), "has no program ~/absent");
    fs::permissions(old, fs::perms::owner_all);
    const Remedy remedy = split_remedy(failure_with("~/.local/bin/wattlab"));
    VERIFY_CONTAINS(remedy.explanation, "says \"wattlab 0.0.9\"");
    QVERIFY(capture({"sh", "-c", remedy.command}, Seconds(300))->exit.succeeded());

    // The copy is alone there, so it has no cpu device.
    const Captured ran =
        testing::wattlab({"run", bench.experiment(stores_index), "--device", "cpu", "--via", via});
    QCOMPARE(ran.exit.code, 4);
    VERIFY_CONTAINS(ran.errors, "has only the wattlab command");
  }

  void a_prefix_that_fails_is_explained_data() {
    QTest::addColumn<QString>("prefix");
    QTest::addColumn<QString>("message");
    QTest::newRow("no such program") << "no-such-host" << "ssh no-such-host";
    QTest::newRow("refused") << "sh -c 'echo Connection refused >&2; exit 255'" << "code 255";
    QTest::newRow("runs nothing") << "true" << "must run the command";
    QTest::newRow("endless noise") << "yes" << "that is not Wattlab's";
    QTest::newRow("would prompt") << "sh -c 'read x </dev/tty'" << "/dev/tty";
  }

  void a_prefix_that_fails_is_explained() {
    QFETCH(QString, prefix);
    QFETCH(QString, message);
    VERIFY_FAILS(Link::open(make_route(prefix.toStdString()).value(), {}), message.toStdString());
  }

  void an_agent_is_not_believed() {
    const Bench bench;
    bench.scratch.write("cluster/secret", "the password");
    const Command words{"run",      bench.experiment(stores_index, "[params]\nn = 1\n"),
                        "--object", bench.scratch.path("out/deep"),
                        "--via",    bench.cluster("a H100 1 liar\nb H100 2 babbling")};
    const Captured lied = testing::wattlab(words);
    const std::string all = lied.output + lied.errors;
    VERIFY_CONTAINS(lied.output + lied.errors, "look here");
    QVERIFY2(all.find_first_of("\x1b\x07\x9b") == all.npos && all.find("password") == all.npos,
             all.c_str());
    QVERIFY(!fs::exists(bench.scratch.path("out")));

    const Captured babbled = testing::wattlab(words);
    QCOMPARE(babbled.exit.code, 4);
    VERIFY_CONTAINS(babbled.errors, "not Wattlab's protocol");
  }

  void a_sweep_has_one_point_on_each_like_device() {
    const Captured swept =
        Bench().sweep("a H100 1 patient\na H100 1 honest\nb T4 2 honest\nc H100 3 patient", "4");
    QVERIFY2(swept.exit.succeeded(), swept.errors.c_str());
    QCOMPARE(seconds_of_points(swept), (std::vector<double>{1, 2, 3, 4, 5, 6}));
    QCOMPARE(Json::parse(swept.output)["host"], "a, c");
  }

  void a_sweep_spreads_over_the_gpus_of_one_machine() {
    QCOMPARE(seconds_of_points(Bench().sweep("a H100 1 twin", "3")),
             (std::vector<double>{1, 2, 3, 4, 5, 6}));
  }

  void gpus_that_a_scheduler_shows_as_the_first_get_distinct_ids() {
    const Bench bench;
    const Route route = make_route(bench.cluster("a H100 1 patient\na H100 2 patient")).value();
    Job job{.device = "cuda"};
    job.experiment.source = bench.scratch.write("k.ptx", ptx_kernel(stores_index));
    job.experiment.params["n"] = std::int64_t{1};
    Ticks ticks;
    const auto pool = Pool::open(route, 2, job, {}, {}).value();
    VERIFY_OK(pool->sample(ticks.watch()));
    // Neither job ends before both GPUs have one.
    auto other = std::async(std::launch::async, [&] { return pool->run(job).status; });
    QCOMPARE(pool->run(job).status, RunStatus::ok);
    QCOMPARE(other.get(), RunStatus::ok);
    std::set<std::string> ids;
    for (const telemetry::Tick& tick : ticks.all()) ids.insert(tick.devices.at(0).info.id);
    QCOMPARE(ids, (std::set<std::string>{"a/cuda:0", "a/cuda:1"}));
  }

  void a_lost_point_is_tried_again() {
    qputenv("WATTLAB_LINK_TIMEOUT", "1");
    const Captured swept = Bench().sweep("a H100 1 fragile\nb H100 2 honest", "1");
    QCOMPARE(seconds_of_points(swept), (std::vector<double>{1, 2, 3, 4, 5, 6}));
    VERIFY_CONTAINS(swept.errors, "lost and tried again");

    const Captured cursed = Bench().sweep("a H100 1 fragile", "1");
    QCOMPARE(seconds_of_points(cursed), (std::vector<double>{1, 0, 3, 4, 5, 6}));
    VERIFY_CONTAINS(cursed.output, "lost 3 times");
  }

  void a_sweep_that_lost_every_link_resumes() {
    qputenv("WATTLAB_LINK_TIMEOUT", "1");
    const Bench bench;
    QCOMPARE(bench.sweep("a H100 1 fragile\nb T4 2 honest", "1").exit.code, 4);
    const Captured resumed = bench.sweep("a H100 1 honest", "2");
    QCOMPARE(seconds_of_points(resumed), (std::vector<double>{1, 2, 3, 4, 5, 6}));
    QCOMPARE(Json::parse(resumed.output)["resumed"], 1);
  }

 private:
  Scratch cache_;
};

int main(int argc, char** argv) {
  if (argc > 2 && argv[1] == std::string_view("--agent")) return play_agent(argv[2]);
  const QCoreApplication application(argc, argv);
  LinksTest test;
  return QTest::qExec(&test, argc, argv);
}

#include "links_test.moc"
