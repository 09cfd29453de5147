#include "ui/report/report.h"
#include "ui/report/names.h"

#include <QApplication>
#include <QClipboard>
#include <QFileDialog>
#include <QJsonDocument>
#include <QJsonObject>
#include <QLineEdit>
#include <QMessageBox>
#include <QPointer>
#include <QProgressDialog>
#include <QPushButton>
#include <QSemaphore>
#include <QSignalSpy>
#include <QSvgRenderer>
#include <QTimer>
#include <QXmlStreamReader>

#include "core/kernel/layers.h"
#include "core/session/store.h"
#include "tests/support/support.h"
#include "tests/ui/report/made_up_session.h"
#include "ui/monitor/chart.h"
#include "ui/monitor/monitor_tab.h"
#include "ui/report/charts.h"
#include "ui/report/export_menu.h"
#include "ui/report/findings.h"
#include "ui/report/sections.h"
#include "ui/runs/plot.h"

using namespace wattlab;
using namespace wattlab::testing;
using namespace wattlab::ui;

namespace {

const std::string hostile = "<script>alert(\"%1\")</script> & \x01é";
constexpr int timeout_ms = 120'000;

std::string findings_text(const session::Session& session) {
  QString text;
  for (const report::Conclusion& finding : report::findings_of(session))
    text += finding.lead + ' ' + finding.detail + '\n';
  return text.toStdString();
}

QStringList sections_of(const session::Session& session) {
  QStringList headings;
  for (const report::Block& block : report::compose(session, "title").blocks) {
    const auto* heading = std::get_if<report::Heading>(&block);
    if (heading != nullptr && !heading->minor) headings << heading->text;
  }
  return headings;
}

std::string contents(const fs::path& path) { return read_file(path, 64 << 20).value_or(""); }

/// The names of its elements, or the error if it is not XML.
QStringList elements_of(const QString& svg) {
  QStringList names;
  QXmlStreamReader reader(svg);
  while (!reader.atEnd()) {
    if (reader.readNext() == QXmlStreamReader::StartElement) names << reader.name().toString();
  }
  return reader.hasError() ? QStringList{reader.errorString()} : names;
}

QAction* action_of(const QMenu& menu, const QString& start) {
  for (QAction* action : menu.actions()) {
    if (action->text().remove('&').startsWith(start)) return action;
  }
  return nullptr;
}

/// Types `path` into the file dialog that `action` opens, and answers any question with `answer`.
/// Gives the number of questions.
int save_through_dialog(QAction& action, const fs::path& path, QMessageBox::StandardButton answer) {
  int questions = 0;
  QTimer user;
  QObject::connect(&user, &QTimer::timeout, [&] {
    QWidget* modal = QApplication::activeModalWidget();
    if (auto* box = qobject_cast<QMessageBox*>(modal)) {
      ++questions;
      box->button(answer)->click();
    } else if (auto* dialog = qobject_cast<QFileDialog*>(modal)) {
      // A dialog may be modal before its widgets exist.
      auto* name = dialog->findChild<QLineEdit*>("fileNameEdit");
      if (name == nullptr) return;
      name->setText(to_qt(path.string()));
      QMetaObject::invokeMethod(dialog, "accept", Qt::QueuedConnection);
    }
  });
  user.start(10);
  action.trigger();
  return questions;
}

}  // namespace

class ReportTest : public QObject {
  Q_OBJECT

  Scratch scratch_;
  fs::path stored_ = scratch_.path("block size é.wattlab");

  Captured export_to(const fs::path& name, const Command& flags = {}) const {
    Command words{"export", stored_, "-o", scratch_.path(name)};
    words.insert(words.end(), flags.begin(), flags.end());
    return testing::wattlab(words);
  }

 private slots:
  void initTestCase() {
    QApplication::setAttribute(Qt::AA_DontUseNativeDialogs);
    qputenv("XDG_CONFIG_HOME", scratch_.path("config").c_str());
    VERIFY_OK(session::save(stored_, MadeUpSession::full(hostile)));
  }

