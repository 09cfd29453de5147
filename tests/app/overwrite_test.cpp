#include <csignal>

#include "core/base/draft.h"
#include "core/session/store.h"
#include "core/tensor/npy.h"
#include "tests/support/kernels.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::testing;

namespace {

constexpr int timeout_ms = 120'000;
constexpr const char* adds_one = "red.global.add.u32 [%y], 1;";

Command words_of(const QString& line) {
  Command words;
  for (const QString& word : line.split(' ')) words.push_back(word.toStdString());
  return words;
}

Captured perform(const QString& line) { return testing::wattlab(words_of(line)); }

Child start(const QString& line) {
  Command command = words_of(line);
  command.insert(command.begin(), program_folder() / "wattlab");
  return Child::spawn(command).value();
}

std::map<std::string, std::string> files_here() {
  std::map<std::string, std::string> files;
  for (const auto& entry : fs::recursive_directory_iterator(".")) {
    files[entry.path()] = read_file(entry.path(), 1 << 24).value_or("");
  }
  return files;
}

std::size_t samples_in(const fs::path& path) {
  const auto stored = session::load(path);
  return stored && !stored->devices.empty() ? stored->devices[0].times.size() : 0;
}

/// The process that a test kills, with one of each kind of temporary file in use.
int hold_temporary_files() {
  const TemporaryFolder folder = TemporaryFolder::create().value();
  const Draft draft = Draft::create("out/a.csv").value();
  const Claim claim = Claim::take("out/b.wattlab").value();
  if (!write_file(folder.path() / "part", "bytes")) return 1;
  std::puts("ready");
  std::fflush(stdout);
  return std::getchar();
}

}  // namespace

/// Each test has a working folder with an experiment, k.toml, that reads y.npy and expects e.npy.
class OverwriteTest : public QObject {
  Q_OBJECT

  const Scratch root_;
  int tests_ = 0;

  static void put(const fs::path& name, std::string_view text) {
    VERIFY_OK(write_file(name, text));
  }

  static void put_number(const fs::path& name, double value) {
    VERIFY_OK(write_npy(name, tensor_of(ElementType::u32, {1}, {value})));
  }

  static double number_in(const fs::path& name) { return values_of(read_npy(name).value()).at(0); }

 private slots:
  void initTestCase() {
    qputenv("WATTLAB_CUDA_LIBRARY", "no-such-driver.so");
    qputenv("XDG_CACHE_HOME", root_.path("cache").c_str());
  }

  void init() {
    const fs::path folder = root_.path(std::to_string(++tests_));
    fs::create_directories(folder / "tmp");
    fs::create_directories(folder / "out");
    fs::current_path(folder);
    qputenv("TMPDIR", (folder / "tmp").c_str());
    put("k.ptx", ptx_kernel(adds_one) + "// ${n}\n");
    put("k.toml",
        "source = 'k.ptx'\n[params]\nn = 1\n[sweep]\nn = [1, 2]\n"
        "[[arg]]\nname = 'y'\nfile = 'y.npy'\nexpect = 'e.npy'");
    put_number("y.npy", 7);
    put_number("e.npy", 8);
  }

  void cleanupTestCase() { fs::current_path("/"); }

  void is_refused_before_any_work_data() {
    QTest::addColumn<QString>("line");
    QTest::addColumn<QString>("reason");
    const auto row = [](const char* line, const char* reason = "which is an input") {
      QTest::newRow(line) << line << reason;
    };
    row("run k.toml --record k.ptx --force");
    row("run k.toml --record out/../k.toml --force");
    row("run k.toml --record nowhere/../y.npy --force");
    row("run k.toml --watch --record e.npy --force");
    row("run k.toml --record soft.png --force", "under the name");
    row("run k.toml --record hard.png --force", "under the name");
    row("run k.cu --record k.h --force");
    row("run k.mlir --library k.h --record k.h --force");
    row("run k.mlir --transform k.h --record k.h --force");
    row("ptx k.cu --record k.h --force");
    row("compare k.cu k.toml --record e.npy --force");
    row("roofline k.toml --record y.npy --force");
    row("sweep k.toml --record e.npy --force");
    row("sweep k.toml --state y.npy --fresh");
    row("sweep k.toml --state new --record ./new", "--state and --record would both");
    row("sweep k.toml --state dangling --record new", "would both");
    row("exec -o new --record new -- true", "-o and --record would both");
    row("exec -o k.h -- cat k.h");
    row("exec -o old.wattlab -- true", "--force");
    row("screenshot k.toml -o soft.png");
    row("import log.csv -o ./log.csv --force");
    row("export old.wattlab -o session.csv --force");
    row("export old.wattlab -o nowhere/../log.csv", "--force");
  }

