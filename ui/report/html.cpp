#include <array>

#include "ui/report/document.h"

namespace wattlab::ui::report {
namespace {

constexpr auto tone_names = std::to_array<std::pair<Tone, const char*>>({{Tone::accent, "accent"},
                                                                         {Tone::good, "good"},
                                                                         {Tone::bad, "bad"},
                                                                         {Tone::warning, "warning"},
                                                                         {Tone::muted, "muted"},
                                                                         {Tone::grid, "grid"}});

QString element(const QString& name, const QString& text, const QString& attributes = {}) {
  return '<' + name + attributes + '>' + escape_markup(text) + "</" + name + '>';
}

QString toned(std::optional<Tone> colour) {
  return colour ? " style=\"--tone:" + tone(*colour).name() + '"' : QString();
}

QString anchor_of(const Heading& heading) { return heading.text.toLower().replace(' ', '-'); }

QString markup(const Heading& heading) {
  return heading.minor
             ? element("h3", heading.text)
             : element("h2", heading.text, " id=\"" + escape_markup(anchor_of(heading)) + '"');
}

QString markup(const Paragraph& paragraph) {
  return element("p", paragraph.text, paragraph.caption ? " class=\"caption\"" : "");
}

QString markup(const Conclusion& finding) {
  return "<p class=\"finding\"" + toned(finding.tone) + '>' + element("strong", finding.lead) +
         ' ' + escape_markup(finding.detail) + "</p>";
}

QString markup(const Table& table) {
  const auto kind = [&](qsizetype column) {
    return table.columns[column].is_number ? " class=\"number\"" : "";
  };
  QString html = "<div class=\"table\"><table><thead><tr>";
  for (qsizetype index = 0; const Table::Column& column : table.columns)
    html += element("th", column.heading, kind(index++));
  html += "</tr></thead>\n";
  for (const Table::Row& row : table.rows) {
    html += "<tbody" + toned(row.tone) + "><tr>";
    for (qsizetype index = 0; const QString& cell : row.cells)
      html += element("td", cell, kind(index++));
    if (!row.remark.isEmpty()) {
      html += "</tr><tr class=\"remark\">" +
              element("td", row.remark, QStringLiteral(" colspan=\"%1\"").arg(row.cells.size()));
    }
    html += "</tr></tbody>\n";
  }
  return html + "</table></div>";
}

QString markup(const Charts& charts) {
  QString html = "<div class=\"charts\">";
  for (const Drawing& drawing : charts.drawings) {
    html += drawing.size.width() <= page_width / 2 ? "<figure class=\"half\">" : "<figure>";
    html += element("figcaption", drawing.title) + to_svg(drawing) + "</figure>";
  }
  return html + "</div>";
}

QString markup(const Code& code) { return element("pre", code.lines.join('\n')); }

QString contents_of(const Blocks& blocks) {
  QString html = "<nav>";
  for (const Block& block : blocks) {
    const auto* heading = std::get_if<Heading>(&block);
    if (heading == nullptr || heading->minor) continue;
    html +=
        element("a", heading->text, " href=\"#" + escape_markup(anchor_of(*heading)) + '"') + ' ';
  }
  return html + "</nav>";
}

}  // namespace

Result<QByteArray> to_html(const Document& document) {
  constexpr std::size_t largest_style = 1 << 20;
  const std::string style = TRY(read_file(resource_folder() / "report/report.css", largest_style));
  QString html =
      "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
      "<meta http-equiv=\"Content-Security-Policy\" "
      "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n" +
      element("title", document.title) + "\n<style>\n:root {";
  for (const auto& [colour, name] : tone_names)
    html += QStringLiteral(" --%1: %2;").arg(name, tone(colour).name());
  html += " }\n" + to_qt(style) + "</style></head>\n<body><header>" +
          element("h1", document.title) + element("p", document.subtitle) +
          contents_of(document.blocks) + "</header>\n<main>\n";
  for (const Block& block : document.blocks)
    html += std::visit([](const auto& one) { return markup(one); }, block) + '\n';
  return (html + "</main></body></html>\n").toUtf8();
}

}  // namespace wattlab::ui::report
