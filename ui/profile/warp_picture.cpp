#include "ui/profile/warp_picture.h"

#include <QHelpEvent>
#include <QPainter>
#include <QToolTip>
#include <algorithm>
#include <map>
#include <set>

#include "core/base/text.h"
#include "ui/common/theme.h"
#include "ui/report/picture/picture_menu.h"

namespace wattlab::ui {
namespace {

constexpr int lane_count = 32;
constexpr int bank_count = 32;
constexpr int bank_bytes = 4;
constexpr int sector_bytes = 32;
constexpr double box_height = 16;
constexpr double label_width = 56;
constexpr double margin = 4;

}  // namespace

WarpPicture::WarpPicture() {
  setFixedHeight(fontMetrics().height() + 88);
  setAccessibleName("Addresses of a warp");
  offer_picture(this);
  show_line({});
}

void WarpPicture::show_line(const LineProfile& line) {
  line_ = line;
  line_.lane_bytes = std::clamp(line.lane_bytes, 1, sector_bytes);
  line_.lane_addresses.resize(lane_count, -1);
  targets_.clear();
  target_of_.assign(lane_count, -1);
  if (line.lane_addresses.empty()) {
    caption_ = "Select a load or a store to see which addresses a warp touches.";
  } else if (line.in_shared_memory) {
    lay_out_banks();
  } else {
    lay_out_sectors();
  }
  chosen_lane_.reset();
  setAccessibleDescription(caption_);
  setToolTip(caption_);
  update();
}

void WarpPicture::lay_out_banks() {
  std::vector<std::set<std::int64_t>> words(bank_count);
  for (int lane = 0; lane < lane_count; ++lane) {
    const std::int64_t address = line_.lane_addresses[lane];
    if (address < 0) continue;
    target_of_[lane] = static_cast<int>(address / bank_bytes % bank_count);
    for (int at = 0; at < line_.lane_bytes; at += bank_bytes) {
      words[(address + at) / bank_bytes % bank_count].insert((address + at) / bank_bytes);
    }
  }
  const std::size_t natural = std::max(line_.lane_bytes / bank_bytes, 1);
  std::size_t most = 0;
  for (const auto& bank : words) {
    most = std::max(most, bank.size());
    targets_.push_back({bank.size() > 1 ? QString::number(bank.size()) : QString(),
                        bank.empty() ? 0.0 : 1.0, bank.size() > natural});
  }
  caption_ = to_qt(fmt::format("Line {}, worst warp: the busiest bank serves {}.", line_.line,
                               counted(most, "word")));
}

void WarpPicture::lay_out_sectors() {
  std::map<std::int64_t, std::set<std::int64_t>> sectors;
  for (const std::int64_t address : line_.lane_addresses) {
    if (address >= 0) sectors[address / sector_bytes].insert(address);
  }
  std::size_t used = 0;
  for (const auto& [sector, addresses] : sectors) {
    const std::size_t bytes = addresses.size() * line_.lane_bytes;
    used += bytes;
    targets_.push_back({{},
                        static_cast<double>(bytes) / sector_bytes,
                        bytes < sector_bytes && sectors.size() > 1});
  }
  for (int lane = 0; lane < lane_count; ++lane) {
    const std::int64_t address = line_.lane_addresses[lane];
    if (address < 0) continue;
    target_of_[lane] = std::distance(sectors.begin(), sectors.find(address / sector_bytes));
  }
  caption_ =
      to_qt(fmt::format("Line {}, worst warp: it uses {} of the {} bytes in {}.", line_.line, used,
                        sectors.size() * sector_bytes, counted(sectors.size(), "sector")));
}

QRectF WarpPicture::lane_box(int lane) const {
  const double step = (width() - label_width - margin) / lane_count;
  return {label_width + lane * step, fontMetrics().height() + 2 * margin, step - 2, box_height};
}

QRectF WarpPicture::target_box(int target) const {
  const double step = (width() - label_width - margin) / static_cast<double>(targets_.size());
  return {label_width + target * step, height() - box_height - margin, step - 2, box_height};
}

void WarpPicture::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  painter.setRenderHint(QPainter::Antialiasing);
  const QColor ink = palette().color(QPalette::WindowText);
  const QColor paper = palette().color(QPalette::Base);
  painter.setPen(targets_.empty() ? tone(Tone::muted) : ink);
  painter.drawText(rect().adjusted(margin, 0, 0, 0),
                   targets_.empty() ? Qt::AlignCenter : Qt::AlignTop,
                   fontMetrics().elidedText(chosen_lane_ ? describe_lane(*chosen_lane_) : caption_,
                                            Qt::ElideRight, width() - 2 * margin));
  if (hasFocus()) {
    painter.setPen(tone(Tone::accent));
    painter.drawRect(chosen_lane_ ? lane_box(*chosen_lane_).adjusted(-1, -1, 1, 1)
                                  : QRectF(rect()).adjusted(0.5, 0.5, -0.5, -0.5));
  }
  if (targets_.empty()) return;

