#include <csignal>
#include <nlohmann/json.hpp>

#include "core/session/store.h"
#include "core/tensor/npy.h"
#include "tests/support/kernels.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::testing;
using nlohmann::json;

namespace {

constexpr const char* doubler = R"(
func.func @twice(%x: tensor<${n}xf32>) -> tensor<${n}xf32> {
  %y = arith.addf %x, %x : tensor<${n}xf32>
  return %y : tensor<${n}xf32>
})";

}  // namespace

class CommandsTest : public QObject {
  Q_OBJECT

  Scratch scratch_;

  std::string experiment(const std::string& body, const std::string& toml = ptx_experiment) const {
    scratch_.write("naïve folder/k.ptx", ptx_kernel(body));
    return scratch_.write("naïve folder/k.toml", toml);
  }

 private slots:
  void initTestCase() { qputenv("WATTLAB_CUDA_LIBRARY", "no-such-driver.so"); }

  void every_example_runs_data() {
    QTest::addColumn<QString>("file");
    for (const auto& file : fs::recursive_directory_iterator(resource_folder() / "examples")) {
      if (file.path().extension() != ".toml") continue;
      QTest::newRow(file.path().lexically_relative(resource_folder()).c_str())
          << file.path().c_str();
    }
  }

  void every_example_runs() {
    QFETCH(QString, file);
    const Captured done = testing::wattlab(
        {"run", file.toStdString(), "--device", "cpu", "--once", "--timeout", "100"});
    if (!done.exit.succeeded() && done.errors.find("NVRTC") != std::string::npos) {
      QSKIP("there is no CUDA compiler here");
    }
    if (done.errors.find("needs Triton") != std::string::npos) QSKIP("there is no Triton here");
    if (done.errors.find("WATTLAB_PYTHON") != std::string::npos) QSKIP("there is no NumPy here");
    QVERIFY2(done.exit.succeeded(), (done.output + done.errors).c_str());
  }

  void run_prints_the_fixed_json_fields() {
    const Captured done = testing::wattlab({"run", experiment(stores_index), "--json"});
    QCOMPARE(done.exit.code, 0);
    const json run = json::parse(done.output);
    QVERIFY(run["status"] == "ok" && run["device"] == "cpu" && run["compile_ms"] > 0);
    QVERIFY(run["time_ms"]["median"] >= run["time_ms"]["min"] && run["time_ms"]["samples"] > 0);
    QVERIFY(run.contains("energy_mj") && run["diagnostics"].empty());
  }

  void exit_codes_data() {
    QTest::addColumn<QString>("body");
    QTest::addColumn<QString>("flags");
    QTest::addColumn<int>("code");
    QTest::addColumn<QString>("status");
    QTest::addColumn<QString>("message");
    QTest::newRow("mismatch") << "" << "" << 1 << "mismatch" << "";
    QTest::newRow("syntax") << "add.u32 %t %t;" << "" << 2 << "error" << "k.ptx:11:12: error";
    QTest::newRow("undeclared") << "mov.u32 %t, %u;" << "" << 2 << "error" << "    ^~";
    QTest::newRow("unsupported") << "multimem.st.u32 [%t], %t;" << "" << 2 << "error"
                                 << "k.ptx:11:";
    QTest::newRow("no such entry") << "" << "--entry q" << 2 << "error" << "the source has k";
    QTest::newRow("no such param") << "" << "--set n=1" << 2 << "error" << "[params]";
    QTest::newRow("no such device") << "" << "--device gpu" << 2 << "error" << "not a device";
    QTest::newRow("null store") << stores_to_null << "" << 3 << "fault" << "k.ptx:11:";
    QTest::newRow("endless") << loops_forever << "--timeout 0.2" << 3 << "timeout" << "200 ms";
    QTest::newRow("no card") << "" << "--device cuda:0" << 4 << "error" << "no-such-driver.so";
    QTest::newRow("wrong engine") << "" << "--device ane" << 4 << "error" << "does not run PTX";
  }

