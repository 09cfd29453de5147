#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "core/base/source.h"
#include "core/base/text.h"
#include "core/lab/phases/listener.h"
#include "core/lab/phases/phase_text.h"
#include "tests/core/measure/simulation.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::lab;
using namespace wattlab::testing;

namespace {

Instant moment(double seconds) { return after(Instant(), Seconds(seconds)); }

const Phase& named(const Phases& phases, std::string_view name) {
  return phases.totals.at(std::ranges::find(phases.totals, name, &Phase::name) -
                          phases.totals.begin());
}

bool covers(const Phase& phase, double truth) {
  const std::optional<BoundedEnergy>& energy = phase.devices.at(0).energy;
  qInfo("%s: %s, truly %.1f J", phase.name.c_str(), energy_text(phase.devices[0]).c_str(), truth);
  return energy && energy->low.value <= truth && truth <= energy->high.value &&
         std::abs(energy->estimate.value - truth) <= energy->error().value;
}

/// A listener in a folder of the test's own, and a program that talks to it.
class Wire {
 public:
  Wire() {
    qputenv("WATTLAB_PHASES", path().c_str());
    listener = PhaseListener::open().value();
    sockaddr_un address{};
    address.sun_family = AF_UNIX;
    path().string().copy(address.sun_path, sizeof address.sun_path - 1);
    is_connected =
        ::connect(socket.number(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0;
  }

  fs::path path() const { return scratch.path("p/s"); }

  void send(std::string_view text) {
    for (; !text.empty(); text.remove_prefix(std::min<std::size_t>(text.size(), 4000))) {
      socket.write_all(text.substr(0, 4000));
      listener->take(ledger);
    }
  }

  Phases finish() {
    listener->hang_up(ledger, Clock::now());
    return ledger.phases(start, Clock::now());
  }

  /// As the protocol has it.
  std::int64_t at(int milliseconds) const {
    return std::chrono::nanoseconds(start.time_since_epoch()).count() + milliseconds * 1'000'000LL;
  }

  Scratch scratch;
  const Instant start = Clock::now() - std::chrono::seconds(1);
  std::unique_ptr<PhaseListener> listener;
  PhaseLedger ledger;
  Descriptor socket{::socket(AF_UNIX, SOCK_STREAM, 0)};
  bool is_connected = false;
};

}  // namespace

class PhasesTest : public QObject {
  Q_OBJECT

 private slots:
  void cleanup() {
    for (const char* name : {"WATTLAB_PHASES", "WATTLAB_NVML_LIBRARY", "STAND_IN_NVML"})
      qunsetenv(name);
  }

