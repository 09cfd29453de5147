#include <sys/socket.h>
#include <sys/un.h>

#include <QAction>
#include <QFileDialog>
#include <QInputDialog>
#include <QLabel>
#include <QLineEdit>
#include <QMessageBox>
#include <QPushButton>
#include <QSignalSpy>
#include <QTabWidget>
#include <QTableView>
#include <QTextBrowser>
#include <QTimer>
#include <QTreeWidget>

#include <QTableWidget>
#include "core/session/recorder.h"
#include "core/session/store.h"
#include "core/session/timeline.h"
#include "core/telemetry/sampler.h"
#include "tests/core/session/every_kind.h"
#include "tests/support/support.h"
#include "ui/editor/code_editor.h"
#include "ui/runs/runs_model.h"
#include "ui/runs/runs_tab.h"
#include "ui/session/live_session.h"
#include "ui/session/session_view.h"
#include "ui/workbench/workspace.h"

using namespace wattlab;
using namespace wattlab::testing;
using namespace wattlab::ui;

namespace {

constexpr int timeout_ms = 60'000;

/// A window with no devices but those that a test feeds it.
struct Desk {
  void run() {
    emit workspace.run_finished(workspace.announce_run("scale"), made_up_job(), made_up_run(1));
  }

  void sample(double seconds) const {
    telemetry::Tick tick{.devices = {{.info = {.id = "cuda:0"}, .time = moment(seconds)}}};
    tick.devices[0].sample.set(telemetry::Metric::power, seconds);
    sampler->history()->record(tick);
  }

  Workspace workspace;
  std::shared_ptr<telemetry::Sampler> sampler =
      std::make_shared<telemetry::Sampler>(telemetry::SamplerOptions{.families = {}});
  QWidget window;
  RunsTab runs{workspace};
  LiveSession live{workspace, runs, sampler, &window};
};

/// Null if there is no such tab.
QWidget* open_tab(const SessionView& view, const QString& title) {
  auto* tabs = view.findChild<QTabWidget*>(QString(), Qt::FindDirectChildrenOnly);
  for (int i = 0; i < tabs->count(); ++i) {
    if (tabs->tabText(i) != title) continue;
    tabs->setCurrentIndex(i);
    return tabs->widget(i);
  }
  return nullptr;
}

std::string text_of(const SessionView& view, const QString& title) {
  const auto* page = qobject_cast<QTextBrowser*>(open_tab(view, title));
  return page == nullptr ? "" : page->toPlainText().toStdString();
}

/// One of its own, and not a part of another, such as a table's header.
bool is_control(const QWidget& widget) {
  for (const QWidget* outer = widget.parentWidget(); outer != nullptr;
       outer = outer->parentWidget()) {
    for (const char* kind : {"QAbstractItemView", "QComboBox", "QTabBar", "QsciScintillaBase"}) {
      if (outer->inherits(kind)) return false;
    }
  }
  if (widget.focusProxy() != nullptr || widget.inherits("QScrollArea")) return false;
  return widget.focusPolicy() != Qt::NoFocus || widget.inherits("QAbstractButton") ||
         widget.inherits("QAbstractItemView");
}

void answer(QDialog& dialog, const QString& field, const std::string& text) {
  auto* line = dialog.findChild<QLineEdit*>(field);
  line->setText(to_qt(text));
  dialog.accept();
}

}  // namespace

class SessionUiTest : public QObject {
  Q_OBJECT