  void is_refused_before_any_work() {
    QFETCH(const QString, line);
    QFETCH(const QString, reason);
    put("k.cu", "#include \"k.h\"\n");
    put("k.h", "// precious\n");
    put("k.mlir", "");
    put("log.csv", "power.draw [W]\n1 W\n");
    VERIFY_OK(session::save("old.wattlab", {}));
    fs::create_symlink("y.npy", "soft.png");
    fs::create_hard_link("e.npy", "hard.png");
    fs::create_symlink("old.wattlab", "session.csv");
    fs::create_symlink("new", "dangling");
    const auto before = files_here();
    const Captured done = perform(line);
    VERIFY_CONTAINS(done.errors, reason.toStdString());
    QCOMPARE(done.exit.code, 2);
    QCOMPARE(done.output, "");
    QVERIFY(files_here() == before);
  }

  void save_leaves_an_input_as_it_is() {
    const auto before = files_here();
    const Captured done = perform("run k.toml --once --save .");
    VERIFY_CONTAINS(done.errors, "--save of 'y' would replace this file");
    QCOMPARE(done.exit.code, 2);
    QVERIFY(files_here() == before);

    put("k.ptx", ptx_kernel(""));
    put_number("e.npy", 7);
    QCOMPARE(perform("run k.toml --once --save .").exit.code, 0);
  }

  void a_wrong_kernel_cannot_save_itself_right() {
    put("k.toml", "source = 'k.ptx'\n[[arg]]\nname = 'e'\nfile = 'y.npy'\nexpect = 'e.npy'");
    put_number("e.npy", 6);
    for (int attempt = 0; attempt < 2; ++attempt) {
      QCOMPARE(perform("run k.toml --once --save .").exit.code, 1);
    }
    QCOMPARE(number_in("e.npy"), 6.0);
  }

  void earlier_outputs_are_replaced() {
    put_number("out/y.npy", 0);
    QCOMPARE(perform("run k.toml --once --save out").exit.code, 0);
    QCOMPARE(number_in("out/y.npy"), 8.0);
    put("summary", "old");
    QCOMPARE(perform("exec -o summary -- true").exit.code, 0);
    VERIFY_CONTAINS(read_file("summary", 1 << 16).value(), "exit code 0");
  }

  void work_that_cannot_start_keeps_the_session_data() {
    QTest::addColumn<QString>("line");
    for (const char* line :
         {"run %1 k.toml --device cuda:0", "run %1 bad.ptx", "run %1 k.toml --entry none",
          "sweep %1 k.toml --device cuda:0", "compare %1 k.toml bad.ptx",
          "roofline %1 --device cuda:0", "exec %1 -- ./no-such-program"}) {
      QTest::newRow(line) << line;
    }
  }

  void work_that_cannot_start_keeps_the_session() {
    QFETCH(const QString, line);
    put("bad.ptx", ptx_kernel("nonsense;"));
    VERIFY_OK(session::save("s.wattlab", {}));
    const auto before = files_here();
    const Captured done = perform(line.arg("--record s.wattlab --force"));
    QVERIFY(!done.exit.succeeded());
    VERIFY_CONTAINS(done.errors, "left as it was");
    QVERIFY(files_here() == before);
  }

