#include "ui/runs/plot.h"

#include <qcustomplot.h>

#include <QApplication>
#include <QToolTip>
#include <QVBoxLayout>
#include <map>

#include "core/base/units.h"
#include "ui/common/widgets.h"
#include "ui/report/picture/custom_plot.h"
#include "ui/report/picture/picture_menu.h"

namespace wattlab::ui {
namespace {

QColor text_colour() { return QApplication::palette().color(QPalette::Text); }
QColor base_colour() { return QApplication::palette().color(QPalette::Base); }

/// The SI prefix that suits a value, as its size and as "µs".
std::pair<double, QString> prefix_for(double value, const std::string& unit) {
  if (unit.empty() || value == 0) return {1, {}};
  const QString rounded = to_qt(format_si(value, unit));
  const double shown = rounded.section(' ', 0, 0).toDouble();
  if (shown == 0) return {1, ' ' + to_qt(unit)};
  return {std::pow(1000, std::round(std::log10(value / shown) / 3)), ' ' + rounded.section(' ', 1)};
}

/// Blanks labels of a level axis until the rest have room.
QVector<QString> thinned(QVector<QString> labels, const QCPAxis& axis) {
  constexpr int margins = 100;
  constexpr int gap = 12;
  if (axis.orientation() != Qt::Horizontal) return labels;
  const QFontMetrics metrics(QApplication::font());
  int widest = 0;
  for (const QString& label : labels) widest = std::max(widest, metrics.horizontalAdvance(label));
  const int room = std::max(axis.parentPlot()->viewport().width() - margins, 1);
  const qsizetype step = 1 + labels.size() * (widest + gap) / room;
  for (qsizetype index = 0; index < labels.size(); ++index) {
    if (index % step != 0) labels[index].clear();
  }
  return labels;
}

/// All its ticks have one prefix, and the decimals that their step needs.
class LinearTicker final : public QCPAxisTicker {
 public:
  LinearTicker(const QCPAxis& axis, std::string unit) : axis_(axis), unit_(std::move(unit)) {}

 private:
  QVector<QString> createLabelVector(const QVector<double>& ticks, const QLocale& /*locale*/,
                                     QChar /*format*/, int /*precision*/) override {
    constexpr int most_decimals = 6;
    if (ticks.empty()) return {};
    const auto [scale, suffix] = prefix_for(ticks.back(), unit_);
    int decimals = 0;
    for (const double tick : ticks) {
      const auto rest = [&, size = scale] {
        return std::remainder(tick / size * std::pow(10, decimals), 1);
      };
      while (decimals < most_decimals && std::abs(rest()) > 1e-6) ++decimals;
    }
    QVector<QString> labels;
    for (const double tick : ticks)
      labels << (tick == 0 ? "0" : QString::number(tick / scale, 'f', decimals) + suffix);
    return thinned(labels, axis_);
  }

  const QCPAxis& axis_;
  std::string unit_;
};

/// Each tick has a prefix of its own.
class LogTicker final : public QCPAxisTickerLog {
 public:
  explicit LogTicker(std::string unit) : unit_(std::move(unit)) {}

 private:
  QString getTickLabel(double tick, const QLocale& /*locale*/, QChar /*format*/,
                       int /*precision*/) override {
    const auto [scale, suffix] = prefix_for(tick, unit_);
    return QString::number(tick / scale) + suffix;
  }

