#include <QAbstractTextDocumentLayout>
#include <QApplication>
#include <QBuffer>
#include <QPainter>
#include <QPdfWriter>
#include <QScreen>
#include <QTextBlock>
#include <QTextCursor>
#include <QTextDocument>
#include <QTextFrame>

#include "ui/report/document.h"

namespace wattlab::ui::report {
namespace {

// A4 at 96 pixels to the inch.
constexpr QSizeF paper(794, 1123);
constexpr QMarginsF margins((paper.width() - page_width) / 2, 56, (paper.width() - page_width) / 2,
                            70);
constexpr int chart_title_height = 18;

QFont font_of(int pixels, bool bold = false) {
  QFont font = QApplication::font();
  font.setPixelSize(pixels);
  font.setBold(bold);
  return font;
}

/// Draws a document's images, which are charts, as vectors under their titles.
class ChartPainter : public QObject, public QTextObjectInterface {
  Q_OBJECT
  Q_INTERFACES(QTextObjectInterface)

 public:
  QString markup(const Drawing& drawing) {
    drawings_.push_back(&drawing);
    return QStringLiteral("<img src='%1'>").arg(drawings_.size() - 1);
  }

  QSizeF intrinsicSize(QTextDocument* /*document*/, int /*position*/,
                       const QTextFormat& format) override {
    return drawing_of(format).size + QSize(0, chart_title_height);
  }

  void drawObject(QPainter* painter, const QRectF& rect, QTextDocument* /*document*/,
                  int /*position*/, const QTextFormat& format) override {
    const Drawing& drawing = drawing_of(format);
    painter->save();
    painter->setFont(font_of(10, true));
    painter->setPen(QApplication::palette().color(QPalette::Text));
    painter->drawText(rect, painter->fontMetrics().elidedText(drawing.title, Qt::ElideRight,
                                                              drawing.size.width()));
    painter->translate(rect.topLeft() + QPoint(0, chart_title_height));
    drawing.paint(*painter);
    painter->restore();
  }

 private:
  const Drawing& drawing_of(const QTextFormat& format) const {
    return *drawings_.at(format.toImageFormat().name().toUInt());
  }

  std::vector<const Drawing*> drawings_;
};

/// Qt would make the columns over a long remark equal, and break numbers. Here numbers get what
/// they need, and text shares the rest.
std::vector<double> column_widths(const Table& table) {
  const QFontMetricsF plain(font_of(10));
  std::vector<double> widths;
  double numbers = 0;
  double texts = 0;
  for (qsizetype index = 0; const Table::Column& column : table.columns) {
    double widest = QFontMetricsF(font_of(10, true)).horizontalAdvance(column.heading);
    for (const Table::Row& row : table.rows)
      widest = std::max(widest, plain.horizontalAdvance(row.cells[index]));
    widths.push_back(std::min(widest, page_width / 2.0) + 16);
    (column.is_number ? numbers : texts) += widths[index++];
  }
  const bool text_gives_way = numbers + texts > page_width && numbers < 0.75 * page_width;
  for (qsizetype index = 0; const Table::Column& column : table.columns) {
    const double squeezed = column.is_number ? 1 : (page_width - numbers) / texts;
    widths[index++] *= text_gives_way ? squeezed : page_width / (numbers + texts);
  }
  return widths;
}

/// The blocks in the part of HTML that QTextDocument reads.
struct Markup {
  ChartPainter& charts;

  QString operator()(const Heading& heading) const {
    // Qt ignores the size of an h2 element, so a heading is a paragraph, marked by an anchor.
    return QStringLiteral("<p class=%1><a name=heading>%2</a></p>")
        .arg(heading.minor ? "h3" : "h2", escape_markup(heading.text));
  }

  QString operator()(const Paragraph& paragraph) const {
    return (paragraph.caption ? "<p class=caption>" : "<p>") + escape_markup(paragraph.text) +
           "</p>";
  }

  QString operator()(const Conclusion& finding) const {
    return "<table width=100%><tr><td class=finding style='border-left: 3px solid " +
           tone(finding.tone).name() + "'><b class=body>" + escape_markup(finding.lead) + "</b>" +
           (finding.detail.isEmpty() ? "" : "<br>") +
           escape_markup(finding.detail).replace('\n', "<br>") + "</td></tr></table>";
  }

  QString operator()(const Table& table) const {
    const std::vector<double> widths = column_widths(table);
    const auto cell = [&](const QString& kind, qsizetype column, const QString& text) {
      return QStringLiteral("<td class='%1' align=%2 width=%3%>")
                 .arg(kind, table.columns[column].is_number ? "right" : "left")
                 .arg(100 * widths[column] / page_width) +
             escape_markup(text) + "</td>";
    };
    QString html = "<table width=100%><thead><tr>";
    for (qsizetype index = 0; const Table::Column& column : table.columns)
      html += cell("ruled heading", index++, column.heading);
    html += "</tr></thead>";
    for (const Table::Row& row : table.rows) {
      html += row.tone ? "<tr style='color: " + tone(*row.tone).name() + "'>" : "<tr>";
      for (qsizetype index = 0; const QString& text : row.cells)
        html += cell(row.remark.isEmpty() ? "ruled" : "", index++, text);
      html += "</tr>";
      if (row.remark.isEmpty()) continue;
      html += QStringLiteral("<tr><td class='ruled remark' colspan=%1>").arg(row.cells.size()) +
              escape_markup(row.remark) + "</td></tr>";
    }
    return html + "</table>";
  }

