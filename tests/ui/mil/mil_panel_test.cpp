#include "ui/mil/mil_panel.h"

#include <QAction>
#include <QComboBox>
#include <QDialogButtonBox>
#include <QLabel>
#include <QLineEdit>
#include <QListWidget>
#include <QMenu>
#include <QPushButton>
#include <QSignalSpy>
#include <QSpinBox>
#include <QTableView>

#include "tests/support/support.h"
#include "ui/common/theme.h"
#include "ui/data/data_view.h"
#include "ui/mil/graph_canvas.h"
#include "ui/mil/inspector.h"
#include "ui/mil/op_table.h"
#include "ui/mil/picture_inputs.h"
#include "ui/report/picture/drawing.h"
#include "ui/workbench/notice_bar.h"

using namespace wattlab;
using namespace wattlab::testing;
using namespace wattlab::ui;

namespace {

constexpr int timeout_ms = 120000;

fs::path example(const char* name) { return resource_folder() / "examples/mil" / name; }

/// Layers with a skip connection each, all of which use the input `mask`.
std::string deep_model(int layers) {
  std::string text = "program(1.3) { func main<ios18>(fp16 h0, fp16 mask) {\n";
  for (int i = 0; i < layers; ++i) {
    text += fmt::format(
        "fp16 a{0} = mul(x = h{0}, y = mask); fp16 b{0} = relu(x = a{0});\n"
        "fp16 h{1} = add(x = h{0}, y = b{0});\n",
        i, i + 1);
  }
  return text + fmt::format("}} -> (h{}); }}", layers);
}

}  // namespace

class MilPanelTest : public QObject {
  Q_OBJECT

  Workspace workspace_;
  std::unique_ptr<MilPanel> panel_;

  template <typename Widget>
  Widget& child(const char* name) const {
    return *panel_->findChild<Widget*>(name);
  }
  /// Without the zero-width spaces at which long words may break.
  QString label(const char* name) const { return child<QLabel>(name).text().remove(QChar(0x200B)); }
  GraphCanvas& canvas() const { return child<GraphCanvas>("graph"); }
  /// Of the selected op's "Weights" or "Output", once that is shown.
  std::optional<Summary> summary(const char* kind) const {
    const auto& data = child<DataView>("op_data");
    const bool shown =
        data.isVisible() && child<QComboBox>("op_tensors").currentText().startsWith(kind);
    return shown ? data.summary() : std::nullopt;
  }

  QString notice() const { return panel_->notice()->findChild<QLabel*>()->text(); }

  bool graph_updates() const {
    return QSignalSpy(panel_.get(), &MilPanel::graph_updated).wait(timeout_ms);
  }
  bool open(const fs::path& path) const { return panel_->open(path) && graph_updates(); }

  mil::NodeId node(std::string_view name) const {
    const auto& nodes = panel_->model()->graph.nodes;
    return std::ranges::find(nodes, name, &mil::GraphNode::name) - nodes.begin();
  }

  void click(std::string_view name) const {
    canvas().fit();
    QTest::mouseClick(canvas().viewport(), Qt::LeftButton, {},
                      canvas().rect_of(node(name)).center());
  }

  void replace(const QString& before, const QString& after) const {
    panel_->editor()->findFirst(before, false, true, false, true, true, 0, 0);
    panel_->editor()->replace(after);
  }

  std::optional<lab::RunStatus> run() const {
    std::optional<lab::RunStatus> status;
    const QObject context;
    connect(panel_.get(), &KernelPanel::ran, &context,
            [&](const lab::Job&, const lab::Run& done) { status = done.status; });
    lab::Job job = panel_->make_job(lab::Task::run);
    job.measure.reset();
    job.device = "cpu";
    panel_->start(job);
    return QTest::qWaitFor([&] { return status.has_value(); }, timeout_ms) ? status : std::nullopt;
  }

 private slots:
  void init() {
    panel_ = std::make_unique<MilPanel>(workspace_);
    panel_->resize(1280, 640);
    panel_->show();
  }
  void cleanup() { panel_.reset(); }