  std::string unit_;
};

QSharedPointer<QCPAxisTicker> make_ticker(const QCPAxis& drawn, const Figure::Axis& axis,
                                          int most_ticks) {
  QSharedPointer<QCPAxisTicker> ticker;
  if (!axis.categories.empty()) {
    const auto named = QSharedPointer<QCPAxisTickerText>::create();
    const qsizetype step = 1 + (axis.categories.size() - 1) / (2 * most_ticks);
    for (qsizetype i = 0; i < axis.categories.size(); i += step)
      named->addTick(i, axis.categories[i]);
    return named;
  }
  if (axis.logarithmic) {
    ticker = QSharedPointer<LogTicker>::create(axis.unit);
  } else {
    ticker = QSharedPointer<LinearTicker>::create(drawn, axis.unit);
  }
  ticker->setTickCount(most_ticks);
  return ticker;
}

QCPRange range_of(const Figure::Axis& axis, const std::vector<double>& values) {
  if (!axis.categories.empty()) return {-0.5, axis.categories.size() - 0.5};
  if (values.empty()) return {1, 10};
  const auto [least, most] = std::ranges::minmax(values);
  if (axis.logarithmic) return {least / 1.5, most * 2};
  if (axis.from_zero) return {0, most * 1.18};
  const double margin = most > least ? (most - least) * 0.12 : most * 0.05;
  return {std::max(least - margin, 0.0), most + margin};
}

void set_up(QCPAxis& drawn, const Figure::Axis& axis, const std::vector<double>& values,
            bool grid) {
  const QPen line(tone(Tone::grid), 0);
  drawn.setScaleType(axis.logarithmic ? QCPAxis::stLogarithmic : QCPAxis::stLinear);
  drawn.setTicker(make_ticker(drawn, axis, axis.logarithmic ? 6 : 4));
  drawn.setNumberFormat("g");
  drawn.setRange(range_of(axis, values));
  drawn.setLabel(axis.title);
  drawn.setLabelFont(QApplication::font());
  drawn.setLabelColor(tone(Tone::muted));
  drawn.setTickLabelFont(QApplication::font());
  drawn.setTickLabelColor(tone(Tone::muted));
  drawn.setBasePen(line);
  drawn.setTickPen(Qt::NoPen);
  drawn.setSubTicks(false);
  drawn.grid()->setVisible(grid);
  drawn.grid()->setPen(line);
  drawn.grid()->setZeroLinePen(Qt::NoPen);
}

void set_up_axes(QCustomPlot& canvas, const Figure& figure) {
  std::vector<double> xs;
  std::vector<double> ys;
  const auto include = [&](QPointF point) {
    xs.push_back(point.x());
    ys.push_back(point.y());
  };
  for (const Figure::Mark& mark : figure.marks) {
    include(mark.at + QPointF(0, mark.error));
    include(mark.at - QPointF(0, mark.error_below.value_or(mark.error)));
  }
  for (const Figure::Line& line : figure.lines) std::ranges::for_each(line.points, include);
  std::ranges::for_each(figure.bars, include);
  set_up(*canvas.xAxis, figure.x, xs, figure.cells.empty());
  set_up(*canvas.yAxis, figure.y, ys, figure.cells.empty());
}

QCPItemText* add_text(QCustomPlot& canvas, QPointF at, const QString& text, const QColor& colour) {
  auto* item = new QCPItemText(&canvas);
  item->position->setCoords(at);
  item->setText(text);
  item->setFont(QApplication::font());
  item->setColor(colour);
  item->setClipToAxisRect(false);
  return item;
}

/// Towards the middle, so that it stays in view.
void add_label(QCustomPlot& canvas, QPointF at, const QString& text, Tone colour,
               bool below = false) {
  if (text.isEmpty()) return;
  const QCPRange range = canvas.xAxis->range();
  const bool logarithmic = canvas.xAxis->scaleType() == QCPAxis::stLogarithmic;
  const double middle = logarithmic ? std::sqrt(range.lower * range.upper) : range.center();
  QCPItemText* item = add_text(canvas, at, text, tone(colour));
  item->setPositionAlignment((below ? Qt::AlignTop : Qt::AlignBottom) |
                             (at.x() < middle ? Qt::AlignLeft : Qt::AlignRight));
  item->setPadding({5, 0, 5, 3});
}

void draw_lines(QCustomPlot& canvas, const std::vector<Figure::Line>& lines) {
  for (const Figure::Line& line : lines) {
    if (line.points.empty()) continue;
    auto* curve = new QCPCurve(canvas.xAxis, canvas.yAxis);
    curve->setPen(QPen(tone(line.tone), 1.5));
    for (const QPointF point : line.points) curve->addData(point.x(), point.y());
    add_label(canvas, line.points.back(), line.label, line.tone);
  }
}

/// Each tone has a shape of its own.
QCPScatterStyle style_of(Tone colour, bool is_crowded) {
  if (colour == Tone::good) return {QCPScatterStyle::ssDiamond, tone(colour), tone(colour), 10};
  if (colour == Tone::bad) return {QCPScatterStyle::ssCross, QPen(tone(colour), 2), Qt::NoBrush, 8};
  const double size = colour == Tone::muted ? 5 : 7;
  return {QCPScatterStyle::ssDisc, tone(colour), is_crowded ? size - 2 : size};
}

void draw_marks(QCustomPlot& canvas, const std::vector<Figure::Mark>& marks, Tone colour) {
  constexpr std::size_t most_with_error_bars = 200;
  std::vector<const Figure::Mark*> chosen;
  for (const Figure::Mark& mark : marks) {
    if (mark.tone == colour) chosen.push_back(&mark);
  }
  std::ranges::sort(chosen, {}, [](const Figure::Mark* mark) { return mark->at.x(); });
  QVector<double> xs;
  QVector<double> ys;
  QVector<double> errors;
  QVector<double> errors_below;
  for (const Figure::Mark* mark : chosen) {
    xs << mark->at.x();
    ys << mark->at.y();
    errors << mark->error;
    errors_below << mark->error_below.value_or(mark->error);
    const QPointF drop(0, mark->label_below ? errors_below.back() : 0);
    add_label(canvas, mark->at - drop, mark->label, colour, mark->label_below);
  }
  QCPGraph* graph = canvas.addGraph();
  graph->setData(xs, ys, true);
  graph->setLineStyle(QCPGraph::lsNone);
  graph->setScatterStyle(style_of(colour, marks.size() > most_with_error_bars));
  if (marks.size() > most_with_error_bars) return;
  auto* bars = new QCPErrorBars(canvas.xAxis, canvas.yAxis);
  bars->setDataPlottable(graph);
  bars->setData(errors_below, errors);
  bars->setPen(QPen(tone(colour), 0));
  bars->setWhiskerWidth(0);
  bars->setSymbolGap(0);
}

void draw_bars(QCustomPlot& canvas, const Figure& figure) {
  auto* bars = new QCPBars(canvas.xAxis, canvas.yAxis);
  bars->setWidth(figure.bar_width);
  bars->setPen(QPen(base_colour(), 0));
  bars->setBrush(blend(base_colour(), tone(Tone::accent), 0.45));
  for (const QPointF bar : figure.bars) bars->addData(bar.x(), bar.y());
}

/// The squares of a heat map. QCPColorMap would be a bitmap in SVG and PDF.
class HeatMap final : public QCPAbstractItem {
 public:
  HeatMap(QCustomPlot& canvas, std::vector<Figure::Cell> cells)
      : QCPAbstractItem(&canvas), cells_(std::move(cells)) {
    setAntialiased(false);
  }

