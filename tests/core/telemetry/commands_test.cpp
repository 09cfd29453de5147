#include <sys/stat.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "core/base/text.h"
#include "tests/core/telemetry/sensing.h"

using namespace wattlab;
using namespace wattlab::testing;
using Json = nlohmann::json;

namespace {

Captured run_under(const fs::path& root, Command arguments) {
  arguments.insert(arguments.end(), {"--sysroot", root});
  return testing::wattlab(arguments);
}

Json last_line(const std::string& output) { return Json::parse(split(trim(output), '\n').back()); }

Result<Child> start_monitor(const Sysroot& root) {
  return Child::spawn(
      {program_folder() / "wattlab", "monitor", "--interval", "10", "--sysroot", root.path()});
}

}  // namespace

class MonitorCommandsTest : public QObject {
  Q_OBJECT

 private slots:
  void every_tree_gives_its_expected_readings() {
    SKIP_WITHOUT_CORPUS();
    const Json trees = Json::parse(read_file(*corpus("sysfs/expected.json"), 1 << 20).value());
    QVERIFY(!trees.empty());
    for (const auto& [tree, gpus] : trees.items()) {
      const Captured run =
          run_under(*corpus("sysfs") / tree, {"monitor", "--json", "--count", "1"});
      const Json got = last_line(run.output)["devices"][0];
      for (const auto& [key, want] : gpus[0].items()) {
        QVERIFY2(got.at(key) == want, fmt::format("{} {}: {}", tree, key, got.dump()).c_str());
      }
    }
  }

  void json_has_nulls_and_reasons_come_once() {
    const Sysroot root;
    root.add_amd_gpu(0);
    const Captured run =
        run_under(root.path(), {"monitor", "--json", "--count", "3", "--interval", "200"});
    QVERIFY(run.exit.succeeded());
    QCOMPARE(std::ranges::count(run.output, '\n'), 3);
    const Json tick = last_line(run.output);
    QVERIFY(std::abs(tick["time"].get<double>() - static_cast<double>(std::time(nullptr))) < 60);
    QCOMPARE(tick["devices"][0]["power_w"].get<double>(), 49);
    QVERIFY(tick["devices"][0].at("temp_c").is_null());
    QCOMPARE(QByteArray::fromStdString(run.errors).count("temp1_input"), 1);
  }

  void the_table_is_aligned() {
    const Sysroot root;
    root.fill(root.add_amd_gpu(0),
              {{"hwmon/hwmon3/temp1_input", "48000"}, {"mem_info_vram_used", "4096"}});
    root.add_amd_gpu(1);
    const Captured run = run_under(root.path(), {"monitor", "--count", "1"});
    const QStringList lines = QString::fromStdString(run.output).split('\n', Qt::SkipEmptyParts);
    QCOMPARE(lines.size(), 3);
    for (const QString& line : lines) QCOMPARE(line.size(), lines[0].size());
    VERIFY_CONTAINS(run.output, "49.0 W");
  }

  void ends_cleanly_on_ctrl_c_and_on_a_closed_pipe() {
    const Sysroot root;
    root.add_amd_gpu(0);
    // Opening this never returns, like a file of a driver that has hung.
    const fs::path hung = root.path(root.add_gpu(1, "amdgpu") / "gpu_busy_percent");
    QCOMPARE(::mkfifo(hung.c_str(), 0600), 0);
    for (const bool interrupts : {true, false}) {
      Child child = start_monitor(root).value();
      std::string output;
      while (output.find("unresponsive") == output.npos) QVERIFY(child.output.read_some(output));
      QVERIFY(output.find("49.0 W") != output.npos);
      if (interrupts) {
        ::kill(child.id(), SIGINT);
        while (child.output.read_some(output)) continue;
        QVERIFY(output.ends_with('\n'));
      } else {
        child.output = Descriptor();
      }
      QVERIFY(child.wait().succeeded());
    }
  }

  void devices_joins_what_runs_with_what_senses() {
    const Sysroot root;
    root.write("proc/stat", "cpu 1 2 3 4\n");
    root.write(root.add_amd_gpu(0) / "power/runtime_status", "suspended\n");
    const Json devices = last_line(run_under(root.path(), {"devices", "--json"}).output)["devices"];
    QVERIFY(devices[0]["state"] == "asleep" && devices[0]["runs"].empty());
    QVERIFY(devices[1]["id"] == "cpu");
    QVERIFY(!devices[1]["runs"].empty() || devices[1]["cannot_run"].is_string());
    VERIFY_CONTAINS(devices[1]["missing"]["power_w"]["remedy"].get<std::string>(), "modprobe");
    const Captured text = run_under(root.path(), {"devices"});
    VERIFY_CONTAINS(text.output, "sudo modprobe intel_rapl_msr");
    VERIFY_CONTAINS(text.output, "no GPU uses the i915 or xe driver");
  }

  void bad_usage_exits_2() {
    const Scratch empty;
    for (const Command& arguments :
         std::vector<Command>{{"monitor", "--interval", "1"},
                              {"monitor", "--interval", "nan"},
                              {"monitor", "--count", "0"},
                              {"monitor", "--sysroot", empty.path("none")},
                              {"devices", "--sysroot", empty.path()}}) {
      const Captured run = testing::wattlab(arguments);
      QCOMPARE(run.exit.code, 2);
      QVERIFY(!run.errors.empty());
    }
  }
};

QTEST_GUILESS_MAIN(MonitorCommandsTest)
#include "commands_test.moc"
