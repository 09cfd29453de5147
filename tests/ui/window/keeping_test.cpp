#include <QAbstractTableModel>
#include <QAction>
#include <QFileDialog>
#include <QLineEdit>
#include <QListView>
#include <QMessageBox>
#include <QPushButton>
#include <QSignalSpy>

#include "core/session/store.h"
#include "tests/core/session/every_kind.h"
#include "tests/support/kernels.h"
#include "tests/support/support.h"
#include "ui/runs/runs_model.h"
#include "ui/runs/runs_tab.h"
#include "ui/session/live_session.h"
#include "ui/window/main_window.h"
#include "ui/window/memory.h"

using namespace wattlab;
using namespace wattlab::testing;
using namespace wattlab::ui;

namespace {

constexpr int timeout_ms = 60'000;

/// The parts of a window that runs pass through.
struct Desk {
  explicit Desk(const fs::path& folder, RunLimits limits = {})
      : kept(folder, workspace, runs, limits) {}

  void run(const std::string& text) {
    lab::Job job = made_up_job();
    job.text = text;
    emit workspace.run_finished(workspace.announce_run("scale"), job, made_up_run(1));
  }

  QStringList texts() const {
    QStringList all;
    for (const RunRecord& record : runs.records()) all << to_qt(*record.text);
    return all;
  }

  Workspace workspace;
  QWidget window;
  RunsTab runs{workspace};
  LiveSession live{workspace, runs,
                   std::make_shared<telemetry::Sampler>(telemetry::SamplerOptions{.families = {}}),
                   &window};
  KeptRuns kept;
};

std::vector<fs::path> sessions_in(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(folder, absent)) {
    if (session::is_session_path(entry)) files.push_back(entry);
  }
  std::ranges::sort(files);
  return files;
}

/// The process that a test kills.
int run_and_wait(const fs::path& home) {
  MainWindow window;
  const Memory memory(window, {home, home});
  window.open(home / "k.toml").value()->run(RunMode::measure);
  return QApplication::exec();
}

}  // namespace

class KeepingTest : public QObject {
  Q_OBJECT

 private slots:
  void initTestCase() {
    qputenv("XDG_CONFIG_HOME", settings_.path().c_str());
    QCoreApplication::setAttribute(Qt::AA_DontUseNativeDialogs);
  }

  void a_run_survives_a_crash() {
    const Scratch home;
    home.write("k.ptx", ptx_kernel(stores_index));
    home.write("k.toml", ptx_experiment);
    Child crashing =
        Child::spawn({QCoreApplication::applicationFilePath().toStdString(), "--run", home.path()})
            .value();
    QTRY_COMPARE_WITH_TIMEOUT(sessions_in(home.path("runs")).size(), 1U, timeout_ms);
    crashing.stop();

    MainWindow window;
    const Memory memory(window, {home.path(), home.path()});
    window.show();
    QVERIFY(window.show_tab("Runs"));
    const RunsTab& runs = *window.runs_tab();
    QTRY_COMPARE_WITH_TIMEOUT(runs.records().size(), 1U, timeout_ms);
    QVERIFY(runs.records()[0].run().measurement.has_value());
    QVERIFY(!runs.findChild<QPushButton*>("band")->isEnabled());
    fs::remove(home.path("k.ptx"));
    runs.findChild<QPushButton*>("restore")->click();
    QCOMPARE(window.current_panel()->document().text(), ptx_kernel(stores_index));
  }

  void two_windows_keep_each_others_runs_and_names() {
    const Scratch home;
    {
      Desk first(home.path());
      Desk second(home.path());
      first.run("a");
      second.run("b");
      first.run("c");
      auto* model = second.runs.findChild<QAbstractTableModel*>();
      QVERIFY(model->setData(model->index(0, RunsModel::name), "best"));
    }
    Desk next(home.path());
    next.run("d");
    QTRY_COMPARE_WITH_TIMEOUT(next.texts(), QStringList({"a", "b", "c", "d"}), timeout_ms);
    QCOMPARE(next.runs.records()[1].name, "best");
    for (int row = 0; row < 4; ++row) QCOMPARE(next.runs.records()[row].id(), row + 1);
    QCOMPARE(next.live.snapshot()().runs.size(), 1U);
    QCOMPARE(next.live.snapshot(true)().runs.size(), 4U);
  }

