#include "ui/data/data_view.h"

#include <QApplication>
#include <QCheckBox>
#include <QClipboard>
#include <QComboBox>
#include <QLabel>
#include <QLineEdit>
#include <QScrollBar>
#include <QSpinBox>
#include <QTableView>
#include <QToolButton>
#include <cmath>

#include "core/tensor/npy.h"
#include "tests/support/support.h"
#include "tests/ui/data/pictures.h"
#include "ui/common/theme.h"
#include "ui/data/colouring.h"
#include "ui/data/histogram_view.h"
#include "ui/data/tensor_table.h"
#include "ui/report/picture/drawing.h"

using namespace wattlab;
using namespace wattlab::testing;
using namespace wattlab::ui;
using enum ElementType;

namespace {

constexpr int timeout_ms = 120'000;
constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

Tensor made_by(ElementType type, const Shape& shape, const std::function<double(double)>& value) {
  Tensor tensor = Tensor::zeros(type, shape).value();
  for (std::size_t i = 0; i < tensor.size(); ++i) tensor.set(i, value(static_cast<double>(i)));
  return tensor;
}

Tensor counting(const Shape& shape) { return made_by(i32, shape, std::identity()); }

lab::Output output_of(const Tensor& got, const std::optional<Tensor>& expected = {}) {
  lab::Output output{.name = "y", .type = got.type(), .shape = got.shape(), .data = got};
  if (expected) output.comparison = compare(got, *expected, {}).value();
  output.expected = expected;
  return output;
}

/// The smallest rectangle round every pixel of that colour, within `area`.
QRect bounds_of(QWidget& widget, QRgb colour, const QRect& area) {
  const QPixmap picture = widget.grab();
  const QImage image = picture.toImage();
  QRect bounds;
  for (int y = 0; y < image.height(); ++y) {
    for (int x = 0; x < image.width(); ++x) {
      const QPoint at = QPoint(x, y) / picture.devicePixelRatio();
      if (image.pixel(x, y) == colour && area.contains(at)) bounds |= QRect(at, QSize(1, 1));
    }
  }
  return bounds;
}

}  // namespace

class DataViewTest : public QObject {
  Q_OBJECT

  std::unique_ptr<DataView> view_;

  template <typename Widget>
  Widget& part(const QString& name) const {
    return *view_->findChild<Widget*>(name);
  }
  QTableView& table() const { return part<QTableView>("values"); }
  QString cell(int row, int column) const {
    return table().model()->index(row, column).data().toString();
  }
  QString current_cell() const { return table().currentIndex().data().toString(); }
  QString label(const char* name) const {
    return part<QLabel>(name).text().replace(QChar::Nbsp, ' ');
  }

  ZoomCanvas& sharp(const char* name) const {
    auto& canvas = part<ZoomCanvas>(name);
    if (!QTest::qWaitFor([&] { return canvas.is_sharp(); }, timeout_ms)) qFatal("no picture came");
    return canvas;
  }

  void type_index(const QString& text) const {
    part<QLineEdit>("go_to").setText(text);
    QTest::keyClick(&part<QLineEdit>("go_to"), Qt::Key_Return);
  }

  void choose(const char* name, int index) const {
    part<QComboBox>(name).setCurrentIndex(index);
    emit part<QComboBox>(name).activated(index);
  }

 private slots:
  void init() {
    view_ = std::make_unique<DataView>("values", DataMode::table);
    view_->resize(460, 300);
    view_->show();
    QVERIFY(QTest::qWaitForWindowExposed(view_.get()));
  }

  void cleanup() {
    if (view_) keep_picture(*view_, QString("data_") + QTest::currentTestFunction());
    view_.reset();
  }