  void a_sweep_names_its_best_points_and_is_honest_about_noise() {
    MadeUpSession session;
    lab::Sweep& sweep = session.add_sweep("sgemm", 4, 1);
    VERIFY_CONTAINS(findings_text(session),
                    "block=64 tile=1 is the fastest and block=32 tile=1 is the lowest in energy.");
    VERIFY_CONTAINS(findings_text(session), "20% less energy than the fastest, for 25% more time");
    sweep.points[2] = testing::measured_point(sweep.points[2].params, Seconds(1.004e-3), 0.003);
    sweep.points[3] = testing::faulted_point(sweep.points[3].params, "a bad address");
    for (lab::Run& point : sweep.points) {
      if (point.measurement) point.measurement->energy.reset();
    }
    sweep.no_energy = "no sensor here";
    sweep.planned = 9;
    for (const char* part : {"is among the fastest.", "Within the noise of that is block=96 tile=1",
                             "Energy was not measured: no sensor here.", "a bad address",
                             "stopped after 4 of 9 points"})
      VERIFY_CONTAINS(findings_text(session), part);
    VERIFY_CONTAINS(report::named_chart(session, "sweep-energy").error().message(),
                    "energy was not measured (no sensor here)");
  }

  void a_sweep_comes_first_and_says_what_was_fixed() {
    MadeUpSession session;
    session.add_sweep("sgemm", 4, 2);
    session.sweeps[0].job.experiment.params = {{"n", 4096}, {"block", 32}};
    for (lab::Run& point : session.sweeps[0].sweep.points) {
      if (point.measurement) point.measurement->conditions.cold_cache = true;
    }
    QCOMPARE(sections_of(session).mid(0, 2), (QStringList{"Findings", "Sweeps"}));
    const QByteArray html = report::to_html(report::compose(session, "t")).value();
    for (const char* part : {"At every point: n=4096, cold cache.",
                             "lowest energy: block=32 tile=1", "the lowest energy"})
      VERIFY_CONTAINS(html.toStdString(), part);
  }

  void ticks_share_their_prefix_and_decimals() {
    const Figure figure{{.unit = "s"}, {.unit = "J"}, {{{0.9e-3, 1}}, {{1.1e-3, 2}}}};
    const QString svg = to_svg(draw_figure(figure, "t", {800, 300}));
    QVERIFY2(svg.contains(">0.90 ms<") && svg.contains(">1.00 ms<"), qPrintable(svg));
  }

  void only_right_answers_to_like_problems_are_ranked() {
    MadeUpSession session;
    session.add_run("plain", 1, {});
    session.add_run("padded", 0.5, {});
    session.add_run("racy", 0.1, {}).status = lab::RunStatus::mismatch;
    session.add_run("small", 0.01, {}).outputs[0].shape = {16};
    for (const char* part : {"padded is the fastest of 2 runs on buffers of the same shapes.",
                             "takes 2.0 times the time", "small takes", "1 of 4 runs failed.",
                             "Energy was not measured for any run. No sensor here."})
      VERIFY_CONTAINS(findings_text(session), part);
    session.add_run("again", 0.501, {});
    VERIFY_CONTAINS(findings_text(session), "but not clearly");
    session.add_run("once", 1, {}).measurement.reset();
    VERIFY_CONTAINS(findings_text(session), "once gave the expected answer. It was not timed.");
  }

  void namesakes_are_told_apart_by_what_differs() {
    MadeUpSession session;
    for (const int n : {1, 2, 2}) session.add_run("k", n, {}).params = {{"n", n}, {"same", 7}};
    report::give_runs_distinct_names(session);
    QCOMPARE(session.runs[0].name, "k n=1");
    QCOMPARE(session.runs[2].name, "k n=2 (run 3)");
  }