  double selectTest(const QPointF& /*position*/, bool /*only_selectable*/,
                    QVariant* /*details*/) const override {
    return -1;
  }

 private:
  static constexpr double levels = 63;

  static QColor shade_of(double heat) {
    return blend(base_colour(), tone(Tone::accent), 1 - 0.9 * heat);
  }

  static QColor ink_for(const Figure::Cell& cell) {
    constexpr int middle_grey = 128;
    if (!cell.heat) return tone(Tone::bad);
    const bool is_dark = qGray(shade_of(*cell.heat).rgb()) < middle_grey;
    return is_dark == is_dark_theme() ? text_colour() : base_colour();
  }

  QRectF square_of(const Figure::Cell& cell) const {
    const auto corner = [&](double half) {
      return QPoint(qRound(mParentPlot->xAxis->coordToPixel(cell.at.x() + half)),
                    qRound(mParentPlot->yAxis->coordToPixel(cell.at.y() - half)));
    };
    return {QPointF(corner(-0.5)), QPointF(corner(0.5))};
  }

  void draw(QCPPainter* painter) override {
    std::map<int, QPainterPath> shades;
    for (const Figure::Cell& cell : cells_) {
      if (cell.heat) shades[qRound(*cell.heat * levels)].addRect(square_of(cell));
    }
    for (const auto& [level, path] : shades) painter->fillPath(path, shade_of(level / levels));
    for (const Figure::Cell& cell : cells_) {
      if (!cell.is_best) continue;
      painter->setPen(QPen(ink_for(cell), 1.5));
      painter->setBrush(Qt::NoBrush);
      painter->drawRect(square_of(cell).adjusted(3, 3, -3, -3));
    }

    const QFontMetrics metrics(QApplication::font());
    const bool has_room = std::ranges::all_of(cells_, [&](const Figure::Cell& cell) {
      const QRectF square = square_of(cell);
      return square.height() >= metrics.height() &&
             square.width() >= metrics.horizontalAdvance(cell.text);
    });
    if (!has_room) return;
    painter->setFont(QApplication::font());
    for (const Figure::Cell& cell : cells_) {
      painter->setPen(ink_for(cell));
      painter->drawText(square_of(cell), Qt::AlignCenter | Qt::TextDontClip, cell.text);
    }
  }