  void shows_a_clicked_op_with_its_weights_and_then_its_output() {
    QVERIFY(open(example("transformer.toml")));
    QCOMPARE(panel_->model()->graph.nodes.size(), 29U);
    click("up");
    QVERIFY(label("op_heading").contains("conv"));
    QVERIFY(label("op_details").contains("up = conv(x = normed_again, weight = w_up);"));
    QCOMPARE(panel_->editor()->highlighted_lines(),
             std::vector{panel_->model()->graph.nodes[node("up")].position.line});
    QTRY_VERIFY(summary("Weights"));
    QCOMPARE(summary("Weights")->count, 512U);
    QVERIFY(!summary("Output"));

    QCOMPARE(run(), lab::RunStatus::ok);
    click("active");
    QVERIFY(label("op_heading").contains("mul"));
    QTRY_VERIFY_WITH_TIMEOUT(summary("Output"), timeout_ms);
    QCOMPARE(summary("Output")->count, 256U);
    // The least value of gelu.
    QVERIFY(std::abs(summary("Output")->extent.low + 0.17) < 0.005);
    child<DataView>("op_data").set_mode(DataMode::table);
    QVERIFY(child<QTableView>("op_values").isVisible());
  }

  void can_be_closed_at_any_stage() {
    const std::array<std::function<bool()>, 3> stages{
        [&] { return panel_->open(example("transformer.toml")).has_value(); },
        [&] { return graph_updates() && run() == lab::RunStatus::ok; },
        [&] { return (click("active"), panel_->findChild<Inspector*>()->isVisible()); }};
    for (std::size_t last = 0; last < stages.size(); ++last) {
      for (std::size_t stage = 0; stage <= last; ++stage) QVERIFY(stages[stage]());
      init();
      QThreadPool::globalInstance()->waitForDone();
      QApplication::processEvents();
    }
  }

  void draws_the_whole_graph_for_saving() {
    QVERIFY(open(example("transformer.toml")));
    const QString svg = to_svg(canvas().drawing());
    QVERIFY(svg.contains(">conv<") && svg.contains(">softmax<"));
  }

  void searches_and_zooms() {
    QVERIFY(open(example("transformer.toml")));
    QTest::keyClicks(&child<QLineEdit>("search"), "CONV");
    QCOMPARE(label("found"), "1 of 6");
    QTest::keyClick(&child<QLineEdit>("search"), Qt::Key_Return, Qt::ShiftModifier);
    QCOMPARE(label("found"), "6 of 6");
    QVERIFY(label("op_heading").contains("down"));
    QVERIFY(canvas().viewport()->rect().contains(canvas().rect_of(node("down"))));
    const int width = canvas().rect_of(0).width();
    QTest::keyClick(&canvas(), Qt::Key_Plus);
    QVERIFY(canvas().rect_of(0).width() > width);
  }

  void sorts_the_table_and_totals_it() {
    QVERIFY(open(example("transformer.toml")));
    QVERIFY2(label("totals").contains("27 ops") && label("totals").contains("2.11 k parameters"),
             qPrintable(label("totals")));
    auto& table = child<QTableView>("ops");
    table.sortByColumn(OpModel::parameters, Qt::DescendingOrder);
    QCOMPARE(table.model()->index(0, OpModel::name).data(), "up");
    table.selectRow(1);
    QVERIFY(label("op_heading").contains("down"));
  }

  void follows_edits_and_keeps_the_graph_through_an_error() {
    QVERIFY(open(example("conv1x1.toml")));
    replace("= conv(", "= conv((");
    QVERIFY(graph_updates());
    QVERIFY(label("graph_message").contains("has an error"));
    QCOMPARE(panel_->model()->faces.size(), 3U);
    replace("= conv((", "= conv(");
    replace("0.0,", "1.0,");
    QVERIFY(graph_updates());
    QCOMPARE(label("graph_message"), "");
    QCOMPARE(run(), lab::RunStatus::mismatch);
  }

  void opens_a_model_that_cannot_run() {
    const Scratch scratch;
    scratch.write("m.mlmodelc/model.mil",
                  "program(1.3) { func main<ios18>(tensor<fp16, [2]> x) {\n"
                  "tensor<fp16, [2]> w = const()[val = tensor<fp16, [2]>("
                  "BLOBFILE(path = \"@model_path/<b>.bin\", offset = 64))];\n"
                  "tensor<fp16, [2]> y = novel(x = x, y = w); } -> (y); }");
    QVERIFY(open(scratch.path("m.mlmodelc")));
    QVERIFY(panel_->editor()->text().contains("novel") && !panel_->source_modified());
    click("y");
    QVERIFY(label("op_heading").contains("&lt;b&gt;.bin is missing"));
    QVERIFY(label("op_heading").contains("cpu cannot run this op"));
    QCOMPARE(run(), lab::RunStatus::error);
  }