  QString operator()(const Charts& row) const {
    QStringList images;
    for (const Drawing& drawing : row.drawings) images << charts.markup(drawing);
    return "<p class=charts>" + images.join(' ') + "</p>";
  }

  QString operator()(const Code& code) const {
    return "<pre>" + escape_markup(code.lines.join('\n')) + "</pre>";
  }
};

QString style_sheet() {
  return QStringLiteral(
             "p { margin: 6px 0 0 } .body { font-size: 12px }"
             ".h1 { font-size: 23px; font-weight: bold; margin: 0 }"
             ".h2 { font-size: 16px; font-weight: bold; margin-top: 22px }"
             ".h3 { font-size: 12px; font-weight: bold; margin-top: 14px }"
             ".caption { font-size: 10px; color: %1 } .charts { margin-top: 10px }"
             "table { margin-top: 9px; border-collapse: collapse }"
             "td { font-size: 10px; padding: 3px 5px }"
             ".finding { font-size: 12px; padding: 1px 0 1px 10px }"
             ".ruled { border-bottom: 1px solid %2 } .heading { font-weight: bold; color: %1 }"
             ".remark { font-size: 9px; color: %1; padding: 0 5px 3px 22px }"
             "pre { font-family: '%3'; font-size: 9px; white-space: pre-wrap; margin: 6px 0 0 10px "
             "}")
      .arg(tone(Tone::muted).name(), tone(Tone::grid).name(), code_font().family());
}

bool is_heading(const QTextBlock& block) {
  return !block.begin().atEnd() && block.begin().fragment().charFormat().isAnchor();
}

/// Qt has no "keep with next", so a heading that would end a page is given a break before it.
void keep_headings_with_their_text(QTextDocument& text) {
  constexpr double least_room = 70;
  const auto top_of = [&](const QTextBlock& block) {
    const QTextLayout& lines = *block.layout();
    const double top = text.documentLayout()->blockBoundingRect(block).top();
    return top + (lines.lineCount() > 0 ? lines.lineAt(0).y() : 0);
  };
  for (QTextBlock block = text.begin(); block.isValid(); block = block.next()) {
    if (!is_heading(block)) continue;
    QTextBlock body = block.next();
    while (body.isValid() && is_heading(body)) body = body.next();
    const double end = (std::floor(top_of(block) / paper.height()) + 1) * paper.height();
    if (!body.isValid() || top_of(body) + least_room < end - margins.bottom()) continue;
    QTextBlockFormat format;
    format.setPageBreakPolicy(QTextFormat::PageBreak_AlwaysBefore);
    QTextCursor(block).mergeBlockFormat(format);
    // Qt lays out lazily, and an edit before it has finished leaves later paragraphs without
    // lines. This starts it afresh.
    text.setPageSize(paper);
  }
}

void draw_footer(QPainter& painter, const QString& title, int page, int pages) {
  const QRectF line(margins.left(), paper.height() - 48, page_width, 20);
  painter.setFont(font_of(9));
  painter.setPen(tone(Tone::muted));
  painter.drawText(line, painter.fontMetrics().elidedText(title, Qt::ElideRight, page_width - 120));
  painter.drawText(line, Qt::AlignRight, QStringLiteral("Page %1 of %2").arg(page).arg(pages));
}

}  // namespace

QByteArray to_pdf(const Document& document) {
  ChartPainter charts;
  QString html = "<p class=h1>" + escape_markup(document.title) + "</p><p class=caption>" +
                 escape_markup(document.subtitle) + "</p>";
  for (const Block& block : document.blocks) html += std::visit(Markup{charts}, block);
  QTextDocument text;
  text.documentLayout()->registerHandler(QTextFormat::ImageObject, &charts);
  text.setUndoRedoEnabled(false);
  text.setUseDesignMetrics(true);
  text.setDefaultFont(font_of(12));
  text.setDefaultStyleSheet(style_sheet());
  text.setHtml(html);
  QTextFrameFormat frame;
  frame.setLeftMargin(margins.left());
  frame.setRightMargin(margins.right());
  frame.setTopMargin(margins.top());
  frame.setBottomMargin(margins.bottom());
  text.rootFrame()->setFrameFormat(frame);
  text.setPageSize(paper);
  keep_headings_with_their_text(text);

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
  const int pages = text.pageCount();
  for (int page = 0; page < pages; ++page) {
    if (page > 0) writer.newPage();
    const QRectF sheet({0, page * paper.height()}, paper);
    painter.translate(-sheet.topLeft());
    text.drawContents(&painter, sheet);
    painter.translate(sheet.topLeft());
    draw_footer(painter, document.title, page + 1, pages);
  }
  painter.end();
  return buffer.data();
}

}  // namespace wattlab::ui::report

#include "pdf.moc"
