#pragma once

#include <QSize>
#include <QString>
#include <optional>

#include "core/base/files.h"
#include "core/record/run.h"
#include "core/telemetry/sensor.h"

namespace wattlab::ui {

struct ScreenshotRequest {
  /// Opened and run first, unless it is empty.
  fs::path file;
  fs::path output;
  QSize size;
  /// Titles of tabs to show, in turn, with commas between.
  QString tabs;
  telemetry::Machine machine;
};

/// "1280x800"
Result<QSize> parse_window_size(const QString& text);

/// Gives the run, if there was one. The picture is saved even when the run fails, since the window
/// then shows why.
Result<std::optional<lab::Run>> take_screenshot(const ScreenshotRequest& request);

}  // namespace wattlab::ui