  void a_profile_s_findings_outlive_the_session_file() {
    lab::Run run = MadeUpSession::run_of(1, {});
    run.entry = "transpose";
    run.report.profile = {
        {.line = 1, .executions = 1000, .divergent_branches = 1},
        {.line = 2, .executions = 10, .sectors_needed = 40, .sectors_touched = 90},
        {.line = 3, .executions = 10, .bank_conflicts = 310}};
    session::Session made;
    made.runs = {
        session::stored_run(MadeUpSession::job_of("k"), run, MadeUpSession::between(0, 1))};
    VERIFY_OK(session::save(scratch_.path("profile.wattlab"), made));
    const session::Session read = session::load(scratch_.path("profile.wattlab")).value();
    QCOMPARE(read.runs[0].findings.size(), 2U);
    VERIFY_CONTAINS(findings_text(read), "transpose loses most at k.ptx:3.");
    const std::string html = report::to_html(report::compose(read, "t")).value().toStdString();
    for (const char* part : {"<td>k.ptx:2</td>", "310 extra passes", ">ret;</td>"})
      VERIFY_CONTAINS(std::string_view{html}, part);
  }

  void of_many_layers_the_slowest_and_the_first_to_overflow_are_listed() {
    LayerProfile profile;
    for (int index = 0; index < 100; ++index) {
      profile.layers.push_back(
          {.name = fmt::format("y{}", index), .op = "mul", .time = Seconds(1e-6 * index)});
    }
    profile.layers[2].nonfinite = 7;
    MadeUpSession session;
    session.add_run("model", 1, {}).report.layers = std::make_shared<LayerProfile>(profile);
    VERIFY_CONTAINS(findings_text(session), "model overflows.");
    const QByteArray html = report::to_html(report::compose(session, "t")).value();
    QVERIFY(html.contains("<td>y2</td>") && html.contains("<td>y99</td>"));
    QVERIFY(!html.contains("<td>y3</td>") && html.contains("These are 40 of 100 layers"));
  }

  void kernels_of_one_name_are_told_apart_by_their_files() {
    MadeUpSession session;
    session.add_run("saxpy", 1, 1).source = "/a/saxpy.ptx";
    session.add_run("saxpy", 2, 1).source = "/a/blas.mlir";
    const QByteArray html = report::to_html(report::compose(session, "t")).value();
    QVERIFY(html.contains("<td>saxpy.ptx</td>") && html.contains("<td>saxpy in blas.mlir</td>"));
  }

  void phases_are_drawn_where_they_ran() {
    const lab::Phases phases{.totals = {{.name = "step"}, {.name = "backward"}},
                             .spans = {{0, Seconds(0), Seconds(2)}, {1, Seconds(1), Seconds(2)}}};
    report::Blocks blocks;
    report::add_phases(phases, blocks);
    const QImage image = to_image(std::get<report::Charts>(blocks.at(0)).drawings.at(0));
    const auto is_drawn = [&](double across, int row) {
      const QPoint at(qRound(across * image.width()), image.height() * (2 * row + 1) / 6);
      return image.pixelColor(at) == tone(Tone::accent);
    };
    QVERIFY(is_drawn(0.3, 0) && is_drawn(0.9, 0) && !is_drawn(0.3, 1) && is_drawn(0.9, 1));
  }

  void a_lagging_sensor_gives_no_energy_for_less_than_its_window() {
    session::Session session;
    session::DeviceLog& log = session.devices.emplace_back();
    log.times = {session::Timestamp(Seconds(1)), session::Timestamp(Seconds(1.5))};
    log.columns[telemetry::Metric::power] = {100, 100};
    VERIFY_CONTAINS(findings_text(session), "used 50.0 J");
    log.info.power_window = Seconds(1);
    VERIFY_CONTAINS(findings_text(session), "too short a time to give an energy");
  }

  void runs_are_on_the_roofline() {
    MadeUpSession session;
    session.roofs = MadeUpSession::full("k").roofs;
    lab::KernelComparison& variants =
        session.add_comparison({{"naive", 100}, {"tiled", 1}, {"padded", 1.01}});
    // The last round was unusual.
    variants.kernels[1].run.measurement->time.median *= 3;
    const auto placed = report::runs_under(session, session.roofs[0]);
    QCOMPARE(placed.at(1).placement.operations_per_second,
             100 * placed.at(0).placement.operations_per_second);
    const QString svg = to_svg(report::named_chart(session, "roofline").value());
    QVERIFY(svg.contains("naive") && svg.contains("tiled and 1 more"));
  }