  void the_warning_of_one_op_stands_out_and_outlasts_a_run() {
    const Scratch scratch;
    std::string text = "program(1.3) { func main<ios18>(tensor<fp32, [2]> h0) {\n";
    for (int i = 0; i < 8; ++i) {
      text += fmt::format("tensor<fp32, [2]> h{} = relu(x = h{});\n", i + 1, i);
    }
    text += "tensor<fp32, [2]> y = gelu(x = h8);\n} -> (y); }";
    QVERIFY(open(scratch.write("m.mil", text)));
    const auto& problems = child<QListWidget>("findings");
    const auto about_gelu = [&] { return problems.findItems("ANE: gelu", Qt::MatchContains); };
    QTRY_COMPARE_WITH_TIMEOUT(about_gelu().size(), 1, timeout_ms);
    QCOMPARE(run(), lab::RunStatus::ok);
    QCOMPARE(about_gelu().size(), 1);
    QTest::mouseClick(problems.viewport(), Qt::LeftButton, {},
                      problems.visualItemRect(about_gelu().front()).center());
    QVERIFY(canvas().isVisible() && label("op_heading").contains("gelu"));
    QVERIFY(label("op_heading").contains("Source: mechramc/Orion"));
    QTest::keyClicks(&child<QLineEdit>("search"), "ANE");
    QCOMPARE(label("found"), "1 of 3");  // With the fp32 input and output.
  }

  void edits_a_package_and_expands_its_weights() {
    SKIP_WITHOUT_CORPUS();
    QVERIFY(open(*corpus("mil/palette4_mlp/case.toml")));
    QTest::keyClicks(&child<QLineEdit>("search"), "linear");
    QTRY_VERIFY(summary("Weights"));
    QVERIFY(summary("Weights")->extent.low < 0);
    QCOMPARE(run(), lab::RunStatus::ok);
    replace("= linear(bias = ", "= linear(bias = no_");
    QCOMPARE(run(), lab::RunStatus::error);
  }

  void lays_out_a_deep_model_in_order_and_without_overlap() {
    const Scratch scratch;
    QVERIFY(open(scratch.write("deep.mil", deep_model(200))));
    const ModelDocument& document = *panel_->model();
    const GraphLayout& layout = document.layout;
    QVERIFY(!layout.tags.empty());
    QCOMPARE(layout.routes.size(), document.graph.edges.size());
    for (const EdgeRoute& route : layout.routes) {
      const mil::GraphEdge& edge = document.graph.edges[route.edge];
      QVERIFY(layout.boxes[edge.from].bottom() < layout.boxes[edge.to].top());
      QVERIFY(layout.boxes[edge.to].adjusted(-3, -3, 3, 3).contains(route.path.currentPosition()));
    }
    for (std::size_t a = 0; a < layout.boxes.size(); ++a) {
      QVERIFY(std::none_of(layout.boxes.begin(), layout.boxes.begin() + a,
                           [&](const QRectF& b) { return b.intersects(layout.boxes[a]); }));
    }
  }

  void draws_nested_blocks() {
    QVERIFY(open(project_file("tests/core/mil/everything.mil")));
    const auto& boxes = panel_->model()->layout.boxes;
    QVERIFY(boxes.at(node("next")).bottom() < boxes.at(node("n")).top());
    for (std::size_t step = 0; step < boxes.size(); ++step)
      QTest::keyClick(&canvas(), Qt::Key_Down);
    QVERIFY(label("op_heading").contains("output"));
  }

  void a_profile_colours_the_graph_and_points_at_the_overflow() {
    const Scratch scratch;
    QVERIFY(open(scratch.write("m.mil", R"(program(1.3) { func main<ios18>(tensor<fp16, [64]> x) {
      tensor<fp16, [64]> big = add(x = x, y = fp16(300));
      tensor<fp16, [64]> square = mul(x = big, y = big);
      tensor<fp16, [64]> y = erf(x = square); } -> (y); })")));
    auto& colour_by = child<QComboBox>("colour_by");
    colour_by.setCurrentText("Neural Engine");
    QCOMPARE(canvas().tints().at(node("y")).label, "unknown");
    panel_->choose_device("cpu");
    child<QPushButton>("profile_layers").click();
    QTRY_VERIFY_WITH_TIMEOUT(
        label("layers_summary").contains("mul 'square' is the first op to overflow"), timeout_ms);
    QCOMPARE(colour_by.currentText(), "Drift from f32");
    QCOMPARE(canvas().tints().at(node("square")).tone, Tone::bad);
    QVERIFY(label("op_heading").contains("64 infinite or NaN"));
    colour_by.setCurrentText("Infinities and NaNs");
    QCOMPARE(canvas().tints().at(node("square")).label, "64");
    QCOMPARE(canvas().tints().at(node("y")).strength, 0);
    auto& table = child<QTableView>("layers");
    QVERIFY(table.isVisible());
    table.sortByColumn(OpModel::max, Qt::AscendingOrder);
    QCOMPARE(table.model()->index(0, OpModel::name).data(), "y");
    replace("300", "3");
    QVERIFY(!table.isVisible() && canvas().tints().empty());
  }