  void exit_codes() {
    QFETCH(QString, body);
    QFETCH(QString, flags);
    QFETCH(int, code);
    QFETCH(QString, status);
    QFETCH(QString, message);
    Command words{"run", experiment(body.toStdString()), "--once", "--json"};
    for (const QString& word : flags.split(' ', Qt::SkipEmptyParts))
      words.push_back(word.toStdString());
    const Captured done = testing::wattlab(words);
    VERIFY_CONTAINS(done.errors, message.toStdString());
    QCOMPARE(done.exit.code, code);
    QVERIFY(json::parse(done.output)["status"] == status.toStdString());
  }

  void missing_files_and_wrong_shapes_name_their_place_data() {
    QTest::addColumn<QString>("toml");
    QTest::addColumn<QString>("message");
    const QString buffer = "source = 'k.ptx'\n[[arg]]\nname = 'y'\ntype = 'u32'\nshape = [4]\n";
    QTest::newRow("source") << "\nsource = 'gone.ptx'" << "k.toml:2:10: error";
    QTest::newRow("expectation") << buffer + "expect = 'gone.npy'" << "k.toml:6:10: error";
    QTest::newRow("shape") << buffer + "expect = [1, 2]"
                           << "k.toml:6:10: error: there are 2 values";
    QTest::newRow("block") << "block = [2000]\n" + buffer << "the block";
    QTest::newRow("result") << "source = '../twice.mlir'\nparams.n = 3\n[[result]]\nexpect = [1, 2]"
                            << "k.toml:4:10: error";
    QTest::newRow("count") << buffer + "[[arg]]\nvalue = 1"
                           << "k.toml:6:1: error: the experiment gives 2";
  }

  void missing_files_and_wrong_shapes_name_their_place() {
    QFETCH(QString, toml);
    scratch_.write("twice.mlir", doubler);
    QFETCH(QString, message);
    for (const char* command : {"run", "check"}) {
      const Captured done = testing::wattlab({command, experiment("", toml.toStdString())});
      VERIFY_CONTAINS(done.errors, message.toStdString());
      QCOMPARE(done.exit.code, 2);
    }
  }

  void a_bare_source_gets_arguments_from_its_signature() {
    const Captured done = testing::wattlab({"run", scratch_.write("twice.MLIR", doubler), "--set",
                                            "n=5", "--once", "--save", scratch_.path("bare")});
    QVERIFY2(done.exit.succeeded(), done.errors.c_str());
    const Tensor result = read_npy(scratch_.path("bare/result0.npy")).value();
    QCOMPARE(result.shape(), Shape{5});
    QVERIFY(to_double(result.at(0)) != 0);
  }

  void save_writes_the_first_launch_and_stays_in_its_folder() {
    const std::string file =
        experiment("red.global.add.u32 [%y], 1;",
                   "source = 'k.ptx'\n[[arg]]\nname = '../y'\ntype = 'u32'\nshape = [2]");
    QCOMPARE(testing::wattlab({"run", file, "--save", scratch_.path("out")}).exit.code, 0);
    QCOMPARE(values_of(read_npy(scratch_.path("out/.._y.npy")).value()),
             (std::vector<double>{1, 0}));
  }

  void what_a_kernel_prints_appears_once() {
    const fs::path file = scratch_.write("hello.mlir", R"(
      func.func @main() {
        %n = arith.constant 4711 : i32
        vector.print %n : i32
        return
      })");
    const Captured done = testing::wattlab({"run", file, "--json"});
    QVERIFY2(json::parse(done.output)["printed"] == "4711\n", done.output.c_str());
  }

  void check_describes_without_running() {
    const Captured done = testing::wattlab({"check", experiment(stores_to_null), "--json"});
    QCOMPARE(done.exit.code, 0);
    QVERIFY(json::parse(done.output)["entries"][0]["inputs"][0]["name"] == "y");
  }

