#include <QApplication>
#include <QBuffer>
#include <QPainter>
#include <QPdfWriter>
#include <QScreen>
#include <QTextLayout>
#include <algorithm>
#include <memory>
#include <numeric>
#include <span>

#include "ui/report/document.h"

namespace wattlab::ui::report {
namespace {

// A4 at 96 pixels to the inch.
constexpr QSizeF paper(794, 1123);
constexpr double left_margin = (paper.width() - page_width) / 2;
constexpr double top_margin = 56;
constexpr double page_height = paper.height() - top_margin - 70;
constexpr double cell_padding = 5;

/// A part of a page that is never cut: a heading, a row, a chart, a line of code.
struct Slice {
  double height = 0;
  /// With the origin at its top left.
  std::function<void(QPainter&)> paint;
  /// Above it, except at the top of a page.
  double space = 0;
  bool stays_with_next = false;
  /// Its table's headings, for when it opens a page.
  std::shared_ptr<const Slice> header;
};
using Slices = std::vector<Slice>;

QFont font_of(int pixels, bool bold = false, QFont font = QApplication::font()) {
  font.setPixelSize(pixels);
  font.setBold(bold);
  font.setHintingPreference(QFont::PreferNoHinting);
  return font;
}

QColor ink() { return QApplication::palette().color(QPalette::Text); }

/// Wrapped lines in one font.
class Text {
 public:
  Text(QString text, const QFont& font, const QColor& colour, double width,
       Qt::Alignment alignment = Qt::AlignLeft)
      : layout_(std::make_shared<QTextLayout>(text.replace('\n', QChar::LineSeparator), font)),
        colour_(colour) {
    QTextOption option(alignment);
    option.setWrapMode(QTextOption::WrapAtWordBoundaryOrAnywhere);
    option.setUseDesignMetrics(true);
    layout_->setTextOption(option);
    layout_->beginLayout();
    const double pitch = font.pixelSize() * 1.42;
    for (QTextLine line = layout_->createLine(); line.isValid(); line = layout_->createLine()) {
      line.setLineWidth(width);
      line.setPosition({0, height_ + (pitch - line.height()) / 2});
      height_ += pitch;
    }
    layout_->endLayout();
  }

  double height() const { return height_; }
  void draw(QPainter& painter, QPointF corner = {}) const {
    painter.setPen(colour_);
    layout_->draw(&painter, corner);
  }