  painter.setPen(tone(Tone::muted));
  const auto name_row = [&](const QRectF& box, const QString& name) {
    painter.drawText(QRectF(margin, box.top(), label_width, box_height), Qt::AlignVCenter, name);
  };
  name_row(lane_box(0), "lanes");
  name_row(target_box(0), line_.in_shared_memory ? "banks" : "sectors");
  QFont small = font();
  small.setPixelSize(9);
  painter.setFont(small);
  const auto colour_of = [](const Target& target) {
    return tone(target.wasteful ? Tone::warning : Tone::accent);
  };
  const auto draw_box = [&](const QRectF& box, const Target& target) {
    painter.fillRect(box, tone(Tone::grid));
    painter.fillRect(QRectF(box.topLeft(), QSizeF(box.width() * target.fill, box.height())),
                     blend(paper, colour_of(target), 0.5));
    painter.setPen(ink);
    painter.drawText(box, Qt::AlignCenter, target.label);
  };
  for (int lane = 0; lane < lane_count; ++lane) {
    const int target = target_of_[lane];
    const QRectF from = lane_box(lane);
    draw_box(from, {QString::number(lane), target < 0 ? 0.0 : 1.0});
    if (target < 0) continue;
    const QRectF to = target_box(target);
    const std::int64_t within = line_.lane_addresses[lane] % sector_bytes;
    const bool whole = !line_.in_shared_memory && targets_[target].fill == 1;
    const double share =
        whole ? (within + line_.lane_bytes / 2.0) / sector_bytes : targets_[target].fill / 2;
    painter.setPen(colour_of(targets_[target]));
    painter.drawLine(QPointF(from.center().x(), from.bottom()),
                     QPointF(to.left() + share * to.width(), to.top()));
  }
  for (int target = 0; target < std::ssize(targets_); ++target) {
    draw_box(target_box(target), targets_[target]);
  }
}

QString WarpPicture::describe_lane(int lane) const {
  const std::int64_t address = line_.lane_addresses[lane];
  return to_qt(address < 0 ? fmt::format("Lane {} is inactive", lane)
                           : fmt::format("Lane {}: {} at offset {}", lane,
                                         counted(line_.lane_bytes, "byte"), address));
}

bool WarpPicture::event(QEvent* event) {
  if (event->type() != QEvent::ToolTip || targets_.empty()) return QWidget::event(event);
  const auto* help = static_cast<QHelpEvent*>(event);
  for (int lane = 0; lane < lane_count; ++lane) {
    if (!lane_box(lane).contains(help->pos())) continue;
    QToolTip::showText(help->globalPos(), describe_lane(lane));
    return true;
  }
  return QWidget::event(event);
}

void WarpPicture::keyPressEvent(QKeyEvent* event) {
  const bool right = event->key() == Qt::Key_Right;
  if (targets_.empty() || (!right && event->key() != Qt::Key_Left))
    return QWidget::keyPressEvent(event);
  chosen_lane_ = std::clamp(chosen_lane_.value_or(-1) + (right ? 1 : -1), 0, lane_count - 1);
  setAccessibleDescription(describe_lane(*chosen_lane_));
  update();
}

void WarpPicture::focusOutEvent(QFocusEvent* event) {
  chosen_lane_.reset();
  setAccessibleDescription(caption_);
  QWidget::focusOutEvent(event);
}

}  // namespace wattlab::ui