  void shows_every_type_and_shape_in_every_mode() {
    for (const ElementType type : all_element_types()) {
      for (const Shape& shape : {Shape{}, Shape{2, 0}, Shape{7}, Shape{2, 1, 3, 2}}) {
        const Tensor tensor = made_by(type, shape, [](double i) { return i == 0 ? 1 : 0; });
        view_->show_output(output_of(tensor));
        QCOMPARE(cell(0, 0), QString(tensor.size() > 0 ? "1" : ""));
        for (const DataMode mode : {DataMode::line, DataMode::histogram, DataMode::image}) {
          view_->set_mode(mode);
          QThreadPool::globalInstance()->waitForDone();
          QApplication::processEvents();
          QThreadPool::globalInstance()->waitForDone();
          QApplication::processEvents();
          view_->repaint();
        }
        QCOMPARE(view_->summary()->count, tensor.size());
        if (tensor.size() == 0) continue;
        QCOMPARE(sharp("picture").frame().image.pixel(0, 0), ramp(shape.empty() ? 0.5 : 1));
      }
    }
  }

  void reaches_every_row() {
    Tensor tensor = Tensor::zeros(u8, {2'000'001}).value();
    tensor.set(1'234'567, 7.0);
    tensor.set(2'000'000, 9.0);
    view_->show_output(output_of(tensor));
    // The summary takes its room from the table.
    QTRY_VERIFY_WITH_TIMEOUT(view_->summary(), timeout_ms);
    type_index("1234567");
    QCOMPARE(current_cell(), "7");
    QVERIFY(table().viewport()->rect().contains(table().visualRect(table().currentIndex())));
    QTest::keyClick(&table(), Qt::Key_End, Qt::ControlModifier);
    QCOMPARE(current_cell(), "9");

    // Paging down passes the end of the model's page without losing its place.
    QTest::keyClick(&table(), Qt::Key_Home, Qt::ControlModifier);
    QApplication::processEvents();
    QTest::keyClick(&table(), Qt::Key_PageDown);
    const std::size_t step = view_->current().value();
    view_->go_to(4 * 8'900);
    for (int press = 0; press < 150; ++press) {
      QTest::keyClick(&table(), Qt::Key_PageDown);
      QApplication::processEvents();
    }
    QCOMPARE(view_->current().value(), 4 * 8'900 + 150 * step);

    for (QScrollBar* bar : view_->findChildren<QScrollBar*>()) {
      if (bar->isVisible()) bar->setValue(bar->maximum());
    }
    const int last = table().model()->rowCount() - 1;
    QCOMPARE(cell(last, 0), "9");
    QVERIFY(table().rowViewportPosition(last) < table().viewport()->height());
    type_index("2000001");
    QVERIFY(label("notice").contains("past the end"));
  }

  void reaches_every_column() {
    view_->show_output(output_of(counting({3, 30'000})));
    type_index("2, 29000");
    QCOMPARE(current_cell(), "89000");
    QTest::keyClick(&table(), Qt::Key_Home);
    QCOMPARE(current_cell(), "60000");
  }

  void copies_with_every_digit() {
    view_->show_output(output_of(tensor_of(f64, {2, 2}, {0.123456789012, 2, not_a_number, -4})));
    table().selectAll();
    QTest::keyClick(&table(), Qt::Key_C, Qt::ControlModifier);
    QTRY_COMPARE_WITH_TIMEOUT(QApplication::clipboard()->text(), "0.123456789012\t2\nnan\t-4",
                              timeout_ms);
    view_->show_output(output_of(Tensor::zeros(u8, {TensorTable::most_copied + 1}).value()));
    table().selectAll();
    QTest::keyClick(&table(), Qt::Key_C, Qt::ControlModifier);
    QVERIFY(label("notice").contains("At most 1,048,576 cells"));
  }

  void slices_higher_ranks() {
    view_->show_output(output_of(counting({2, 3, 4, 5})));
    QCOMPARE(cell(1, 2), "7");
    part<QSpinBox>("axis_0").stepUp();
    QCOMPARE(cell(1, 2), "67");
    choose("rows", 1);
    QCOMPARE(cell(1, 2), "82");
    choose("columns", 1);
    QCOMPARE(cell(1, 2), "101");
    type_index("[0, 1, 3, 4]");
    QCOMPARE(current_cell(), "39");
    QCOMPARE(part<QSpinBox>("axis_2").value(), 3);

    view_->show_output(output_of(made_by(i32, {2, 3, 4, 5}, std::negate())));
    QCOMPARE(cell(4, 1), "-39");
  }

  void an_image_keeps_single_extremes_and_zooms_to_them() {
    Tensor tensor = made_by(f32, {1500, 2000}, [](double i) {
      return std::sin(std::fmod(i, 2000) / 90) * std::cos(i / 4e5);
    });
    const std::size_t spike = 700 * 2000 + 1234;
    tensor.set(spike, 3.0);
    tensor.set(200 * 2000 + 300, not_a_number);
    tensor.set(1400 * 2000 + 50, -infinity);
    view_->show_output(output_of(tensor));
    view_->set_mode(DataMode::image);
    QTRY_VERIFY_WITH_TIMEOUT(label("summary").startsWith("⚠ 1 NaN · 1 infinite · min -1 · max 3"),
                             timeout_ms);
    ZoomCanvas& image = sharp("picture");
    const QRect area = image.box_of(0).united(image.box_of(tensor.size() - 1)).toRect();
    const auto is_seen = [&](QRgb colour, std::size_t position) {
      const QRect found = bounds_of(image, colour, area);
      return found.isValid() &&
             (found.center() - image.box_of(position).center()).manhattanLength() < 5;
    };
    QVERIFY(is_seen(ramp(1), spike));
    QVERIFY(is_seen(nan_colour, 200 * 2000 + 300));
    QVERIFY(is_seen(minus_infinity_colour, 1400 * 2000 + 50));
    keep_picture(*view_, "data_image_whole");
    QVERIFY(to_svg(drawing_of(image)).contains("<image"));

    QTest::mouseClick(&image, Qt::LeftButton, {}, image.box_of(spike).center().toPoint());
    QTRY_COMPARE_WITH_TIMEOUT(image.readout(), "[700, 1234] = 3", timeout_ms);
    for (int press = 0; press < 8; ++press) QTest::keyClick(&image, '+');
    QVERIFY(sharp("picture").box_of(spike).width() > 20);
    QTest::keyClick(&image, Qt::Key_Down);
    QVERIFY(image.readout().startsWith("[701, 1234] = "));
    const QPointF before = image.box_of(spike).center();
    image.pan_by({30, -10});
    QVERIFY(
        (sharp("picture").box_of(spike).center() - before - QPointF(30, -10)).manhattanLength() <
        0.01);
  }

  void folds_a_flat_buffer() {
    view_->show_output(output_of(counting({900})));
    view_->set_mode(DataMode::image);
    QCOMPARE(sharp("picture").frame().image.size(), QSize(30, 30));
    part<QSpinBox>("image_width").setValue(40);
    QTRY_COMPARE_WITH_TIMEOUT(sharp("picture").frame().image.size(), QSize(40, 23), timeout_ms);
    QCOMPARE(qAlpha(sharp("picture").frame().image.pixel(39, 22)), 0);
  }

  void draws_colours_and_densities() {
    lab::Output photo = output_of(tensor_of(u8, {1, 2, 3}, {200, 0, 10, 0, 100, 0}));
    photo.view = lab::View::image;
    view_->show_output(photo);
    QCOMPARE(view_->mode(), DataMode::image);
    QCOMPARE(sharp("picture").frame().image.pixel(0, 0), qRgb(200, 0, 10));

    lab::Output flame = output_of(tensor_of(u32, {1, 2, 4}, {0, 0, 0, 0, 900, 300, 0, 5}));
    flame.view = lab::View::density;
    view_->show_output(flame);
    QCOMPARE(sharp("picture").frame().image.pixel(0, 0), qRgb(0, 0, 0));
    QCOMPARE(sharp("picture").frame().image.pixel(1, 0), qRgb(255, 85, 0));

    lab::Output counts = output_of(tensor_of(u32, {1, 3}, {0, 9, 9999}));
    counts.view = lab::View::density;
    view_->show_output(counts);
    QCOMPARE(sharp("picture").frame().image.pixel(1, 0), ramp(0.25));
  }

  void a_line_and_a_histogram_show_one_outlier() {
    Tensor tensor =
        made_by(f32, {1'000'000}, [](double i) { return std::sin(i / 5e4) + std::sin(i) / 5; });
    tensor.set(765'432, 4.0);
    tensor.set(100'000, not_a_number);
    tensor.set(300'000, infinity);
    view_->show_output(output_of(tensor));
    view_->set_mode(DataMode::line);
    QTRY_VERIFY_WITH_TIMEOUT(view_->summary(), timeout_ms);
    ZoomCanvas& line = sharp("line");
    const QRect spike =
        bounds_of(line, tone(Tone::accent).rgb(), {5, 5, line.width() - 10, line.height() / 3});
    QVERIFY(std::abs(spike.center().x() - line.box_of(765'432).center().x()) < 3);
    keep_picture(*view_, "data_line");

    view_->set_mode(DataMode::histogram);
    auto& histogram = static_cast<HistogramView&>(part<Canvas>("histogram"));
    QTRY_VERIFY_WITH_TIMEOUT(!histogram.distribution().bins.empty(), timeout_ms);
    QTest::keyClick(&histogram, Qt::Key_End);
    QVERIFY2(histogram.readout().endsWith("to 4: 1 of 1,000,000"), qPrintable(histogram.readout()));
    QVERIFY(bounds_of(histogram, tone(Tone::accent).rgb(),
                      {histogram.width() - 12, 5, 8, histogram.height() - 10})
                .isValid());
  }

  void a_mismatch_opens_on_its_map() {
    const Tensor expected = Tensor::zeros(f32, {4, 1000, 1000}).value();
    Tensor got = expected;
    got.set(17, 0.5);
    got.set(2'500'600, -3.0);
    got.set(3'999'999, 1.0);
    view_->show_output(output_of(got, expected));
    QCOMPARE(view_->mode(), DataMode::mismatches);
    const auto side_by_side = [&] {
      const QModelIndex at = part<QTableView>("side_by_side").currentIndex();
      QStringList cells{at.model()->headerData(at.row(), Qt::Vertical).toString()};
      for (const int column : {0, 1, 2}) cells << at.siblingAtColumn(column).data().toString();
      return cells.join('|');
    };
    QCOMPARE(side_by_side(), "✗ [2, 500, 600]|-3|0|-3");
    ZoomCanvas& map = sharp("error_map");
    for (const std::size_t wrong : {17, 2'500'600, 3'999'999}) {
      const QPoint place = map.box_of(wrong).center().toPoint();
      QVERIFY(bounds_of(map, tone(Tone::bad).rgb(), {place - QPoint(4, 4), QSize(9, 9)}).width() >=
              3);
    }
    keep_picture(*view_, "data_mismatches");
    for (const auto& [button, index] : {std::pair{"next", 3'999'999U},
                                        {"next", 17U},
                                        {"previous", 3'999'999U},
                                        {"worst", 2'500'600U}}) {
      part<QToolButton>(button).click();
      QTRY_COMPARE_WITH_TIMEOUT(view_->current().value(), index, timeout_ms);
    }
    QTest::mouseClick(&map, Qt::LeftButton, {}, map.box_of(17).center().toPoint() + QPoint(2, 2));
    QTRY_COMPARE_WITH_TIMEOUT(side_by_side(), "✗ [0, 0, 17]|0.5|0|0.5", timeout_ms);

    view_->set_mode(DataMode::table);
    QCOMPARE(current_cell(), "0.5");
    choose("shown", static_cast<int>(Shown::expected));
    QCOMPARE(current_cell(), "0");
    keep_picture(*view_, "data_wrong_table");
    view_->set_mode(DataMode::mismatches);
    view_->show_output(output_of(expected));
    QCOMPARE(view_->mode(), DataMode::table);
  }

  void a_large_tensor_waits_for_the_measurement() {
    lab::Output output = output_of(Tensor::zeros(u8, {2000, 2000}).value());
    output.view = lab::View::image;
    view_->set_measuring(true);
    view_->show_output(output);
    QThreadPool::globalInstance()->waitForDone();
    QApplication::processEvents();
    QVERIFY(!view_->summary() && !part<ZoomCanvas>("picture").isVisible());
    view_->set_measuring(false);
    QVERIFY(sharp("picture").isVisible());
  }

  void the_map_shades_errors_by_size() {
    const Tensor got =
        made_by(f32, {64, 64}, [](double i) { return std::pow(0.1, std::floor(i / 1024)) / 2; });
    view_->show_output(output_of(got, Tensor::zeros(f32, {64, 64}).value()));
    ZoomCanvas& map = sharp("error_map");
    const QImage picture = map.grab().toImage();
    const auto colour_at = [&](std::size_t index) {
      return picture.pixelColor(map.box_of(index).center().toPoint() * picture.devicePixelRatio());
    };
    QCOMPARE(colour_at(64 * 8 + 32), tone(Tone::bad));
    QVERIFY(colour_at(64 * 56 + 32).lightness() > colour_at(64 * 8 + 32).lightness() + 40);
    map.setFixedSize(8, 8);
    QVERIFY(!map.grab().isNull() && map.box_of(0).isValid());
  }

  void saves_npy() {
    const Scratch scratch;
    view_->show_output(output_of(counting({2, 3})));
    view_->save(scratch.path("é y.npy"));
    QTRY_COMPARE_WITH_TIMEOUT(label("notice"), "Saved é y.npy", timeout_ms);
    QCOMPARE(values_of(read_npy(scratch.path("é y.npy")).value()), values_of(counting({2, 3})));
    QCOMPARE(std::distance(fs::directory_iterator(scratch.path()), {}), 1);
    view_->save(scratch.path("none/y.npy"));
    QTRY_VERIFY_WITH_TIMEOUT(label("notice").contains("none/y.npy"), timeout_ms);

    view_->show_output(output_of(counting({3}), made_by(i32, {3}, [](double) { return 1; })));
    view_->set_mode(DataMode::table);
    choose("shown", static_cast<int>(Shown::difference));
    view_->save(scratch.path("d.npy"));
    QTRY_COMPARE_WITH_TIMEOUT(label("notice"), "Saved the differences in d.npy", timeout_ms);
    QCOMPARE(values_of(read_npy(scratch.path("d.npy")).value()), (std::vector<double>{-1, 0, 1}));
  }

  void can_be_cancelled_and_started_again() {
    view_->show_output(output_of(counting({64, 64})));
    view_->set_mode(DataMode::image);
    auto& image = part<ZoomCanvas>("picture");
    image.findChild<QToolButton*>("cancel")->click();
    QThreadPool::globalInstance()->waitForDone();
    QApplication::processEvents();
    QVERIFY(!image.is_sharp() && image.message().startsWith("Cancelled"));
    QTest::keyClick(&image, Qt::Key_Return);
    QCOMPARE(sharp("picture").frame().image.size(), QSize(64, 64));
  }

  void lets_go_of_its_data_when_destroyed_at_work() {
    const auto bytes = std::make_shared<std::vector<std::byte>>(4'000'000);
    for (const DataMode mode : {DataMode::line, DataMode::histogram, DataMode::image}) {
      init();
      view_->show_output(output_of(Tensor::view_of(u8, {2000, 2000}, *bytes, bytes).value()));
      view_->set_mode(mode);
      view_.reset();
    }
    QTRY_COMPARE_WITH_TIMEOUT(bytes.use_count(), 1, timeout_ms);
  }
};

QTEST_MAIN(DataViewTest)
#include "data_view_test.moc"