  void a_model_is_named_by_its_folder_once() {
    MadeUpSession session;
    session.add_run("model", 1, {});
    session.runs[0].job.experiment.source = "/models/encoder/model.mil";
    // The window's runs have been named already.
    for (int times = 0; times < 2; ++times) {
      report::give_runs_distinct_names(session);
      QCOMPARE(session.runs[0].name, "encoder/model");
    }
  }

  void error_bars_are_the_intervals() {
    MadeUpSession session;
    lab::Run& run = session.add_run("k", 1000, {});
    run.measurement->time.interval = {Seconds(0.25), Seconds(1.125)};
    const Figure::Mark mark = runs_figure(std::array{NamedRun{1, "k", &run}}, Cost::time).marks[0];
    QCOMPARE(mark.at.y() - mark.error_below.value_or(0), 0.25);
    QCOMPARE(mark.at.y() + mark.error, 1.125);
  }

  void a_chart_names_the_runs_that_it_draws() {
    MadeUpSession session;
    session.add_run("k", 1, 1);
    const lab::Run untimed;
    std::vector<NamedRun> runs(7, {1, "transpose tile=32", &session.runs[0].run});
    runs.resize(20, {2, "profiled", &untimed});
    QCOMPARE(runs_figure(runs, Cost::time).x.categories, QStringList(7, "transpose\ntile=32"));
  }

  void hosts_and_command_lines_go_in_only_when_asked_for() {
    session::Session session = MadeUpSession::full("k");
    session.origin = {.host = "vault", .description = "wattlab exec -- train --token hunter2"};
    session.programs.push_back({{"/opt/train", "--token", "hunter2"}, session.runs[0].time});
    session.runs[0].run.device = session.devices[0].info.id = "vault/cuda:0";
    const fs::path stored = scratch_.path("secret.wattlab");
    VERIFY_OK(session::save(stored, session));
    for (const char* name : {"secret.html", "secret.trace.json"}) {
      for (const bool asked : {false, true}) {
        Command words{"export", stored, "-o", scratch_.path(name), "--force"};
        if (asked) words.emplace_back("--identify");
        QCOMPARE(testing::wattlab(words).errors, "");
        const QString text = to_qt(contents(scratch_.path(name)));
        QVERIFY(text.contains("train"));
        QCOMPARE(text.contains("vault"), asked);
        QCOMPARE(text.contains("hunter2"), asked);
      }
    }
  }

  void a_comparison_says_whether_it_is_clear() {
    MadeUpSession session;
    lab::KernelComparison& comparison =
        session.add_comparison({{"/kernels/old", 1}, {"/kernels/new", 0.8}});
    VERIFY_CONTAINS(findings_text(session), "B (new) is 1.25× faster than A (old).");
    comparison.kernels[1].time_ratio = {0.4, 0.25, 0.5};
    comparison.kernels[1].run.report.emulated = true;
    VERIFY_CONTAINS(findings_text(session), "than A (old), emulated on the CPU.");
    VERIFY_CONTAINS(findings_text(session), "99% interval: 2.00× to 4.00× faster");
    comparison.kernels[1].time_ratio = {0.99, 0.97, 1.01};
    VERIFY_CONTAINS(findings_text(session), "do not clearly differ in time");
    comparison.kernels[1].time_ratio.reset();
    comparison.kernels[1].run.status = lab::RunStatus::mismatch;
    VERIFY_CONTAINS(findings_text(session), "could not be compared. B (new) does not match");
  }

  void variants_stand_side_by_side_after_saving() {
    MadeUpSession made;
    lab::KernelComparison& variants = made.add_comparison(
        {{"naive", 4}, {"tiled", 2}, {"racy", 0.1}, {"padded", 1}, {"wide", 8}});
    variants.kernels[2].run.status = lab::RunStatus::mismatch;
    variants.set_baseline(1);
    VERIFY_OK(session::save(scratch_.path("variants.wattlab"), made));
    const session::Session read = session::load(scratch_.path("variants.wattlab")).value();
    VERIFY_CONTAINS(findings_text(read), "padded is 2.0× faster than tiled.");
    VERIFY_CONTAINS(findings_text(read), "racy does not match");
    const std::string html = report::to_html(report::compose(read, "t")).value().toStdString();
    for (const char* part :
         {"tiled (baseline)", "8.00 ms (4.0× slower)", "GFLOP/s", "4000 (×2.00)"})
      VERIFY_CONTAINS(std::string_view{html}, part);
  }

