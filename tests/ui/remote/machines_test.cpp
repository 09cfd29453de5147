#include "ui/remote/machines.h"

#include <QAction>
#include <QComboBox>
#include <QLabel>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QPushButton>
#include <csignal>

#include "core/base/text.h"
#include "core/experiment/experiment.h"
#include "core/lab/lab.h"
#include "core/lab/remote/route.h"
#include "tests/support/kernels.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::testing;
using namespace wattlab::ui;

namespace {

constexpr int long_wait_ms = 120'000;

struct Desk {
  Desk() { machines.action()->trigger(); }

  template <typename Widget>
  Widget* find(const char* name) const {
    return window.findChild<Widget*>(name);
  }
  void type_and_connect(const std::string& prefix) const {
    QLineEdit* line = find<QComboBox>("prefix")->lineEdit();
    line->setText(QString::fromStdString(prefix));
    QTest::keyClick(find<QComboBox>("prefix"), Qt::Key_Return);
  }
  std::string status() const { return find<QLabel>("status")->text().toStdString(); }
  std::optional<telemetry::DeviceState> state_of(const std::string& id) const {
    for (const telemetry::DeviceReport& report : sampler->history()->devices()) {
      if (report.info.id == id) return report.sample.state;
    }
    return std::nullopt;
  }

  QWidget window;
  Workspace workspace;
  std::shared_ptr<telemetry::Sampler> sampler = std::make_shared<telemetry::Sampler>();
  Machines machines{workspace, sampler, window};
};

}  // namespace

class MachinesTest : public QObject {
  Q_OBJECT

 private slots:
  void init() {
    qputenv("WATTLAB_LINK_TIMEOUT", "60");
    qputenv("WATTLAB_REMOTE_PROGRAM", (program_folder() / "wattlab").c_str());
  }

  void a_machine_joins_runs_reconnects_and_leaves() {
    using enum telemetry::DeviceState;
    const Scratch far;
    const std::string prefix =
        lab::join_words({project_file("tests/core/lab/remote/like_ssh.sh"), far.path()});
    Desk desk;
    desk.machines.remember_in(far.path("settings/machines.json"));
    desk.type_and_connect(prefix);
    QTRY_COMPARE_WITH_TIMEOUT(desk.machines.connected().size(), 1U, long_wait_ms);
    const std::string name = desk.machines.connected().front().name;
    const std::string cpu = name + "/cpu";
    QVERIFY(desk.workspace.offers(cpu) && desk.workspace.route_to(name) == prefix);
    QTRY_VERIFY_WITH_TIMEOUT(desk.state_of(cpu) == active && desk.state_of("cpu"), long_wait_ms);

    QStringList states;
    QObject::connect(&desk.machines, &Machines::changed, &desk.window,
                     [&] { states << desk.machines.action()->iconText().left(1); });
    ::kill(parse_integer<int>(trim(read_file(far.path("pid"), 99).value())).value(), SIGTERM);
    QTRY_COMPARE_WITH_TIMEOUT(states, (QStringList{"✗", "✓"}), long_wait_ms);

    far.write("k.ptx", "not what the editor holds");
    const lab::Job job{
        .experiment = lab::load_experiment(far.write("k.toml", ptx_experiment)).value(),
        .text = ptx_kernel(stores_index),
        .device = cpu};
    const lab::Run run = desk.workspace.lab()->run(job);
    QVERIFY(run.status == lab::RunStatus::ok && run.device == cpu && run.measurement);
    QCOMPARE(lab::resolve_device(*desk.workspace.lab(), cpu, lab::Language::ptx)->id, cpu);

    desk.find<QPushButton>("disconnect")->click();
    QVERIFY(!desk.workspace.offers(cpu) && desk.state_of(cpu) == gone);

    Desk later;
    later.machines.remember_in(far.path("settings/machines.json"));
    QCOMPARE(later.find<QComboBox>("prefix")->itemText(0).toStdString(), prefix);
    QVERIFY(!later.machines.is_connecting());
  }

  void a_missing_program_comes_with_a_command_to_copy() {
    qputenv("WATTLAB_REMOTE_PROGRAM", "/<b>absent");
    const Desk desk;
    desk.type_and_connect("env");
    const auto* command = desk.find<QPlainTextEdit>("command");
    QTRY_VERIFY_WITH_TIMEOUT(command->isVisible(), long_wait_ms);
    VERIFY_CONTAINS(desk.status(), "has no program /<b>absent");
    VERIFY_CONTAINS(command->toPlainText().toStdString(), (program_folder() / "wattlab").string());
  }

  void a_wait_shows_its_reason_and_can_be_cancelled() {
    const Desk desk;
    desk.type_and_connect("sh -c 'echo queued and waiting >&2; exec sleep 1000'");
    QTRY_COMPARE_WITH_TIMEOUT(desk.status(), "queued and waiting", long_wait_ms);
    QCOMPARE(desk.find<QPushButton>("start")->text(), "&Cancel");
    desk.find<QPushButton>("start")->click();
    QVERIFY(!desk.machines.is_connecting() && desk.status().empty());
  }
};

QTEST_MAIN(MachinesTest)
#include "machines_test.moc"