  void work_that_starts_replaces_the_session() {
    VERIFY_OK(session::save("s.wattlab", {}));
    put_number("e.npy", 0);
    QCOMPARE(perform("run k.toml --once --record s.wattlab --force").exit.code, 1);
    QCOMPARE(session::load("s.wattlab").value().runs.size(), 1U);
    QVERIFY(samples_in("s.wattlab") >= 2);

    Child reading = start("exec --record s.wattlab --force -- cat");
    QTRY_VERIFY_WITH_TIMEOUT(session::load("s.wattlab").value().runs.empty(), timeout_ms);
    reading.input = {};
    QVERIFY(reading.wait().succeeded());
  }

  void nothing_replaces_a_session_that_is_being_recorded() {
    VERIFY_OK(session::save("old.wattlab", {}));
    put("log.csv", "power.draw [W]\n1 W\n");
    for (const char* link : {"s.csv", "s.png", "out/y.npy"}) {
      fs::create_symlink(fs::absolute("s.wattlab"), link);
    }
    Child recording = start("exec --record s.wattlab -- cat");
    QTRY_VERIFY_WITH_TIMEOUT(samples_in("s.wattlab") > 0, timeout_ms);
    for (const char* line :
         {"exec --force -o s.wattlab -- true", "exec -o s.wattlab-wal -- true",
          "monitor --count 1 --record s.wattlab --force", "sweep k.toml --state s.wattlab",
          "import log.csv -o s.wattlab --force", "export old.wattlab -o s.csv --force",
          "screenshot -o s.png", "run k.toml --once --save out"}) {
      const Captured done = perform(line);
      VERIFY_CONTAINS(done.errors, "still being recorded");
      QCOMPARE(done.exit.code, 2);
    }
    VERIFY_FAILS(write_file("s.wattlab", "text"), "still being recorded");
    recording.input = {};
    QVERIFY(recording.wait().succeeded());
    QCOMPARE(session::load("s.wattlab").value().programs.size(), 1U);
  }

  void one_of_two_recorders_wins_whole() {
    for (int round = 0; round < 10; ++round) {
      const QString file = QString("%1.wattlab").arg(round);
      const QString line = "monitor --interval 10 --count 10 --record " + file;
      std::array racers{start(line), start(line)};
      const std::array codes{racers[0].wait().code, racers[1].wait().code};
      QCOMPARE(std::minmax({codes[0], codes[1]}), std::pair(0, 2));
      QCOMPARE(samples_in(file.toStdString()), 10U);
      std::string said;
      while (racers[codes[0] == 0 ? 1 : 0].errors.read_some(said)) {
      }
      const QRegularExpression refusal("still being recorded|just made this file|the file exists");
      QVERIFY2(QString::fromStdString(said).contains(refusal), said.c_str());
    }
  }

  void the_next_command_clears_only_what_a_killed_one_left() {
    for (const char* name : {"tmp/wattlab-master", "tmp/wattlab-0123456789abcdef.tmp"}) {
      fs::create_directory(name);
    }
    for (const char* name : {".wattlab-notes.tmp", "tmp/.wattlab-mine.lock"}) put(name, "mine");
    const auto before = files_here();
    Child holder =
        Child::spawn({QCoreApplication::applicationFilePath().toStdString(), "--hold"}).value();
    std::string said;
    QVERIFY(holder.output.read_some(said));
    const auto held = files_here();
    QVERIFY(held.size() >= before.size() + 4);
    QCOMPARE(perform("check k.toml").exit.code, 0);
    QVERIFY(files_here() == held);

    QCOMPARE(holder.stop().signal, SIGKILL);
    QCOMPARE(perform("check k.toml").exit.code, 0);
    QVERIFY(files_here() == before);
  }

  void writing_clears_its_folder_after_a_restart() {
    put("out" / new_draft_name(), "half");
    put("out/a", "whole");
    QCOMPARE(std::distance(fs::directory_iterator("out"), {}), 1);
  }
};

int main(int argc, char** argv) {
  if (argc == 2 && argv[1] == std::string_view("--hold")) return hold_temporary_files();
  const QCoreApplication application(argc, argv);
  OverwriteTest test;
  return QTest::qExec(&test, argc, argv);
}

#include <QRegularExpression>
#include "overwrite_test.moc"