 private:
  std::shared_ptr<QTextLayout> layout_;
  QColor colour_;
  double height_ = 0;
};

Slice slice_of(const Text& text, double space) {
  return {text.height(), [text](QPainter& painter) { text.draw(painter); }, space};
}

void rule(QPainter& painter, double y) {
  painter.fillRect(QRectF(0, y, page_width, 0.7), tone(Tone::grid));
}

void add(Slices& slices, const Heading& heading) {
  const Text text(heading.text, font_of(heading.minor ? 12 : 16, true), ink(), page_width);
  slices.push_back(slice_of(text, heading.minor ? 16 : 24));
  slices.back().stays_with_next = true;
  if (!heading.minor) slices.push_back({2, [](QPainter& painter) { rule(painter, 0); }, 2, true});
}

void add(Slices& slices, const Paragraph& paragraph) {
  if (paragraph.caption && !slices.empty()) slices.back().stays_with_next = true;
  slices.push_back(slice_of({paragraph.text, font_of(paragraph.caption ? 10 : 12),
                             paragraph.caption ? tone(Tone::muted) : ink(), page_width},
                            6));
}

void add(Slices& slices, const Conclusion& finding) {
  constexpr double indent = 13;
  const Text lead(finding.lead, font_of(12, true), ink(), page_width - indent);
  const Text detail(finding.detail, font_of(12), ink(), page_width - indent);
  const double height = lead.height() + (finding.detail.isEmpty() ? 0 : detail.height());
  slices.push_back({height,
                    [=, colour = tone(finding.tone)](QPainter& painter) {
                      painter.fillRect(QRectF(0, 0, 3, height), colour);
                      lead.draw(painter, {indent, 0});
                      detail.draw(painter, {indent, lead.height()});
                    },
                    11});
}

/// Numbers get the width that they need; if the rest do not fit, the widest of them wrap.
std::vector<double> column_widths(const Table& table, const QFont& font, const QFont& bold) {
  const QFontMetricsF metrics(font);
  std::vector<double> widths;
  for (qsizetype index = 0; const Table::Column& column : table.columns) {
    double widest = QFontMetricsF(bold).horizontalAdvance(column.heading);
    for (const Table::Row& row : table.rows)
      widest = std::max(widest, metrics.horizontalAdvance(row.cells[index]));
    widths.push_back(std::min<double>(widest + 2 * cell_padding + 2, page_width));
    ++index;
  }
  const auto total = [&] { return std::accumulate(widths.begin(), widths.end(), 0.0); };
  for (int limit = page_width; total() > page_width && limit > 50; limit -= 2) {
    for (std::size_t index = 0; index < widths.size(); ++index) {
      if (!table.columns[index].is_number) widths[index] = std::min<double>(widths[index], limit);
    }
  }
  // A leading number stays at the margin.
  const bool leads = table.columns.front().is_number && widths.size() > 1;
  const double kept = leads ? widths.front() : 0;
  const double stretch = (page_width - kept) / (total() - kept);
  for (double& width : std::span(widths).subspan(leads ? 1 : 0)) width *= stretch;
  return widths;
}

Slice row_slice(const Table& table, const std::vector<double>& widths, const Table::Row& row,
                const QFont& font) {
  constexpr double padding = 2.5;
  std::vector<std::pair<QPointF, Text>> texts;
  double x = cell_padding;
  double height = 0;
  for (qsizetype index = 0; index < row.cells.size(); x += widths[index++]) {
    const Text text(row.cells[index], font, row.tone ? tone(*row.tone) : ink(),
                    widths[index] - 2 * cell_padding,
                    table.columns[index].is_number ? Qt::AlignRight : Qt::AlignLeft);
    texts.emplace_back(QPointF(x, padding), text);
    height = std::max(height, text.height());
  }
  if (!row.remark.isEmpty()) {
    constexpr double indent = 22;
    const Text text(row.remark, font_of(9), tone(Tone::muted), page_width - indent);
    texts.emplace_back(QPointF(indent, padding + height), text);
    height += text.height();
  }
  height += 2 * padding;
  return {height, [texts, height](QPainter& painter) {
            for (const auto& [corner, text] : texts) text.draw(painter, corner);
            rule(painter, height);
          }};
}

void add(Slices& slices, const Table& table) {
  constexpr std::size_t most_kept_together = 8;
  const QFont font = font_of(10);
  const QFont bold = font_of(10, true);
  const std::vector<double> widths = column_widths(table, font, bold);
  Table::Row headings{.tone = Tone::muted};
  for (const Table::Column& column : table.columns) headings.cells << column.heading;
  const auto header = std::make_shared<const Slice>(row_slice(table, widths, headings, bold));
  slices.push_back({header->height, header->paint, 10, true});
  for (const Table::Row& row : table.rows) {
    slices.push_back(row_slice(table, widths, row, font));
    slices.back().header = header;
    slices.back().stays_with_next =
        &row != &table.rows.back() &&
        (table.rows.size() <= most_kept_together || &row == table.rows.data());
  }
}

void add(Slices& slices, const Charts& charts) {
  std::vector<std::pair<Text, Drawing>> parts;
  double title_height = 0;
  int height = 0;
  for (const Drawing& drawing : charts.drawings) {
    parts.emplace_back(Text(drawing.title, font_of(10, true), ink(), drawing.size.width()),
                       drawing);
    title_height = std::max(title_height, parts.back().first.height());
    height = std::max(height, drawing.size.height());
  }
  slices.push_back({title_height + height,
                    [parts, title_height](QPainter& painter) {
                      for (const auto& [title, drawing] : parts) {
                        title.draw(painter);
                        painter.save();
                        painter.translate(0, title_height);
                        drawing.paint(painter);
                        painter.restore();
                        painter.translate(page_width - drawing.size.width(), 0);
                      }
                    },
                    10});
}

void add(Slices& slices, const Code& code) {
  constexpr double indent = 10;
  constexpr qsizetype least_together = 4;
  const QFont font = font_of(9, false, code_font());
  for (qsizetype index = 0; index < code.lines.size(); ++index) {
    const Text text(code.lines[index], font, ink(), page_width - indent);
    slices.push_back({text.height(),
                      [text](QPainter& painter) {
                        painter.fillRect(QRectF(0, 0, 2, text.height() + 0.5), tone(Tone::grid));
                        text.draw(painter, {indent, 0});
                      },
                      index == 0 ? 6.0 : 0.0,
                      index + 1 < std::min(least_together, code.lines.size())});
  }
}

struct Placed {
  double y;
  const Slice* slice;
};
using Page = std::vector<Placed>;

/// Of a slice and those that must stay with it.
double height_needed(std::span<const Slice> slices) {
  double height = 0;
  for (const Slice& slice : slices) {
    height += slice.space + slice.height;
    if (!slice.stays_with_next || height > page_height) break;
  }
  return height > page_height ? slices.front().space + slices.front().height : height;
}

std::vector<Page> paginate(std::span<const Slice> slices) {
  std::vector<Page> pages(1);
  double y = 0;
  for (; !slices.empty(); slices = slices.subspan(1)) {
    const Slice& slice = slices.front();
    if (y > 0 && y + height_needed(slices) > page_height) {
      pages.emplace_back();
      y = slice.header ? slice.header->height : 0;
      if (slice.header) pages.back().push_back({0, slice.header.get()});
    }
    if (y > 0) y += slice.space;
    pages.back().push_back({y, &slice});
    y += slice.height;
  }
  return pages;
}

void draw_footer(QPainter& painter, const QString& title, std::size_t page, std::size_t pages) {
  const QFont font = font_of(9);
  const QPointF corner(left_margin, paper.height() - 48);
  const QString name = QFontMetrics(font).elidedText(title, Qt::ElideRight, page_width - 120);
  Text(name, font, tone(Tone::muted), page_width).draw(painter, corner);
  Text(QStringLiteral("Page %1 of %2").arg(page).arg(pages), font, tone(Tone::muted), page_width,
       Qt::AlignRight)
      .draw(painter, corner);
}

}  // namespace

QByteArray to_pdf(const Document& document) {
  Slices slices{slice_of({document.title, font_of(23, true), ink(), page_width}, 0),
                slice_of({document.subtitle, font_of(10), tone(Tone::muted), page_width}, 0)};
  for (const Block& block : document.blocks)
    std::visit([&](const auto& one) { add(slices, one); }, block);
  const std::vector<Page> pages = paginate(slices);

  QBuffer buffer;
  buffer.open(QIODevice::WriteOnly);
  QPdfWriter writer(&buffer);
  writer.setTitle(document.title);
  writer.setCreator("Wattlab " + QApplication::applicationVersion());
  writer.setPageSize(QPageSize(QPageSize::A4));
  writer.setPageMargins({});
  // Charts choose fonts in points, and were laid out for the screen.
  writer.setResolution(qRound(QApplication::primaryScreen()->logicalDotsPerInch()));
  const double scale = writer.width() / paper.width();
  QPainter painter(&writer);
  painter.scale(scale, scale);
  for (std::size_t index = 0; index < pages.size(); ++index) {
    if (index > 0) writer.newPage();
    for (const auto& [y, slice] : pages[index]) {
      painter.save();
      painter.translate(left_margin, top_margin + y);
      slice->paint(painter);
      painter.restore();
    }
    draw_footer(painter, document.title, index + 1, pages.size());
  }
  painter.end();
  return buffer.data();
}

}  // namespace wattlab::ui::report