  void a_sweep_over_sizes_names_no_fastest() {
    MadeUpSession session;
    for (lab::Run& point : session.add_sweep("sgemm", 4, 2).points) {
      point.first_launch_time = Seconds(1);
      point.outputs[0].shape = {std::get<std::int64_t>(point.params.at("block"))};
    }
    const QByteArray html = report::to_html(report::compose(session, "t")).value();
    QVERIFY(!html.contains("fastest") && html.contains("best of its size"));
    VERIFY_CONTAINS(findings_text(session), "8 of 8 points worked");
  }

  void readings_alone_give_energy_and_no_empty_section() {
    session::Session session;
    QCOMPARE(sections_of(session), QStringList{"Findings"});
    session.devices.push_back({{.id = "cuda:0"},
                               {MadeUpGpus::time_of(0), MadeUpGpus::time_of(10)},
                               {{telemetry::Metric::power, {100, 300}}}});
    VERIFY_CONTAINS(findings_text(session),
                    "cuda:0 used 2.00 kJ. It drew 200 W mean and 300 W peak");
    QCOMPARE(sections_of(session), (QStringList{"Findings", "Timeline", "Machine", "Method"}));
    session.devices[0].columns = {{telemetry::Metric::utilization, {10, 30}}};
    VERIFY_CONTAINS(findings_text(session), "No power was measured");
  }

  void every_chart_is_vectors_and_keeps_names_as_text_data() {
    QTest::addColumn<QString>("name");
    for (const char* name : {"timeline", "runs", "runs-energy", "timing:2", "sweep", "Sweep-Time:1",
                             "sweep-energy", "comparison", "roofline"})
      QTest::newRow(name) << name;
  }
  void every_chart_is_vectors_and_keeps_names_as_text() {
    QFETCH(QString, name);
    const Result<Drawing> chart =
        report::named_chart(MadeUpSession::full(hostile), name.toStdString());
    VERIFY_OK(chart);
    const QString svg = to_svg(*chart);
    const QStringList elements = elements_of(svg);
    QVERIFY2(elements.count("text") > 3, qPrintable(elements.join(' ')));
    QVERIFY(!elements.contains("image") && !elements.contains("script"));
    QCOMPARE(QSvgRenderer(svg.toUtf8()).defaultSize(), chart->size);
  }

  void the_html_stands_alone() {
    QCOMPARE(export_to("report.HTML").errors, "");
    const std::string html = contents(scratch_.path("report.HTML"));
    for (const char* absent : {"<script", "<img", "<link", "src=", "url(", "\x01"})
      QVERIFY2(html.find(absent) == std::string::npos, absent);
    VERIFY_CONTAINS(contents(scratch_.path("report.HTML")),
                    "&lt;script&gt;alert(&quot;%1&quot;)&lt;/script&gt; &amp;");
    VERIFY_CONTAINS(contents(scratch_.path("report.HTML")), "<h1>block size é</h1>");
    QCOMPARE(sections_of(MadeUpSession::full("")).size(), 10);
  }

  void the_pdf_has_text_and_numbered_pages() {
    QCOMPARE(export_to("report.pdf").errors, "");
    const std::string pdf = contents(scratch_.path("report.pdf"));
    QVERIFY(pdf.starts_with("%PDF") && pdf.find("/Subtype /Image") == std::string::npos);
    if (!find_program("pdftotext")) QSKIP("pdftotext is not installed");
    const auto text = capture({"pdftotext", scratch_.path("report.pdf"), "-"}, Seconds(60));
    VERIFY_OK(text);
    for (const char* part : {"Page 2 of", "<script>alert", "padded is the fastest"})
      VERIFY_CONTAINS(text->output, part);
  }

