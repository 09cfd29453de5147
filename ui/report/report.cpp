#include "ui/report/report.h"

#include <algorithm>
#include <array>

#include "core/session/export/privacy.h"
#include "ui/report/charts.h"
#include "ui/report/findings.h"
#include "ui/report/names.h"
#include "ui/report/sections.h"
#include "ui/report/wording.h"

namespace wattlab::ui::report {
namespace {

void add_findings(const session::Session& session, Blocks& blocks) {
  for (Conclusion& finding : findings_of(session)) blocks.emplace_back(std::move(finding));
}

struct Section {
  const char* heading;
  void (*add)(const session::Session&, Blocks&);
};

constexpr auto sections = std::to_array<Section>({{"Findings", add_findings},
                                                  {"Sweeps", add_sweeps},
                                                  {"Comparisons", add_comparisons},
                                                  {"Runs", add_runs},
                                                  {"Profiles", add_profiles},
                                                  {"Layers", add_layers},
                                                  {"Programs", add_programs},
                                                  {"Roofline", add_rooflines},
                                                  {"Timeline", add_timeline},
                                                  {"Machine", add_machine},
                                                  {"Method", add_method},
                                                  {"Sources", add_sources}});

QString subtitle_of(const session::Session& session) {
  QStringList parts{"Wattlab report"};
  if (const std::optional<session::TimeRange> all = span_of(session)) {
    parts << clock_text(all->begin, "d MMMM yyyy, HH:mm t") << to_qt(duration_text(all->length()));
  }
  if (!session.origin.host.empty()) parts << to_qt(brief(session.origin.host));
  return parts.join(" · ");
}

}  // namespace

void add_table(Table table, Blocks& blocks) {
  if (table.rows.empty()) return;
  for (auto column = std::ssize(table.columns) - 1; column >= 0; --column) {
    const auto is_empty = [&](const Table::Row& row) { return row.cells[column].isEmpty(); };
    if (!std::ranges::all_of(table.rows, is_empty)) {
      for (Table::Row& row : table.rows) {
        if (is_empty(row) && table.columns[column].is_number) row.cells[column] = "–";
      }
      continue;
    }
    table.columns.erase(table.columns.begin() + column);
    for (Table::Row& row : table.rows) row.cells.removeAt(column);
  }
  if (!table.columns.empty()) blocks.emplace_back(std::move(table));
}

std::size_t skip_early(std::size_t count, std::size_t most, std::string_view things,
                       Blocks& blocks) {
  if (count <= most) return 0;
  blocks.emplace_back(
      Paragraph{to_qt(fmt::format("These are the last {} of {} {}.", most, count, things))});
  return count - most;
}

Document compose(session::Session session, const std::string& title) {
  give_runs_distinct_names(session);
  Document document{title.empty() ? "Session" : to_qt(brief(title)), subtitle_of(session)};
  for (const auto& [heading, add] : sections) {
    document.blocks.emplace_back(Heading{heading});
    const std::size_t before = document.blocks.size();
    add(session, document.blocks);
    if (document.blocks.size() == before) document.blocks.pop_back();
  }
  return document;
}

Status draw_export(session::Session session, const fs::path& output,
                   const session::ExportOptions& options) {
  const auto write = [&](const QByteArray& bytes) {
    return write_file(output, std::string_view(bytes.constData(), bytes.size()));
  };
  const session::ExportFormat format = TRY(session::export_format(output));
  if (const auto* renderer = std::get_if<session::Renderer>(&format.writer)) {
    if (!options.identify) session::remove_hosts_and_commands(session);
    switch (*renderer) {
      case session::Renderer::html:
        return write(TRY(to_html(compose(std::move(session), options.title))));
      case session::Renderer::pdf:
        return write(to_pdf(compose(std::move(session), options.title)));
      case session::Renderer::picture:
        give_runs_distinct_names(session);
        return save_drawing(TRY(named_chart(session, options.chart)), output);
    }
  }
  return session::export_session(std::move(session), output, options, {});
}

}  // namespace wattlab::ui::report
