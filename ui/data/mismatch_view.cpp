#include "ui/data/mismatch_view.h"

#include <QBoxLayout>
#include <QPainter>
#include <QToolButton>
#include <array>
#include <cmath>

#include "ui/common/theme.h"
#include "ui/data/tensor_table.h"
#include "ui/data/zoom_canvas.h"

namespace wattlab::ui {
namespace {

bool is_wrong(const Extent& errors) { return errors.high > 0 || errors.has_special(); }

/// Each shade stands for errors a tenth the size of those of the one before.
constexpr std::array opacities{1.0, 0.72, 0.5, 0.32};

/// Draws a slice of Shown::error. A cell is a few pixels wide, and has the shade of its worst
/// element.
class ErrorMap : public ZoomCanvas {
 public:
  ErrorMap() : ZoomCanvas("Map of the mismatches", "Click a mark to go there; wheel to zoom") {
    setObjectName("error_map");
  }

 protected:
  QRect plot() const override {
    const int labels = fontMetrics().horizontalAdvance(row_label(slice().height() - 1));
    const QRect area = free_area().adjusted(std::min(labels, width() / 3) + 6, 4, -4, -2);
    return {area.topLeft(), area.size().expandedTo({1, 1})};
  }
  double cells_per_pixel() const override { return 1.0 / 3; }
  double usual_value() const override { return 0; }

  QSizeF fitted_scale() const override {
    constexpr double largest_side = 32;
    const QSizeF filling = ZoomCanvas::fitted_scale();
    const double side = std::max(largest_side, std::min(filling.width(), filling.height()) / 4);
    return filling.boundedTo({side, side});
  }

  QString describe(std::size_t position) const override {
    return element_text(slice().values().as(Shown::got), position);
  }

  void draw_frame(QPainter& painter) const override {
    draw_key(painter);
    label_rows(painter);
    painter.setClipRect(plot());
    painter.fillRect(filled_area(), ground());
    const QRectF last = box_of(slice().size() - 1);
    painter.fillRect(QRectF(last.topRight(), QPointF(width(), last.bottom())), palette().base());
    const std::vector<Mark> marks = wrong_cells();
    std::array<QColor, opacities.size()> colours;
    for (std::size_t shade = 0; shade < colours.size(); ++shade) colours[shade] = colour_of(shade);
    part_slices(painter);
    for (const Mark& mark : marks) painter.fillRect(mark.box, colours[mark.shade]);

    painter.setClipRect(plot().adjusted(-9, -9, 9, 9));
    constexpr std::size_t most_circled = 24;
    constexpr double radius = 8;
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(QPen(colours.front(), 1.5));
    for (const auto& [box, shade] : marks) {
      if (marks.size() <= most_circled && std::max(box.width(), box.height()) < radius) {
        painter.drawEllipse(box.center(), radius, radius);
      }
    }
    ring_marked(painter);
  }

 private:
  struct Mark {
    QRectF box;
    std::size_t shade = 0;
  };

  QColor ground() const { return blend(palette().color(QPalette::Base), tone(Tone::grid), 0.6); }
  QColor colour_of(std::size_t shade) const {
    return blend(ground(), tone(Tone::bad), opacities[shade]);
  }
  double worst_error() const { return layers().front().extent().high; }

  double bound_of(std::size_t shade) const { return worst_error() / std::pow(10, shade); }

  std::size_t shade_of(const Extent& errors) const {
    if (errors.has_special()) return 0;
    std::size_t shade = 0;
    while (shade + 1 < opacities.size() && errors.high <= bound_of(shade + 1)) ++shade;
    return shade;
  }

  /// Joined where cells of one shade touch in a row.
  std::vector<Mark> wrong_cells() const {
    const QRectF area = area_of(frame().region);
    const QSize cells = frame().region.cells;
    const QSizeF each(area.width() / cells.width(), area.height() / cells.height());
    std::vector<Mark> marks;
    auto cell = frame().extents.begin();
    for (int y = 0; y < cells.height(); ++y) {
      for (int x = 0; x < cells.width(); ++x, ++cell) {
        if (!is_wrong(*cell)) continue;
        const Mark mark{{area.topLeft() + QPointF(x * each.width(), y * each.height()), each},
                        shade_of(*cell)};
        const bool joins = x > 0 && is_wrong(cell[-1]) && marks.back().shade == mark.shade;
        joins ? marks.back().box.setRight(mark.box.right()) : marks.push_back(mark);
      }
    }
    return marks;
  }

