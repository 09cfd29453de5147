#include "ui/data/mismatch_view.h"

#include <QBoxLayout>
#include <QPainter>
#include <QToolButton>

#include "ui/common/theme.h"
#include "ui/data/tensor_table.h"
#include "ui/data/zoom_canvas.h"

namespace wattlab::ui {
namespace {

bool is_wrong(const Extent& errors) { return errors.high > 0 || errors.has_special(); }

/// Draws a slice of Shown::error. A cell is a few pixels wide, and wrong if any element in it is.
class ErrorMap : public ZoomCanvas {
 public:
  ErrorMap() : ZoomCanvas("Map of the mismatches", "Click a mark to go there; wheel to zoom") {
    setObjectName("error_map");
  }

 protected:
  QRect plot() const override { return free_area().adjusted(4, 4, -4, fontMetrics().height() - 4); }
  double cells_per_pixel() const override { return 1.0 / 3; }
  double usual_value() const override { return 0; }

  QString describe(std::size_t position) const override {
    return element_text(slice().values().as(Shown::got), position);
  }

  void draw_frame(QPainter& painter) const override {
    painter.setClipRect(plot());
    painter.fillRect(filled_area(), blend(palette().color(QPalette::Base), tone(Tone::grid), 0.6));
    const QRectF last = box_of(slice().size() - 1);
    painter.fillRect(QRectF(last.topRight(), QPointF(width(), last.bottom())), palette().base());
    const std::vector<QRectF> runs = wrong_runs();
    const QColor colour = tone(Tone::bad);
    for (const QRectF& run : runs) painter.fillRect(run, colour);

    painter.setClipRect(plot().adjusted(-9, -9, 9, 9));
    constexpr std::size_t most_circled = 24;
    constexpr double radius = 8;
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(QPen(colour, 1.5));
    for (const QRectF& run : runs) {
      if (runs.size() <= most_circled && std::max(run.width(), run.height()) < radius) {
        painter.drawEllipse(run.center(), radius, radius);
      }
    }
    ring_marked(painter);
  }

 private:
  /// Wrong cells, joined where they touch in a row.
  std::vector<QRectF> wrong_runs() const {
    const QRectF area = area_of(frame().region);
    const QSize cells = frame().region.cells;
    const QSizeF each(area.width() / cells.width(), area.height() / cells.height());
    std::vector<QRectF> runs;
    auto cell = frame().extents.begin();
    for (int y = 0; y < cells.height(); ++y) {
      for (int x = 0; x < cells.width(); ++x, ++cell) {
        if (!is_wrong(*cell)) continue;
        const QRectF box(area.topLeft() + QPointF(x * each.width(), y * each.height()), each);
        x > 0 && is_wrong(cell[-1]) ? runs.back().setRight(box.right()) : runs.push_back(box);
      }
    }
    return runs;
  }
};

/// The tensor's own rows, unless they are too few or too short to make a map.
std::size_t map_width(const Values& values) {
  constexpr std::size_t most_in_one_row = 64;
  const std::size_t size = values.got.size();
  const Slicing axes = default_slicing(values.shape(), false);
  if (!axes.rows) return size <= most_in_one_row ? size : square_width(size);
  std::size_t width = 1;
  for (std::size_t axis = values.shape().size(); axis-- > *axes.columns;) {
    width *= values.shape()[axis];
  }
  return width;
}

}  // namespace

MismatchView::MismatchView()
    : map_(new ErrorMap),
      table_(new TensorTable("side_by_side", "Got, expected and difference")),
      searching_(new SlowWork) {
  auto* buttons = new QVBoxLayout;
  buttons->setSpacing(2);
  const auto add_button = [&](const QString& text, const QString& tip, auto act) {
    auto* button = new QToolButton;
    button->setObjectName(text.toLower());
    button->setText(text);
    button->setToolTip(tip);
    button->setAccessibleName(tip);
    button->setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Fixed);
    connect(button, &QToolButton::clicked, this, act);
    buttons->addWidget(button);
  };
  add_button("Worst", "Go to the worst mismatch", [this] { go_to(worst_); });
  add_button("Previous", "Go to the previous mismatch", [this] { search(Direction::backwards); });
  add_button("Next", "Go to the next mismatch", [this] { search(Direction::forwards); });
  buttons->addStretch();

  auto* top = new QHBoxLayout;
  top->addWidget(map_, 1);
  top->addLayout(buttons);
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins({});
  column->setSpacing(4);
  column->addLayout(top, 1);
  column->addWidget(searching_);
  column->addWidget(table_, 1);
  table_->setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Ignored);
  table_->setMinimumHeight(4 * fontMetrics().height());

  connect(map_, &ZoomCanvas::chosen, this, &MismatchView::go_to);
  connect(table_, &TensorTable::noticed, this, &MismatchView::noticed);
  connect(table_, &TensorTable::chosen, this, [this](std::size_t index) {
    current_ = index;
    map_->mark(index);
    emit chosen(index);
  });
}

void MismatchView::show_mismatches(const Values& values, const Comparison& comparison) {
  searching_->stop();
  values_ = values.as(Shown::got);
  worst_ = comparison.worst ? comparison.worst->index : 0;
  current_ = 0;
  map_->show_slices({Slice(values.as(Shown::error)).folded(map_width(values))});
  table_->show_sheet({Slice(values_), Sheet::Form::side_by_side});
}

void MismatchView::clear() {
  searching_->stop();
  values_ = {};
  map_->show_slices({});
  table_->show_sheet({});
}

void MismatchView::mark(std::size_t index) {
  current_ = index;
  map_->mark(index);
  table_->mark(index);
}

void MismatchView::go_to(std::size_t index) {
  if (index >= values_.got.size()) return;
  mark(index);
  emit chosen(index);
}

void MismatchView::search(Direction direction) {
  if (!values_.expected) return;
  searching_->start(
      "Searching…",
      [values = values_, from = current_, direction](const Watch& watch) {
        return find_mismatch(values, from, direction, watch);
      },
      [this](std::optional<std::size_t> found) { go_to(found.value_or(current_)); });
}

}  // namespace wattlab::ui
