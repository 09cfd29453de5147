#pragma once

#include <QByteArray>
#include <QStringList>
#include <optional>

#include "core/base/files.h"
#include "ui/window/appearance.h"

namespace wattlab::ui {

/// What the window remembers from one start to the next.
struct Settings {
  /// From QWidget::saveGeometry.
  QByteArray geometry;
  std::optional<int> timeline_height;
  bool timeline_shown = true;
  /// How much of a panel's width the source has.
  double source_share = 0.54;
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
