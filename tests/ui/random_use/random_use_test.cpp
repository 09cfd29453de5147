#ifdef __APPLE__
#include <malloc/malloc.h>
#else
#include <malloc.h>
#include <sys/prctl.h>
#endif
#include <sys/wait.h>
#include <unistd.h>

#include <QApplication>
#include <QDesktopServices>
#include <QThreadPool>
#include <QUrl>

#include "tests/support/support.h"
#include "tests/ui/random_use/monkey.h"
#include "ui/window/documents.h"
#include "ui/window/memory.h"
#include "ui/window/style.h"

using namespace wattlab;
using namespace wattlab::testing;

namespace {

constexpr std::array url_schemes{"file", "http", "https"};
constexpr int rounds = 4;
constexpr int actions_in_a_round = 500;
/// Qt keeps a few for its threads and its watchers of files, which come and go.
constexpr int idle_descriptors = 8;
constexpr unsigned seconds_until_hung = 180;

struct Holdings {
  /// Zero under a sanitizer, which has its own allocator and looks for leaks itself.
  std::int64_t heap_bytes = 0;
  /// Less those of the runners, which are kept warm.
  std::int64_t descriptors = 0;
};

/// A compiler or a leak checker's helper that died with its killed parent is for init to bury, and
/// this process stands in. The helper has its parent's name, but does not lead a group.
QStringList leftover_processes() {
  QStringList names;
  for (const Process& process : child_processes()) {
    const bool is_ours = process.name.starts_with("wattlab") && ::getpgid(process.id) == process.id;
    if (process.is_zombie && !is_ours) {
      ::waitpid(process.id, nullptr, 0);
    } else {
      names << QString::fromStdString(process.name);
    }
  }
  return names;
}

void drop_offscreen_warnings(QtMsgType /*type*/, const QMessageLogContext& /*context*/,
                             const QString& message) {
  if (!message.startsWith("This plugin does not support")) std::puts(qPrintable(message));
}

Holdings holdings() {
  constexpr int pipes_to_a_runner = 3;
#ifdef __APPLE__
  const std::size_t heap_bytes = ::mstats().bytes_used;
#elif __GLIBC__ == 2 && __GLIBC_MINOR__ < 33
  const auto heap = ::mallinfo();
  const std::size_t heap_bytes = heap.uordblks + heap.hblkhd;
#else
  const auto heap = ::mallinfo2();
  const std::size_t heap_bytes = heap.uordblks + heap.hblkhd;
#endif
  return {static_cast<std::int64_t>(heap_bytes),
          std::distance(fs::directory_iterator("/dev/fd"), {}) -
              pipes_to_a_runner * leftover_processes().size()};
}

}  // namespace

class RandomUseTest : public QObject {
  Q_OBJECT

 public slots:
  void ignore_url(const QUrl& /*url*/) {}

 private slots:
  void initTestCase() {
    ui::install_style();
    qInstallMessageHandler(drop_offscreen_warnings);
    std::setvbuf(stdout, nullptr, _IOLBF, 0);
    for (const char* name : {"HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME"}) {
      qputenv(name, scratch_.path().c_str());
    }
    for (const char* scheme : url_schemes) {
      QDesktopServices::setUrlHandler(scheme, this, "ignore_url");
    }
    fs::copy(project_file("resources/examples"), scratch_.path("work"),
             fs::copy_options::recursive);
    fs::current_path(scratch_.path("work"));
#ifdef __linux__
    // An orphan then becomes this process's child, where it can be seen.
    QCOMPARE(::prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
#endif
  }

  void cleanupTestCase() {
    for (const char* scheme : url_schemes) QDesktopServices::unsetUrlHandler(scheme);
  }

  void survives() {
    const std::int64_t descriptors_before = holdings().descriptors;
    const int seed = qEnvironmentVariableIntValue("WATTLAB_SEED");
    auto window = std::make_unique<ui::MainWindow>();
    auto memory = std::make_unique<ui::Memory>(*window, ui::user_folders());
    window->show();
    QVERIFY(QTest::qWaitForWindowActive(window.get()));
    int runs = 0;
    connect(&window->workspace(), &ui::Workspace::run_finished, this, [&] { ++runs; });

    auto monkey = std::make_unique<Monkey>(*window, scratch_.path("work"), seed);
    std::vector<Holdings> held;
    for (int round = 0; round < rounds; ++round) {
      for (int i = 0; i < actions_in_a_round; ++i) {
        ::alarm(seconds_until_hung);
        monkey->act();
      }
      monkey->set_discarding(true);
      tidy(*window);
      monkey->set_discarding(false);
      held.push_back(holdings());
      qInfo("after round %d: %.1f MB of heap, %d descriptors", round + 1,
            held.back().heap_bytes / 1e6, static_cast<int>(held.back().descriptors));
    }
    for (const char* kind : {"menu", "click", "edit", "run", "kill", "dialog", "save"}) {
      QVERIFY2(monkey->tally().contains(kind), kind);
    }
    QCOMPARE_GT(runs, 20);
    // The first half fills Qt's caches of fonts and pictures.
    QCOMPARE_LT(held.back().heap_bytes - held[1].heap_bytes, 16'000'000);
    QCOMPARE_LE(held.back().descriptors, held[1].descriptors + idle_descriptors);

    monkey->set_discarding(true);
    verify_it_still_runs(*window);
    QVERIFY(window->close());
    monkey.reset();
    memory.reset();
    window.reset();
    QThreadPool::globalInstance()->waitForDone();
    QTRY_COMPARE_WITH_TIMEOUT(leftover_processes().join(' '), "", 10'000);
    QCOMPARE_LE(holdings().descriptors, descriptors_before + idle_descriptors);
    ::alarm(0);
  }

 private:
  /// Stops all work and closes all that was opened.
  static void tidy(ui::MainWindow& window) {
    window.resize(1280, 800);
    QTRY_VERIFY_WITH_TIMEOUT(!window.documents().loading(), 60'000);
    for (QAction* action : window.findChildren<QAction*>()) {
      if (action->objectName() == "record" && action->isChecked()) action->trigger();
    }
    QVERIFY(window.show_tab("Monitor"));
    for (ui::KernelPanel* panel : window.documents().all()) {
      QVERIFY(window.documents().close(*panel));
    }
    QThreadPool::globalInstance()->waitForDone();
    QTest::qWait(200);
  }

  void verify_it_still_runs(ui::MainWindow& window) {
    fs::copy(project_file("resources/examples/ptx"), scratch_.path("fresh"));
    const auto panel = window.open(scratch_.path("fresh/saxpy.toml"));
    VERIFY_OK(panel);
    std::optional<lab::RunStatus> status;
    const QObject listener;
    connect(*panel, &ui::KernelPanel::ran, &listener,
            [&](const lab::Job&, const lab::Run& run) { status = run.status; });
    (*panel)->run();
    QTRY_VERIFY_WITH_TIMEOUT(status, 120'000);
    QCOMPARE(*status, lab::RunStatus::ok);
  }

  Scratch scratch_;
};

QTEST_MAIN(RandomUseTest)
#include "random_use_test.moc"