  /// The length of the axis that runs down the map.
  std::size_t rows_in_a_slice() const {
    const Shape& shape = slice().values().shape();
    std::size_t elements = 1;
    for (std::size_t axis = shape.size(); axis-- > 0 && elements <= slice().width();) {
      elements *= shape[axis];
    }
    return std::max<std::size_t>(1, elements / slice().width());
  }

  QString row_label(std::size_t row) const {
    return place_text(slice().values(), row * slice().width());
  }

  /// Calls `visit(row, y)` for every nth row in view, with the height of its top.
  void for_rows(std::size_t nth, const std::function<void(std::size_t, double)>& visit) const {
    const auto top = static_cast<std::size_t>(std::max(0.0, to_elements(plot().topLeft()).y()));
    for (std::size_t row = (top + nth - 1) / nth * nth; row < slice().height(); row += nth) {
      const double y = to_pixels(QPointF(0, static_cast<double>(row))).y();
      if (y > plot().bottom()) break;
      if (y > plot().top() - 1) visit(row, y);
    }
  }

  double height_of(std::size_t rows) const {
    return box_of(0).height() * static_cast<double>(rows);
  }

  void label_rows(QPainter& painter) const {
    const int line = fontMetrics().height();
    std::size_t nth = height_of(rows_in_a_slice()) > plot().height() / 2.0 ? 1 : rows_in_a_slice();
    while (nth < slice().height() && height_of(nth) < line) nth *= 2;
    const double right = filled_area().left();
    for_rows(nth, [&](std::size_t row, double y) {
      painter.drawLine(QPointF(right - 4, y), QPointF(right - 1, y));
      if (y + line / 2.0 > plot().bottom() + 3) return;
      painter.drawText(QRectF(0, y - line / 2.0, right - 6, line), Qt::AlignRight, row_label(row));
    });
  }

  void part_slices(QPainter& painter) const {
    constexpr double least_apart = 6;
    if (height_of(rows_in_a_slice()) < least_apart) return;
    const QRectF area = filled_area();
    for_rows(rows_in_a_slice(), [&](std::size_t row, double y) {
      if (row > 0)
        painter.fillRect(QRectF(area.left(), y - 0.5, area.width(), 1), palette().base());
    });
  }

  void draw_key(QPainter& painter) const {
    if (!(worst_error() > 0) || slice().size() == 1) return;
    const QFontMetrics metrics = fontMetrics();
    const int side = metrics.ascent() - 2;
    QPoint at(free_area().left(), free_area().bottom() + 3 + metrics.ascent());
    const auto write = [&](const QString& text) {
      painter.drawText(at, text);
      at.rx() += metrics.horizontalAdvance(text + "  ");
    };
    write("Off by up to");
    for (std::size_t shade = 0; shade < opacities.size(); ++shade) {
      const double bound = bound_of(shade);
      const QString label = QString::number(bound, 'g', bound < 1 ? 2 : 4);
      if (at.x() + side + metrics.horizontalAdvance(label) + 6 > width()) break;
      if (shade > 0 && bound < 1 && slice().values().as(Shown::got).are_integers()) break;
      painter.fillRect(at.x(), at.y() - side, side, side, colour_of(shade));
      at.rx() += side + 3;
      write(label);
    }
  }
};

/// The tensor's own rows, or whole slices where those rows would make a narrow strip.
std::size_t map_width(const Values& values) {
  constexpr std::size_t most_in_one_row = 64;
  constexpr std::size_t most_rows_for_each_column = 8;
  const std::size_t size = values.got.size();
  if (!default_slicing(values.shape(), false).rows) {
    return size <= most_in_one_row ? size : square_width(size);
  }
  std::size_t width = 1;
  for (std::size_t axis = values.shape().size(); axis-- > 0;) {
    const std::size_t wider = width * values.shape()[axis];
    if (wider == size || (width > 1 && size / width / width <= most_rows_for_each_column)) break;
    width = wider;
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
  column->addLayout(top, 3);
  column->addWidget(searching_);
  column->addWidget(table_, 2);
  table_->setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Ignored);
  table_->setMinimumHeight(4 * fontMetrics().height());

  connect(map_, &ZoomCanvas::chosen, this, &MismatchView::go_to);
  connect(table_, &TensorTable::clicked, this, &MismatchView::clicked);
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
