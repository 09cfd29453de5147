#pragma once

#include <QByteArray>
#include <QJsonObject>
#include <QStringList>
#include <map>
#include <optional>

#include "core/base/files.h"
#include "ui/window/appearance.h"
#include "ui/workbench/pane_layout.h"

namespace wattlab::ui {

/// What the window remembers from one start to the next.
struct Settings {
  /// From QWidget::saveGeometry.
  QByteArray geometry;
  std::optional<int> timeline_height;
  bool timeline_shown = true;
  bool timeline_folded = true;
  /// From MonitorTab::choices.
  QJsonObject monitor;
  /// How much of a panel's width the source has in the usual layout.
  double source_share = 0.5;
  /// By the name of the tab, where the user has changed them.
  std::map<QString, PaneLayout> panes;
  Theme theme = Theme::system;
  int zoom = 0;
  bool run_on_save = false;
  QString tab;
  QStringList documents;
  /// Those of the documents that were in front in their tabs.
  QStringList front_documents;
  /// The latest first.
  QStringList recent_files;

  bool operator==(const Settings&) const = default;
};

/// Whatever is missing or damaged has its default.
Settings read_settings(const fs::path& file);
Status write_settings(const fs::path& file, const Settings& settings);

}  // namespace wattlab::ui