 private slots:
  void a_programs_phases_become_bands_and_rows() {
    Scratch scratch;
    const fs::path socket = scratch.path("p/s");
    qputenv("WATTLAB_PHASES", socket.c_str());
    const auto restore = qScopeGuard([] { qunsetenv("WATTLAB_PHASES"); });
    Desk desk;
    QSignalSpy changed(&desk.live, &LiveSession::phases_changed);
    desk.live.listen_for_phases();
    desk.live.start_recording(scratch.path("s.wattlab"));
    QTRY_VERIFY(fs::exists(socket));

    const Descriptor program(::socket(AF_UNIX, SOCK_STREAM, 0));
    sockaddr_un address{};
    address.sun_family = AF_UNIX;
    socket.string().copy(address.sun_path, sizeof address.sun_path - 1);
    QTRY_COMPARE(
        ::connect(program.number(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0 ||
            errno == EISCONN,
        true);
    program.write_all("=train.py\n+a 0 <i>epoch\n+a 0 step\n-a 0\n");
    // The open one grows, and is still one band.
    QTRY_VERIFY_WITH_TIMEOUT(changed.size() >= 2, timeout_ms);
    const auto now = desk.sampler->timestamp(Clock::now());
    const auto bands = desk.sampler->history()->bands({now - Seconds(100), now});
    QCOMPARE(bands.size(), 2U);
    QCOMPARE(bands[0].label, "<i>epoch");
    QVERIFY(*bands[0].end - bands[0].begin > Seconds(0.5));

    QSignalSpy written(&desk.live, &LiveSession::written);
    desk.live.stop_recording();
    QVERIFY(written.wait(timeout_ms));
    SessionView view;
    view.open(scratch.path("s.wattlab"));
    QVERIFY(QSignalSpy(&view, &SessionView::loaded).wait(timeout_ms));
    QCOMPARE(view.session()->programs.size(), 1U);
    VERIFY_CONTAINS(text_of(view, "Programs"), "<i>epoch");
    const auto* table = view.findChild<QTreeWidget*>("phases");
    QCOMPARE(table->topLevelItem(0)->text(0), "<i>epoch");
    QCOMPARE(table->topLevelItem(0)->text(1), "1");
  }

  void initTestCase() {
    qputenv("XDG_CONFIG_HOME", scratch_.path().c_str());
    QCoreApplication::setAttribute(Qt::AA_DontUseNativeDialogs);
  }

  void record_keeps_what_came_before_and_after() {
    Desk desk;
    desk.sample(1);
    desk.run();
    desk.live.record_action()->trigger();
    QVERIFY(!desk.live.record_action()->isChecked());
    answer(*desk.window.findChild<QFileDialog*>(), "fileNameEdit", scratch_.path("live"));
    QVERIFY(desk.live.record_action()->isChecked());
    QVERIFY(desk.live.record_action()->text().endsWith("0:00"));

    desk.sample(2);
    desk.run();
    auto* model = desk.runs.findChild<QAbstractTableModel*>();
    QVERIFY(model->setData(model->index(0, RunsModel::name), "first"));
    desk.live.note_action()->trigger();
    answer(*desk.window.findChild<QInputDialog*>(), {}, "warm now");
    emit desk.workspace.sweep_ended(made_up_job(), every_kind().sweeps[0].sweep, Clock::now());
    for (int i = 0; i < 2; ++i) emit desk.workspace.roofs_known(every_kind().roofs[0]);
    QSignalSpy written(&desk.live, &LiveSession::written);
    desk.live.record_action()->trigger();
    QVERIFY(written.wait(timeout_ms));
    desk.live.save(scratch_.path("saved.wattlab"));
    QVERIFY(written.wait(timeout_ms));

    for (const char* name : {"live.wattlab", "saved.wattlab"}) {
      const Result<session::Session> read = session::load(scratch_.path(name));
      VERIFY_OK(read);
      QVERIFY(read->devices.at(0).times == std::vector({moment(1), moment(2)}));
      QVERIFY(read->runs.size() == 2 && read->sweeps.size() == 1 && read->roofs.size() == 1);
      QVERIFY(read->runs[0].name == "first" && read->runs[1].job.text == made_up_job().text);
      QCOMPARE(read->notes.at(0).text, "warm now");
    }
  }

  void record_asks_before_it_overwrites() {
    Desk desk;
    const fs::path old = scratch_.write("old.wattlab", "precious");
    desk.live.record_action()->trigger();
    bool asked = false;
    QTimer::singleShot(0, &desk.window, [&] {
      auto* question = desk.window.findChild<QMessageBox*>();
      asked = question != nullptr;
      if (asked) question->button(QMessageBox::No)->click();
    });
    answer(*desk.window.findChild<QFileDialog*>(), "fileNameEdit", scratch_.path("old"));
    QVERIFY(asked && !desk.live.is_recording());
    QCOMPARE(read_file(old, 100).value(), "precious");
  }

  void closing_asks_about_notes_and_sweeps_that_no_file_holds() {
    Desk desk;
    desk.window.show();
    const auto closes_after = [&](QMessageBox::StandardButton choice) {
      QTimer::singleShot(0, &desk.window,
                         [&] { desk.window.findChild<QMessageBox*>()->button(choice)->click(); });
      return desk.live.may_close();
    };
    desk.run();
    QVERIFY(desk.live.may_close());
    desk.live.add_note("fans at full");
    QVERIFY(!closes_after(QMessageBox::Cancel));
    QVERIFY(closes_after(QMessageBox::Discard));
    QVERIFY(!closes_after(QMessageBox::Save) && desk.window.isVisible());
    answer(*desk.window.findChild<QFileDialog*>(), "fileNameEdit", scratch_.path("noted"));
    QTRY_VERIFY_WITH_TIMEOUT(!desk.window.isVisible(), timeout_ms);
    QCOMPARE(session::load(scratch_.path("noted.wattlab")).value().notes.at(0).text,
             "fans at full");
    QVERIFY(desk.live.may_close());
    emit desk.workspace.sweep_ended(made_up_job(), every_kind().sweeps[0].sweep, Clock::now());
    QVERIFY(!closes_after(QMessageBox::Cancel));
  }

  void a_recording_that_fails_stops_and_says_why() {
    Desk desk;
    desk.live.start_recording(scratch_.path("no/such.wattlab"));
    QTRY_VERIFY_WITH_TIMEOUT(desk.window.findChild<QMessageBox*>() != nullptr, timeout_ms);
    QVERIFY(desk.window.findChild<QMessageBox*>()->text().contains("No such file"));
    QVERIFY(!desk.live.record_action()->isChecked());
  }

  void a_view_shows_every_kind() {
    SessionView view;
    view.resize(1024, 600);
    view.show();
    view.open("log.csv", [](const std::stop_token&) { return every_kind(); });
    QVERIFY(QSignalSpy(&view, &SessionView::loaded).wait(timeout_ms));
    VERIFY_CONTAINS(text_of(view, "Notes"), "<b>fans</b>");
    QCOMPARE(view.findChild<QTableWidget*>()->item(1, 1)->text(), "1.00 ms  2.0× faster");
    VERIFY_CONTAINS(text_of(view, "Programs"), "exit code 3");
    VERIFY_CONTAINS(text_of(view, "Machine"), "580.1");
    VERIFY_CONTAINS(open_tab(view, "Sweeps")->findChild<QLabel*>("summary")->text().toStdString(),
                    "Fastest: block=128");
    QVERIFY(open_tab(view, "Roofline") != nullptr);

    const QWidget& runs = *open_tab(view, "Runs");
    QTRY_VERIFY(runs.isVisible());
    QCOMPARE(runs.findChild<CodeEditor*>("source")->code(), made_up_job().text.value());
    QVERIFY(view.selected_runs() == std::vector{4});
    runs.findChild<QTableView*>("runs")->selectAll();
    QVERIFY(view.selected_runs() == std::vector({1, 4}));
    lab::Job restored;
    connect(&view, &SessionView::restore_requested, [&](const lab::Job& job) { restored = job; });
    runs.findChild<QPushButton*>("restore")->click();
    QTRY_VERIFY(restored.text == made_up_job().text);
    runs.findChild<QPushButton*>("band")->click();
    QVERIFY(view.selected_range() == every_kind().runs[1].time);
  }

  void a_view_follows_a_recording() {
    const fs::path path = scratch_.path("growing.wattlab");
    session::Recorder recorder(path, [] { return session::Session{.devices = made_up_devices()}; });
    VERIFY_OK(recorder.wait_until_open());
    SessionView view;
    view.show();
    view.open(path);
    QVERIFY(QSignalSpy(&view, &SessionView::loaded).wait(timeout_ms));
    QVERIFY(open_tab(view, "Runs") == nullptr);
    recorder.add(made_up_stored_run(1));
    QTRY_VERIFY_WITH_TIMEOUT(open_tab(view, "Runs") != nullptr, timeout_ms);
    QCOMPARE(view.session()->devices.at(0).times.size(), made_up_devices()[0].times.size());
  }

  void a_view_follows_a_growing_sweep() {
    const fs::path path = scratch_.path("sweeping.wattlab");
    const session::StoredSweep whole = every_kind().sweeps.at(0);
    session::StoredSweep begun = whole;
    begun.sweep.points.resize(1);
    begun.time.end = begun.time.begin + whole.time.length() / 2;
    session::Timeline timeline(session::Session{.sweeps = {begun}});
    timeline.extend({.sweeps = {whole}});
    const std::vector<telemetry::Band> bands = timeline.history()->bands(whole.time);
    QVERIFY(bands.size() == 1 && bands[0].end == whole.time.end);

    session::Recorder recorder(path, [&] { return session::Session{.sweeps = {begun}}; });
    VERIFY_OK(recorder.wait_until_open());
    SessionView view;
    view.show();
    view.open(path);
    QVERIFY(QSignalSpy(&view, &SessionView::loaded).wait(timeout_ms));
    const auto* points = open_tab(view, "Sweeps")->findChild<QTableView*>()->model();
    QCOMPARE(points->rowCount(), 1);
    recorder.add(whole);
    QVERIFY(whole.sweep.points.size() > 1);
    QTRY_COMPARE_WITH_TIMEOUT(points->rowCount(), std::ssize(whole.sweep.points), timeout_ms);
  }

  void every_control_of_a_view_has_a_name_and_takes_the_focus() {
    SessionView view;
    view.resize(1024, 600);
    view.show();
    view.open("log.csv", [](const std::stop_token&) { return every_kind(); });
    QVERIFY(QSignalSpy(&view, &SessionView::loaded).wait(timeout_ms));
    QVERIFY(view.minimumSizeHint().boundedTo({1024, 600}) == view.minimumSizeHint());
    int controls = 0;
    for (const QWidget* widget : view.findChildren<QWidget*>()) {
      if (!is_control(*widget)) continue;
      ++controls;
      const auto* button = qobject_cast<const QAbstractButton*>(widget);
      const QString name = widget->accessibleName() + (button != nullptr ? button->text() : "");
      const QByteArray which = widget->metaObject()->className() + (' ' + name).toUtf8();
      QVERIFY2(!name.isEmpty() && (widget->focusPolicy() & Qt::TabFocus) != 0, which);
    }
    QVERIFY(controls > 20);
  }

  void a_view_says_why_it_cannot_open_a_file() {
    SessionView view;
    view.open(scratch_.write("text.wattlab", "hello"));
    QVERIFY(QSignalSpy(&view, &SessionView::failed).wait(timeout_ms));
    QVERIFY(view.findChild<QLabel*>("hint")->text().contains("not a Wattlab session"));
    QVERIFY(view.session() == nullptr && view.selected_runs().empty());
  }

 private:
  Scratch scratch_;
};

QTEST_MAIN(SessionUiTest)
#include "session_ui_test.moc"