  void output_that_cannot_be_written_is_an_error() {
    if (!fs::exists("/dev/full")) QSKIP("there is no /dev/full");
    const auto done = capture({"sh", "-c", "\"$0\" check \"$1\" >/dev/full",
                               program_folder() / "wattlab", experiment(stores_index)},
                              Seconds(60));
    VERIFY_CONTAINS(done.value().errors, "cannot write the output");
    QCOMPARE(done->exit.code, 2);
  }

  void every_command_records_data() {
    QTest::addColumn<QStringList>("words");
    QTest::addColumn<QString>("holds");
    const QString file =
        experiment(std::string(stores_index) + "// ${n}\n",
                   std::string(ptx_experiment) + "[params]\nn = 1\n[sweep]\nn = [1, 2]\n")
            .c_str();
    const auto row = [](const char* holds, const QStringList& words) {
      QTest::newRow(qPrintable(words[0])) << words << holds;
    };
    row("", {"devices"});
    row("", {"monitor", "--count", "2", "--interval", "10"});
    row("run", {"run", file, "--once"});
    row("sweep", {"sweep", file, "--budget", "0.01", "--state", scratch_.path("state").c_str()});
    row("comparison", {"compare", file, file, "--budget", "0.01", "--rounds", "8"});
    row("program", {"exec", "--", "true"});
  }

  void every_command_records() {
    QFETCH(QStringList, words);
    QFETCH(QString, holds);
    const fs::path path = scratch_.path(words[0].toStdString() + ".wattlab");
    Command command{words.takeFirst().toStdString(), "--record", path};
    for (const QString& word : words) command.push_back(word.toStdString());
    const Captured done = testing::wattlab(command);
    QVERIFY2(done.exit.succeeded(), done.errors.c_str());

    const std::string first = read_file(path, 1 << 24).value();
    const Captured again = testing::wattlab(command);
    QCOMPARE(again.exit.code, 2);
    VERIFY_CONTAINS(again.errors, "--force");
    QVERIFY(read_file(path, 1 << 24).value() == first);

    const auto stored = session::load(path);
    VERIFY_OK(stored);
    QVERIFY(!stored->devices.empty());
    QCOMPARE(stored->runs.size(), holds == "run" ? 1U : 0U);
    QCOMPARE(stored->sweeps.size(), holds == "sweep" ? 1U : 0U);
    QCOMPARE(stored->comparisons.size(), holds == "comparison" ? 1U : 0U);
    QCOMPARE(stored->programs.size(), holds == "program" ? 1U : 0U);
  }