  void rewrites_an_op_and_saves_the_package() {
    const Scratch scratch;
    QVERIFY(open(scratch.write("m.mil", R"(program(1.3) { func main<ios18>(tensor<fp16, [64]> x) {
      tensor<fp16, [64]> a = gelu(x = x);
      tensor<fp16, [64]> y = gelu(x = a); } -> (y); })")));
    const auto gelus = [&] { return panel_->editor()->text().count("gelu("); };
    click("y");
    QVERIFY(label("op_heading").contains("Rewrite this gelu"));
    emit child<QLabel>("op_heading").linkActivated("rewrite");
    QVERIFY(graph_updates());
    QVERIFY(notice().contains("Rewrote 1 op. The outputs agree"));
    QVERIFY(gelus() == 1 && panel_->editor()->text().contains("a = gelu("));
    child<QMenu>("rewrite").actions().at(0)->trigger();
    QVERIFY(graph_updates());
    QVERIFY(gelus() == 0 && !child<QMenu>("rewrite").menuAction()->isVisible());

    panel_->save_package(scratch.path("new.mlpackage"));
    QTRY_VERIFY(notice().startsWith("Saved"));
    panel_->editor()->undo();
    QCOMPARE(gelus(), 1);
    QVERIFY(open(scratch.path("new.mlpackage")));
    QCOMPARE(panel_->editor()->text().count("= tanh("), 2);
  }

  void an_image_input_takes_a_picture() {
    const Scratch scratch;
    QImage picture(8, 4, QImage::Format_RGB32);
    picture.fill(QColor(10, 20, 200));
    QVERIFY(picture.save(scratch.path("p.png").c_str()) &&
            picture.save(scratch.path("p.jpg").c_str()));
    const auto grey = read_picture(scratch.path("p.jpg"), {1, 1, 2, 3}, ImageLayout::grayscale);
    VERIFY_OK(grey);
    QCOMPARE(grey->size(), 6U);
    VERIFY_FAILS(read_picture(scratch.path("p.png"), {3, 2, 2}, ImageLayout::rgb), "not [3, 2, 2]");
    scratch.write("m.mlmodelc/model.mil", R"(program(1.3) {
      func main<ios18>(tensor<fp32, [1, 3, 1, 2]> x) {
        tensor<fp32, [1, 3, 1, 2]> y = relu(x = x); } -> (y); })");
    scratch.write("m.mlmodelc/metadata.json",
                  R"([{"inputSchema": [{"name": "x", "type": "Image", "colorspace": "BGR"}]}])");
    QVERIFY(open(scratch.write("m.toml", R"(source = "m.mlmodelc"
      arg = [{ name = "x", file = "p.png" }]
      result = [{ name = "y", expect = [200, 200, 20, 20, 10, 10] }])")));
    QCOMPARE(run(), lab::RunStatus::ok);
  }

  void makes_and_runs_a_template() {
    const Scratch scratch;
    QVERIFY(open(example("conv1x1.toml")));
    child<QAction>("template").trigger();
    child<QComboBox>("kind").setCurrentIndex(1);
    child<QSpinBox>("positions").setValue(7);
    child<QLineEdit>("folder").setText(to_qt(scratch.path("new").string()));
    QSignalSpy written(panel_.get(), &MilPanel::model_written);
    panel_->findChild<QDialogButtonBox*>()->button(QDialogButtonBox::Ok)->click();
    QVERIFY(written.wait(timeout_ms));
    QVERIFY(panel_->experiment().source.ends_with("conv1x1.mil"));
    QVERIFY(open(written.front().front().toString().toStdString()));
    QVERIFY(panel_->editor()->text().contains("[1, 1, 7, 256]> y = matmul"));
    QCOMPARE(run(), lab::RunStatus::ok);
  }
};

QTEST_MAIN(MilPanelTest)
#include "mil_panel_test.moc"
