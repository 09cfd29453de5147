#pragma once

#include "core/session/export/exporter.h"
#include "ui/report/document.h"

namespace wattlab::ui::report {

Document compose(session::Session session, const std::string& title);

/// A report or a chart, by the extension, in the application's font and colours. It uses widgets,
/// and may take seconds.
Status draw_export(session::Session session, const fs::path& output,
                   const session::ExportOptions& options);

}  // namespace wattlab::ui::report