  void the_pdf_loses_nothing_after_a_page_break() {
    if (!find_program("pdftotext")) QSKIP("pdftotext is not installed");
    constexpr int sections = 40;
    report::Document document;
    for (int section = 0; section < sections; ++section) {
      report::Table table{{{"Column"}}, {}};
      table.rows.resize(3 + section * 7 % 11, {{QString("A cell of words. ").repeated(6)}});
      document.blocks.emplace_back(report::Heading{QString("Heading %1.").arg(section)});
      document.blocks.emplace_back(std::move(table));
      document.blocks.emplace_back(report::Paragraph{QString("Text %1.").arg(section)});
    }
    VERIFY_OK(write_file(scratch_.path("long.pdf"), report::to_pdf(document).toStdString()));
    const auto text = capture({"pdftotext", scratch_.path("long.pdf"), "-"}, Seconds(60));
    VERIFY_OK(text);
    for (int section = 0; section < sections; ++section) {
      VERIFY_CONTAINS(text->output, fmt::format("Heading {}.", section));
      VERIFY_CONTAINS(text->output, fmt::format("Text {}.", section));
    }
  }

  void a_large_session_gives_a_short_report() {
    MadeUpSession session;
    for (int index = 0; index < 1000; ++index) session.add_run("k", 1 + index * 0.01, 1);
    session.add_sweep("wide", 100, 100);
    const Result<QByteArray> html = report::to_html(report::compose(session, "large"));
    VERIFY_OK(html);
    QVERIFY2(html->size() < 3'000'000, qPrintable(QString::number(html->size())));
    VERIFY_CONTAINS(html->toStdString(), "These are 200 of 1000 runs");
  }

  void the_command_exports_parts() {
    const Captured picture = export_to("timing.png", {"--chart", "timing:2", "--json"});
    QCOMPARE(QJsonDocument::fromJson(picture.output.c_str())["format"].toString(), "png");
    QCOMPARE(QImage(to_qt(scratch_.path("timing.png").string())).size(), QSize(1600, 960));
    QCOMPARE(export_to("part.csv", {"--from", "9.95", "--to", "11.95"}).errors, "");
    QCOMPARE(std::ranges::count(contents(scratch_.path("part.csv")), '\n'), 1 + 2 * 20);
    QCOMPARE(export_to("part.html", {"--runs", "2-3"}).errors, "");
    VERIFY_CONTAINS(contents(scratch_.path("part.html")), "<h1>block size é, runs 2–3</h1>");
    VERIFY_CONTAINS(contents(scratch_.path("part.html")), "padded takes");
  }

  void the_command_refuses_data() {
    QTest::addColumn<QString>("words");
    QTest::addColumn<QString>("message");
    QTest::newRow("format") << "a.docx" << "must end in .html";
    QTest::newRow("chart") << "a.svg --chart timing:9" << "it has timeline, runs,";
    QTest::newRow("chart of data") << "a.csv --chart runs" << "--chart goes with";
    QTest::newRow("list") << "a.csv --runs 3-1" << "not a list of run numbers";
    QTest::newRow("no such run") << "a.html --runs 7" << "7";
    QTest::newRow("backwards") << "a.csv --from 5 --to 2" << "later than --from";
    QTest::newRow("past the end") << "a.csv --from 500" << "past the end";
    QTest::newRow("no folder") << "none/a.svg" << "cannot write";
  }
  void the_command_refuses() {
    QFETCH(QString, words);
    QFETCH(QString, message);
    Command flags;
    for (const QString& word : words.split(' ').mid(1)) flags.push_back(word.toStdString());
    const std::string name = words.section(' ', 0, 0).toStdString();
    const Captured refused = export_to(name, flags);
    QCOMPARE(refused.exit.code, 2);
    VERIFY_CONTAINS(refused.errors, message.toStdString());
    QVERIFY(!fs::exists(scratch_.path(name)));
  }

  void the_command_overwrites_only_when_told() {
    const fs::path kept = scratch_.write("kept.csv", "mine");
    VERIFY_CONTAINS(export_to("kept.csv").errors, "--force");
    QCOMPARE(contents(kept), "mine");
    QCOMPARE(export_to("kept.csv", {"--force"}).exit.code, 0);
    QVERIFY(contents(kept).starts_with("time,device"));
  }

  void without_the_window_program_it_says_so() {
    const fs::path alone = scratch_.path("wattlab");
    fs::copy_file(program_folder() / "wattlab", alone);
    const auto refused =
        capture({alone, "export", stored_, "-o", scratch_.path("b.pdf")}, Seconds(60));
    VERIFY_OK(refused);
    QCOMPARE(refused->exit.code, 4);
    VERIFY_CONTAINS(refused->errors, "drawn by wattlab-gui");
  }