  std::vector<Figure::Cell> cells_;
};

void fill(QCustomPlot& canvas, const Figure& figure) {
  canvas.clearPlottables();
  canvas.clearItems();
  canvas.axisRect()->setMinimumMargins({8, 10, 28, 8});
  canvas.setBackground(base_colour());
  set_up_axes(canvas, figure);
  if (!figure.cells.empty()) new HeatMap(canvas, figure.cells);
  draw_bars(canvas, figure);
  draw_lines(canvas, figure.lines);
  for (const Tone colour : {Tone::muted, Tone::bad, Tone::accent, Tone::good}) {
    draw_marks(canvas, figure.marks, colour);
  }
}

}  // namespace

Drawing draw_figure(Figure figure, const QString& title, QSize size) {
  return {title, size, [figure = std::move(figure), size](QPainter& painter) {
            QCustomPlot canvas;
            fill(canvas, figure);
            paint_as_vectors(canvas, painter, size);
          }};
}

Plot::Plot() : hint_(make_hint({})) {
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins({});
  column->addWidget(hint_);
  setMinimumHeight(8 * fontMetrics().height());
  setAccessibleName(tr("Chart"));
  offer_picture(this, [this] {
    return hint_->text().isEmpty() ? draw_figure(figure_, accessibleName(), size()) : Drawing();
  });
}

void Plot::show_figure(Figure figure) {
  figure_ = std::move(figure);
  hint_->clear();
  redraw();
}

void Plot::show_hint(const QString& text) {
  figure_ = {};
  hint_->setText(text);
  redraw();
}

void Plot::redraw() {
  if (!isVisible()) return;
  const bool empty = !hint_->text().isEmpty();
  hint_->setVisible(empty);
  if (canvas_ == nullptr && !empty) {
    canvas_ = new QCustomPlot;
    canvas_->setFocusPolicy(Qt::NoFocus);
    canvas_->setAttribute(Qt::WA_TransparentForMouseEvents);
    layout()->addWidget(canvas_);
  }
  if (canvas_ != nullptr) canvas_->setVisible(!empty);
  if (empty) return;
  fill(*canvas_, figure_);
  canvas_->replot(QCustomPlot::rpQueuedReplot);
}

QPoint Plot::position_of(QPointF at) const {
  if (canvas_ == nullptr) return {};
  return QPointF(canvas_->xAxis->coordToPixel(at.x()), canvas_->yAxis->coordToPixel(at.y()))
      .toPoint();
}

std::optional<int> Plot::id_at(QPoint position) const {
  if (canvas_ == nullptr) return std::nullopt;
  const QPoint square(qRound(canvas_->xAxis->pixelToCoord(position.x())),
                      qRound(canvas_->yAxis->pixelToCoord(position.y())));
  const auto cell = std::ranges::find(figure_.cells, square, &Figure::Cell::at);
  if (cell != figure_.cells.end()) return cell->id;
  std::optional<int> nearest;
  int reach = 14;
  for (const Figure::Mark& mark : figure_.marks) {
    if (const int distance = (position_of(mark.at) - position).manhattanLength();
        distance < reach) {
      reach = distance;
      nearest = mark.id;
    }
  }
  return nearest;
}

bool Plot::event(QEvent* event) {
  if (event->type() == QEvent::Show || event->type() == QEvent::PaletteChange) redraw();
  if (event->type() != QEvent::ToolTip || !explain_) return QWidget::event(event);
  const auto* help = static_cast<QHelpEvent*>(event);
  const std::optional<int> id = id_at(help->pos());
  QToolTip::showText(help->globalPos(), id ? plain_tooltip(explain_(*id)) : QString(), this);
  return true;
}

void Plot::mousePressEvent(QMouseEvent* event) {
  if (event->button() != Qt::LeftButton) return;
  if (const std::optional<int> id = id_at(event->pos())) emit picked(*id);
}

}  // namespace wattlab::ui