  void a_killed_sweep_keeps_its_points() {
    const std::string file = experiment(
        "${body}", std::string(ptx_experiment) +
                       fmt::format("[params]\nbody = ''\n[sweep]\nbody = ['{0}', ' {0}', '{1}']\n",
                                   stores_index, loops_forever));
    const fs::path path = scratch_.path("killed.wattlab");
    Child sweep = Child::spawn({program_folder() / "wattlab", "sweep", file, "--timeout", "1000",
                                "--state", scratch_.path("killed"), "--record", path})
                      .value();
    const auto points = [&] {
      const auto stored = session::load(path);
      return stored && stored->sweeps.size() == 1 ? stored->sweeps[0].sweep.points.size() : 0;
    };
    QTRY_COMPARE_WITH_TIMEOUT(points(), 2U, 120'000);
    QCOMPARE(sweep.stop().signal, SIGKILL);
    QCOMPARE(points(), 2U);
  }

  void a_closed_pipe_loses_no_run() {
    const fs::path path = scratch_.path("piped.wattlab");
    VERIFY_OK(capture({"sh", "-c", "\"$0\" run \"$1\" --once --emit --record \"$2\" | true",
                       program_folder() / "wattlab", experiment(stores_index), path},
                      Seconds(120)));
    QCOMPARE(session::load(path).value().runs.size(), 1U);
  }

  void sessions_differ_if_the_kernel_no_longer_compiles() {
    const std::string good = scratch_.path("good.wattlab");
    const std::string bad = scratch_.path("bad.wattlab");
    const std::string file = scratch_.write(
        "named/sum.toml", "source = 'sum.ptx'\n" + std::string(ptx_experiment).substr(17));
    scratch_.write("named/sum.ptx", ptx_kernel(stores_index));
    QCOMPARE(testing::wattlab({"run", file, "--once", "--record", good}).exit.code, 0);
    scratch_.write("named/sum.ptx", ptx_kernel("nonsense;"));
    QCOMPARE(testing::wattlab({"run", file, "--once", "--record", bad}).exit.code, 2);
    const Captured done = testing::wattlab({"compare", good, bad, "--json"});
    QCOMPARE(done.exit.code, 1);
    QCOMPARE(json::parse(done.output)["runs"].size(), 1U);
  }

  void watch_runs_again_after_each_change() {
    const std::string file = experiment(stores_index);
    const fs::path source = fs::path(file).replace_extension(".ptx");
    const fs::path stored = scratch_.path("watched.wattlab");
    Child watcher = Child::spawn({program_folder() / "wattlab", "run", file, "--watch", "--once",
                                  "--json", "--timeout", "1000", "--record", stored})
                        .value();
    std::string output;
    const auto next_status = [&]() -> std::string {
      while (output.find('\n') == std::string::npos) {
        if (!watcher.output.read_some(output)) return "ended";
      }
      const std::string line = output.substr(0, output.find('\n') + 1);
      output.erase(0, line.size());
      return json::parse(line)["status"];
    };
    QCOMPARE(next_status(), "ok");
    VERIFY_OK(write_file(source, ptx_kernel("")));
    QCOMPARE(next_status(), "mismatch");
    VERIFY_OK(write_file(file, "source = "));
    QCOMPARE(next_status(), "error");

    // The next change ends a run that would never end by itself.
    VERIFY_OK(write_file(source, ptx_kernel(loops_forever)));
    VERIFY_OK(write_file(file, ptx_experiment));
    QTest::qSleep(600);
    VERIFY_OK(write_file(source, ptx_kernel(stores_index)));
    QCOMPARE(next_status(), "ok");

    ::kill(watcher.id(), SIGINT);
    QVERIFY(watcher.wait().succeeded());
    QCOMPARE(session::load(stored).value().runs.size(), 3U);
    std::string said;
    while (watcher.errors.read_some(said)) {
    }
    QVERIFY2(said.find("] k.ptx changed; running again") != said.npos, said.c_str());
  }

  void usage_errors_exit_2() {
    QCOMPARE(testing::wattlab({"run"}).exit.code, 2);
    QCOMPARE(testing::wattlab({"run", "k.ptx", "--threads", "0"}).exit.code, 2);
    QCOMPARE(testing::wattlab({"screenshot", "-o", "s.png", "--size", "big"}).exit.code, 2);
    VERIFY_CONTAINS(testing::wattlab({"devcies"}).errors, "did you mean devices?");
    VERIFY_CONTAINS(testing::wattlab({"run", "--help"}).output, "Example:");
  }

  void screenshot_draws_the_size_asked_for() {
    const fs::path file = scratch_.path("window.png");
    const Captured done = testing::wattlab(
        {"screenshot", experiment(stores_index), "-o", file, "--size", "1024x700"});
    QVERIFY2(done.exit.succeeded(), done.errors.c_str());
    const std::string png = read_file(file, 1 << 24).value();
    QCOMPARE(png.substr(12, 12), std::string("IHDR\0\0\x04\x00\0\0\x02\xBC", 12));
  }
};

QTEST_GUILESS_MAIN(CommandsTest)
#include "commands_test.moc"