  void the_menu_exports_the_selection_and_asks_before_overwriting() {
    QWidget window;
    ExportSource source{"live",
                        []() -> Result<session::Session> { return MadeUpSession::full("k"); }};
    ExportMenu menu([&] { return source; }, &window);
    QSignalSpy finished(&menu, &ExportMenu::finished);
    emit menu.aboutToShow();
    QVERIFY(!action_of(menu, "Selected runs")->isEnabled());
    source.runs = {2};
    emit menu.aboutToShow();
    action_of(menu, "Selected runs (1)")->setChecked(true);
    const fs::path output = scratch_.write("menu.html", "mine");
    QAction& html = *action_of(menu, "Report as HTML");
    QCOMPARE(save_through_dialog(html, scratch_.path("menu"), QMessageBox::No), 1);
    QVERIFY(html.isEnabled() && contents(output) == "mine");
    QCOMPARE(save_through_dialog(html, scratch_.path("menu"), QMessageBox::Yes), 1);
    QTRY_COMPARE_WITH_TIMEOUT(finished.size(), 1, timeout_ms);
    VERIFY_CONTAINS(contents(output), "<h1>live, run 2</h1>");
    action_of(menu, "Copy a screenshot")->trigger();
    QCOMPARE(QApplication::clipboard()->image().size(), window.grab().size());
  }

  void a_slow_export_shows_progress_and_can_be_cancelled() {
    QWidget window;
    const auto gate = std::make_shared<QSemaphore>();
    const auto read = [gate]() -> Result<session::Session> {
      gate->tryAcquire(1, timeout_ms);
      return MadeUpSession::full("k");
    };
    ExportMenu menu([&] { return ExportSource{"slow", read}; }, &window);
    QSignalSpy finished(&menu, &ExportMenu::finished);
    menu.export_to(scratch_.path("slow.pdf"), ExportMenu::Scope::whole);
    auto* progress = window.findChild<QProgressDialog*>();
    QTRY_VERIFY_WITH_TIMEOUT(progress->isVisible(), timeout_ms);
    progress->findChild<QPushButton*>()->click();
    gate->release();
    QVERIFY(finished.wait(timeout_ms));
    QCOMPARE(finished[0][0].toString(), "Export cancelled");
    QVERIFY(!fs::exists(scratch_.path("slow.pdf")));
  }

  void charts_are_copied_and_saved_by_keyboard() {
    const MadeUpSession session = MadeUpSession::full("k");
    MonitorTab tab(session::Timeline(session).history());
    tab.set_stored();
    tab.resize(1024, 600);
    Plot plot;
    const lab::Sweep& sweep = session.sweeps[0].sweep;
    plot.show_figure(cost_figure(sweep, lab::rank(sweep.points), Cost::time));
    plot.resize(500, 300);
    for (QWidget* chart : std::initializer_list<QWidget*>{tab.findChild<Chart*>(), &plot}) {
      chart->window()->show();
      QApplication::processEvents();
      QTest::keySequence(chart, QKeySequence::Copy);
      QCOMPARE(QApplication::clipboard()->image().width(), 2 * chart->width());
      QTest::keyClick(chart, Qt::Key_F10, Qt::ShiftModifier);
      // Newer versions of Qt close the menu, which deletes it, when the dialog opens.
      const QPointer<QMenu> menu = chart->findChild<QMenu*>();
      QVERIFY(menu != nullptr);
      const fs::path path = scratch_.path(chart->accessibleName().toStdString() + ".svg");
      save_through_dialog(*action_of(*menu, "Save as SVG"), path, QMessageBox::No);
      if (menu) menu->close();
      const QStringList elements = elements_of(to_qt(contents(path)));
      QVERIFY(elements.contains("path") && !elements.contains("image"));
    }
    QVERIFY(tab.findChild<Chart*>()->viewport().span() > Seconds(59.9));
  }
};

QTEST_MAIN(ReportTest)
#include "report_test.moc"