  void the_oldest_runs_give_way() {
    const Scratch home;
    const fs::path own = home.write("mine.wattlab", "not the window's");
    {
      Desk desk(home.path(), {.count = 3, .bytes = 1'000'000});
      for (const char* text : {"a", "b", "c", "d"}) desk.run(text);
      desk.run(std::string(1'000'000, 'x'));
    }
    const Desk next(home.path());
    QTRY_COMPARE_WITH_TIMEOUT(next.texts(), QStringList({"b", "c", "d"}), timeout_ms);
    QVERIFY(fs::exists(own));
  }

  void a_damaged_file_costs_one_run() {
    const Scratch home;
    for (const char* text : {"a", "b"}) Desk(home.path()).run(text);
    fs::resize_file(sessions_in(home.path()).at(0), 200);
    const Desk next(home.path());
    QTRY_COMPARE_WITH_TIMEOUT(next.texts(), QStringList({"b"}), timeout_ms);
  }

  void a_folder_that_cannot_be_made_is_reported() {
    const Scratch home;
    Desk desk(home.write("file", "") / "runs");
    QSignalSpy failed(&desk.kept, &KeptRuns::failed);
    desk.run("a");
    QVERIFY(failed.wait(timeout_ms));
    VERIFY_CONTAINS(failed[0][0].toString().toStdString(), "cannot make the folder");
  }

  void no_dialog_saves_over_an_input_data() {
    QTest::addColumn<QString>("action");
    QTest::addColumn<QString>("name");
    QTest::newRow("record") << "Record" << "in.wattlab";
    QTest::newRow("session") << "Save session as…" << "in.wattlab";
    QTest::newRow("export") << "Readings as CSV…" << "in.csv";
    QTest::newRow("screenshot") << "Save a screenshot…" << "in.png";
    QTest::newRow("experiment") << "Save as experiment…" << "in.toml";
  }

  void no_dialog_saves_over_an_input() {
    QFETCH(const QString, action);
    QFETCH(const QString, name);
    const Scratch home;
    const fs::path input = home.write("y.npy", "precious");
    const fs::path link = home.path(name.toStdString());
    fs::create_symlink(input, link);
    home.write("k.ptx", ptx_kernel(""));
    MainWindow window;
    window.show();
    VERIFY_OK(window.open(home.write("k.toml", "source = 'k.ptx'\n[[arg]]\nfile = 'y.npy'")));

    QString refusal;
    const auto answer = [&] {
      QWidget* modal = QApplication::activeModalWidget();
      if (auto* dialog = qobject_cast<QFileDialog*>(modal)) {
        dialog->setOption(QFileDialog::DontConfirmOverwrite);
        dialog->findChild<QListView*>("listView")->clearSelection();
        dialog->findChild<QLineEdit*>("fileNameEdit")->setText(to_qt(link.string()));
        static_cast<QDialog*>(dialog)->accept();
      } else if (auto* box = qobject_cast<QMessageBox*>(modal)) {
        refusal = box->text();
        box->close();
      }
    };
    QTimer user;
    connect(&user, &QTimer::timeout, &window, answer);
    user.start(20);
    const auto actions = window.findChildren<QAction*>();
    const auto chosen = std::ranges::find(
        actions, action, [](const QAction* each) { return each->text().remove('&'); });
    QVERIFY(chosen != actions.end());
    (*chosen)->trigger();
    QTRY_VERIFY_WITH_TIMEOUT(!refusal.isEmpty(), timeout_ms);
    VERIFY_CONTAINS(refusal.toStdString(), "which is an input");
    QCOMPARE(read_file(input, 100).value(), "precious");
  }

 private:
  Scratch settings_;
};

int main(int argc, char** argv) {
  const QApplication application(argc, argv);
  if (argc == 3 && argv[1] == std::string_view("--run")) return run_and_wait(argv[2]);
  KeepingTest test;
  return QTest::qExec(&test, argc, argv);
}

#include "keeping_test.moc"
#include "ui/workbench/kernel_document.h"
