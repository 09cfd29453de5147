#include "ui/ptx/stream_map.h"

#include <QHelpEvent>
#include <QPainter>
#include <QToolTip>

#include "core/base/text.h"
#include "core/ptx/dsl/spelling.h"
#include "ui/common/widgets.h"
#include "ui/report/picture/picture_menu.h"

namespace wattlab::ui {
namespace {

constexpr std::size_t row_bytes = 16;
constexpr std::size_t most_records_listed = 12;
constexpr int left_margin = 44;
constexpr int gap = 10;

std::size_t records_in(const lab::StreamLayout& stream) {
  return stream.size == 0 || !stream.packed ? 0 : stream.packed->size() / stream.size;
}

QStringList values_of(const lab::StreamLayout& stream, const ptx::dsl::StreamField& field) {
  QStringList values;
  const ElementType type = *ptx::dsl::element_type(field.type);
  for (std::size_t record = 0; record < std::min(records_in(stream), most_records_listed);
       ++record) {
    const std::byte* at = &(*stream.packed)[record * stream.size + field.offset];
    const Number value = load_element(type, at);
    values << to_qt(is_float(type) ? fmt::format("{:.5g}", to_double(value))
                                   : wattlab::to_string(value));
  }
  return values;
}

QString title_of(const lab::StreamLayout& stream) {
  if (!stream.packed) return to_qt(stream.packed.error().message()).simplified();
  std::size_t padding = stream.size;
  for (const auto& field : stream.fields) padding -= size_of(field.type);
  std::string title = fmt::format("{}: {}", stream.name, counted(stream.size, "byte"));
  if (padding > 0) title += fmt::format(", {} of them padding", padding);
  if (records_in(stream) > 1) title += fmt::format("; the first of {} records", records_in(stream));
  return to_qt(title);
}

QString describe(const StreamMap::Box& box) {
  const ptx::dsl::StreamField& field = box.field;
  return to_qt(fmt::format("{}\n.{} at byte {}, from line {}\n", field.expression,
                           to_string(field.type), field.offset, field.line.number)) +
         box.values.join(", ");
}

}  // namespace

StreamMap::StreamMap() {
  setObjectName("streams");
  setAccessibleName("Layout of the streams");
  setBackgroundRole(QPalette::Base);
  setAutoFillBackground(true);
  offer_picture(this);
}

int StreamMap::header_height() const { return 2 * fontMetrics().height() + gap + 4; }
int StreamMap::row_height() const { return 2 * fontMetrics().height() + 12; }

int StreamMap::height_of(const lab::StreamLayout& stream) const {
  return header_height() + static_cast<int>(stream.size / row_bytes) * row_height() + gap;
}

QRect StreamMap::area_of(int top, std::size_t offset, std::size_t size) const {
  const auto x = [&](std::size_t column) {
    return left_margin + static_cast<int>(column) * (width() - left_margin - gap) / int{row_bytes};
  };
  const std::size_t column = offset % row_bytes;
  return {x(column), top + header_height() + static_cast<int>(offset / row_bytes) * row_height(),
          x(column + size) - x(column), row_height()};
}

void StreamMap::show_streams(std::vector<lab::StreamLayout> streams) {
  streams_ = std::move(streams);
  reached_.reset();
  int height = 0;
  for (const lab::StreamLayout& stream : streams_) height += height_of(stream);
  setMinimumHeight(std::min(height, QWIDGETSIZE_MAX));
  update();
}

void StreamMap::set_current_line(int line) {
  current_line_ = line;
  update();
}

std::vector<StreamMap::Box> StreamMap::boxes_in(const QRect& area) const {
  std::vector<Box> boxes;
  int top = 0;
  for (const lab::StreamLayout& stream : streams_) {
    for (const auto& field : stream.fields) {
      const QRect box = area_of(top, field.offset, size_of(field.type));
      if (box.intersects(area)) boxes.push_back({box, field, values_of(stream, field)});
    }
    top += height_of(stream);
  }
  return boxes;
}

bool StreamMap::event(QEvent* event) {
  if (event->type() != QEvent::ToolTip) return QWidget::event(event);
  const auto* help = static_cast<QHelpEvent*>(event);
  const auto boxes = boxes_in(QRect(help->pos(), QSize(1, 1)));
  if (boxes.empty()) {
    QToolTip::hideText();
    return true;
  }
  QToolTip::showText(help->globalPos(), plain_tooltip(describe(boxes.front())), this,
                     boxes.front().area);
  return true;
}

std::optional<StreamMap::Box> StreamMap::nth_box(std::size_t nth) const {
  int top = 0;
  for (const lab::StreamLayout& stream : streams_) {
    if (nth < stream.fields.size()) {
      const auto& field = stream.fields[nth];
      return Box{area_of(top, field.offset, size_of(field.type)), field, values_of(stream, field)};
    }
    nth -= stream.fields.size();
    top += height_of(stream);
  }
  return std::nullopt;
}

void StreamMap::keyPressEvent(QKeyEvent* event) {
  const int key = event->key();
  if (key == Qt::Key_Return || key == Qt::Key_Enter) {
    if (const auto box = nth_box(reached_.value_or(0))) emit line_chosen(box->field.line.number);
    return;
  }
  if (key != Qt::Key_Left && key != Qt::Key_Right) return QWidget::keyPressEvent(event);
  const std::size_t next = !reached_ ? 0 : (key == Qt::Key_Right ? *reached_ + 1 : *reached_ - 1);
  const std::optional<Box> box = nth_box(next);
  if (!box) return;
  reached_ = next;
  emit reached(box->area);
  setAccessibleDescription(describe(*box));
  QToolTip::showText(mapToGlobal(box->area.bottomLeft()), plain_tooltip(describe(*box)), this);
  update();
}

void StreamMap::mousePressEvent(QMouseEvent* event) {
  if (event->button() != Qt::LeftButton) return;
  const auto boxes = boxes_in(QRect(event->pos(), QSize(1, 1)));
  if (!boxes.empty()) emit line_chosen(boxes.front().field.line.number);
}

void StreamMap::paint_frame(QPainter& painter, const lab::StreamLayout& stream, int top,
                            const QRect& dirty) const {
  const int line = fontMetrics().height();
  QFont bold = font();
  bold.setBold(true);
  painter.setFont(bold);
  painter.setPen(stream.packed ? palette().color(QPalette::Text) : tone(Tone::bad));
  painter.drawText(
      QRect(gap, top + gap, width(), line), Qt::AlignLeft,
      painter.fontMetrics().elidedText(title_of(stream), Qt::ElideMiddle, width() - 2 * gap));
  painter.setFont(font());
  painter.setPen(tone(Tone::muted));
  for (std::size_t column = 0; stream.size > 0 && column < row_bytes; column += 4) {
    painter.drawText(area_of(top, column, 4).translated(2, -line), QString("+%1").arg(column));
  }
  for (std::size_t offset = 0; offset < stream.size; offset += row_bytes) {
    const QRect row = area_of(top, offset, row_bytes);
    if (row.bottom() < dirty.top() || row.top() > dirty.bottom()) continue;
    painter.drawText(QRect(0, row.top(), left_margin - 6, row.height()),
                     Qt::AlignRight | Qt::AlignVCenter, QString::number(offset));
    painter.fillRect(row.adjusted(2, 2, -2, -2), QBrush(tone(Tone::grid), Qt::BDiagPattern));
  }
}

void StreamMap::paint_box(QPainter& painter, const Box& box) const {
  const QColor paper = palette().color(QPalette::Base);
  const QColor colour = series_colour(is_float(box.field.type) ? 0 : 1);
  const bool is_current = box.field.line.number == current_line_;
  painter.fillRect(box.area, paper);
  painter.setPen(QPen(blend(paper, colour, is_current ? 1 : 0.5), is_current ? 2 : 1));
  painter.setBrush(blend(paper, colour, is_current ? 0.3 : 0.12));
  painter.drawRoundedRect(QRectF(box.area).adjusted(1.5, 1.5, -1.5, -1.5), 3, 3);

  const QRect inside = box.area.adjusted(6, 6, -4, -6);
  const auto write = [&](const QString& text, Qt::Alignment where, const QColor& ink) {
    painter.setPen(ink);
    painter.drawText(inside, static_cast<int>(Qt::AlignLeft | where),
                     fontMetrics().elidedText(text, Qt::ElideRight, inside.width()));
  };
  write(to_qt(box.field.expression).simplified(), Qt::AlignTop, palette().color(QPalette::Text));
  write(to_qt(to_string(box.field.type)) + (box.values.empty() ? "" : " = " + box.values.front()),
        Qt::AlignBottom, tone(Tone::muted));
}

void StreamMap::paintEvent(QPaintEvent* event) {
  QPainter painter(this);
  painter.setRenderHint(QPainter::Antialiasing);
  int top = 0;
  for (const lab::StreamLayout& stream : streams_) {
    if (top > event->rect().bottom()) break;
    paint_frame(painter, stream, top, event->rect());
    top += height_of(stream);
  }
  for (const Box& box : boxes_in(event->rect())) paint_box(painter, box);
  if (const auto box = nth_box(reached_.value_or(0)); box && hasFocus()) {
    painter.setPen(QPen(palette().color(QPalette::Text), 1, Qt::DashLine));
    painter.setBrush(Qt::NoBrush);
    painter.drawRect(QRectF(box->area).adjusted(3.5, 3.5, -3.5, -3.5));
  }
}

}  // namespace wattlab::ui