  void the_error_covers_the_truth_on_the_recorded_trace_data() {
    QTest::addColumn<bool>("counter");
    QTest::newRow("counter") << true;
    QTest::newRow("power") << false;
  }
  void the_error_covers_the_truth_on_the_recorded_trace() {
    SKIP_WITHOUT_CORPUS();
    QFETCH(bool, counter);
    PhaseLedger ledger;
    ledger.add_sensor({.device = {.id = "cuda:0"},
                       .has_energy = counter,
                       .has_power = true,
                       .update_period = Seconds(0.1),
                       .power_lag = Seconds(0.13)});
    const auto mark = [&](const char* name, double from, double to) {
      ledger.end(*ledger.begin(name, moment(from)), moment(to));
    };
    mark("triad", 2.0012, 8.011);
    mark("50 ms", 19.0107, 19.061);
    mark("bursts", 19.0107, 19.061);
    mark("bursts", 21.5645, 21.8714);
    // Steps of 20 ms in the steady load, and in the rest after it.
    for (int step = 0; step < 100; ++step) mark("busy step", 3 + step * 0.047, 3.02 + step * 0.047);
    for (int step = 0; step < 30; ++step)
      mark("idle step", 8.6 + step * 0.047, 8.62 + step * 0.047);
    // Each launch by itself, with 5 µs between them.
    for (int launch = 0; launch < 4000; ++launch)
      mark("launch", 4 + launch * 753e-6, 4 + (launch + 1) * 753e-6 - 5e-6);

    const Source csv = read_source(corpus("nvidia/sensor-trace.csv").value()).value();
    for (const std::string_view line : split(csv.text, '\n')) {
      const auto cells = split(line, ',');
      if (!parse_double(cells[0])) continue;
      const auto number = [&](int column) { return parse_double(cells.at(column)).value(); };
      const Instant time = moment(number(0));
      ledger.add(0, {time, time, counter ? std::optional(Joules(number(5) / 1e3)) : std::nullopt,
                     Watts(number(4) / 1e3)});
      ledger.settle(after(time, Seconds(-2)));
    }
    const Phases phases = ledger.phases(moment(0), moment(28));
    QVERIFY(covers(named(phases, "triad"), 7984 * 0.4785));
    QVERIFY(named(phases, "triad").devices[0].energy->error().value < 0.06 * 7984 * 0.4785);
    QVERIFY(!named(phases, "50 ms").devices[0].energy);
    VERIFY_CONTAINS(named(phases, "50 ms").devices[0].why_absent, "too short");
    QVERIFY(covers(named(phases, "bursts"), (0.0503 + 0.3069) * 637));
    QVERIFY(covers(named(phases, "busy step"), 2 * 637));
    QVERIFY(covers(named(phases, "idle step"), 0.6 * 121));
    QVERIFY(covers(named(phases, "launch"), 4000 * 748e-6 * 637));
    // A power reading says too little of when, so each gap widens the bounds of many readings.
    if (counter) QVERIFY(named(phases, "launch").devices[0].energy->error().value < 0.1 * 1900);
    QCOMPARE(named(phases, "launch").count, 4000U);
  }

  /// The worst case has a period that divides the sensor's, so that all updates look alike.
  void the_error_covers_the_truth_of_alternating_phases() {
    unsigned seed = 0;
    for (const bool has_counter : {true, false}) {
      for (const auto& [busy, idle] :
           {std::pair(0.01, 0.04), {0.001, 0.099}, {0.033, 0.02}, {1.3, 0.7}}) {
        SimulatedDevice device({.counter = has_counter}, ++seed);
        PhaseLedger ledger;
        ledger.add_sensor(device.info());
        const auto polling = device.repeat(Seconds(0.01), [&] {
          ledger.add(0, read_sensor(device, device));
          ledger.settle(after(device.now(), Seconds(-2)));
        });
        const auto work = [&](const char* name, double time, Watts power) {
          const PhaseLedger::Ticket ticket = *ledger.begin(name, device.now());
          device.work(Seconds(time), power);
          ledger.end(ticket, device.now());
        };
        device.wait(Seconds(0.5));
        const int rounds = static_cast<int>(30 / (busy + idle));
        for (int round = 0; round < rounds; ++round) {
          work("busy", busy, SimulatedDevice::busy_power);
          work("idle", idle, SimulatedDevice::idle_power);
        }
        device.wait(Seconds(0.5));
        const Phases phases = ledger.phases(moment(0), device.now());
        QVERIFY(covers(named(phases, "busy"), rounds * busy * 500));
        QVERIFY(covers(named(phases, "idle"), rounds * idle * 100));
        QVERIFY(std::abs(named(phases, "busy").wall_time.count() - rounds * busy) < 1e-4);
      }
    }
  }

  void a_name_that_overlaps_itself_counts_its_joules_once() {
    SimulatedDevice device;
    PhaseLedger ledger;
    ledger.add_sensor(device.info());
    const auto polling =
        device.repeat(Seconds(0.01), [&] { ledger.add(0, read_sensor(device, device)); });
    device.wait(Seconds(1));
    const auto first = *ledger.begin("load", device.now());
    device.wait(Seconds(1));
    const auto second = *ledger.begin("load", device.now());
    device.wait(Seconds(1));
    ledger.end(first, device.now());
    device.wait(Seconds(1));
    ledger.end(second, device.now());
    device.wait(Seconds(1));
    const Phase load = ledger.phases(moment(0), device.now()).totals.at(0);
    QCOMPARE(load.time.count(), 4.0);
    QCOMPARE(load.wall_time.count(), 3.0);
    QVERIFY(std::abs(load.devices[0].energy->estimate.value - 300) < 5);
  }

  void lanes_nest_apart_and_names_stay_text() {
    Wire wire;
    QVERIFY(wire.is_connected);
    wire.send(
        fmt::format("=train.py\n+a {} outer\n+b {} other\n+a {} \x1b[31m<b>\t\xff\n-a {}\n-a {}\n"
                    "-never {}\nnonsense\n+a soon x\n",
                    wire.at(0), wire.at(10), wire.at(20), wire.at(50), wire.at(100), wire.at(100)));
    const Phases phases = wire.finish();
    QCOMPARE(wire.listener->program(), "train.py");
    QCOMPARE(phases.totals.size(), 3U);
    QCOMPARE(named(phases, "outer").time.count(), 0.1);
    QVERIFY(named(phases, "other").time > Seconds(0.9));
    QCOMPARE(phases.totals[2].time.count(), 0.03);
    VERIFY_CONTAINS(phases.totals[2].name, "<b> ");
    QCOMPARE(phases.totals[2].name.find_first_of("\x1b\t\xff"), std::string::npos);
    QCOMPARE(phases.dropped, 2U);
  }

  void a_flood_is_bounded_and_keeps_the_long_phases() {
    Wire wire;
    std::string text = fmt::format("+all {} epoch\n", wire.at(0));
    for (int i = 0; i < 30'000; ++i) {
      text += fmt::format("+a {0} name {1}\n-a {0}\n", wire.at(1), i);
    }
    text += fmt::format("-all {}\n+a {} {}\n", wire.at(500), wire.at(1), std::string(1 << 20, 'x'));
    for (int i = 0; i < 15'000; ++i) text += fmt::format("+{} {} name 1\n", i % 2, wire.at(1));
    wire.send(text);
    const Phases phases = wire.finish();
    QCOMPARE(phases.totals.size(), max_phase_names + 1);
    QCOMPARE(named(phases, "(other phases)").count, 30'000U - 999 + 1);
    QCOMPARE(named(phases, "epoch").time.count(), 0.5);
    QCOMPARE(phases.spans.size(), max_phase_spans);
    QCOMPARE(phases.dropped, 15'001 - max_open_phases);
    QCOMPARE(notes_on(phases).size(), 2U);
  }

  void only_this_user_can_reach_the_socket() {
    Wire wire;
    QCOMPARE(fs::status(wire.path().parent_path()).permissions(), fs::perms::owner_all);
    VERIFY_FAILS(PhaseListener::open(), "another Wattlab");
    wire.listener.reset();
    QVERIFY(!fs::exists(wire.path()));
    fs::permissions(wire.path().parent_path(), fs::perms::others_exec, fs::perm_options::add);
    VERIFY_FAILS(PhaseListener::open(), "open to other users");
  }

  void nvtx_ranges_are_phases() {
    const fs::path program = program_folder() / "nvtx_ranges";
    if (!fs::exists(program)) QSKIP("NVIDIA's NVTX headers are not installed");
    qputenv("WATTLAB_NVML_LIBRARY", stand_in("nvml").c_str());
    qputenv("STAND_IN_NVML", "steady");
    const Captured done = testing::wattlab({"exec", "--json", "--", program});
    QVERIFY2(done.exit.succeeded(), done.errors.c_str());
    const auto summary = nlohmann::json::parse(done.errors);
    std::map<std::string, double> times;
    for (const auto& phase : summary["phases"]) {
      QCOMPARE(phase["count"].get<int>(), 1);
      QCOMPARE(phase["devices"].size(), summary["devices"].size());
      times[phase["name"]] = phase["time_s"];
    }
    QCOMPARE(times.size(), 6U);
    for (const char* name : {"outer", "größe €", "handed on", "thread", "child left open"})
      QVERIFY2(times[name] >= 0.029, name);
    QVERIFY(times["registered"] >= 0.09);
  }
};

QTEST_GUILESS_MAIN(PhasesTest)
#include "phases_test.moc"
