#pragma once

#include <QString>
#include <memory>

#include "core/session/session.h"
#include "ui/common/theme.h"

namespace wattlab::ui {

/// What is kept of a run for as long as the window is open. A copy is cheap.
struct RunRecord {
  QString name;
  /// Without its text, and with the name that it first had.
  std::shared_ptr<const session::StoredRun> stored;
  /// Null for a packaged model. Runs of the same text share it.
  std::shared_ptr<const std::string> text;
  /// It was kept from before this window was opened.
  bool is_earlier = false;

  int id() const { return stored->number; }
  const lab::Job& job() const { return stored->job; }
  const lab::Run& run() const { return stored->run; }

  session::StoredRun whole() const {
    session::StoredRun all = *stored;
    all.name = name.toStdString();
    if (text) all.job.text = *text;
    return all;
  }
};

}  // namespace wattlab::ui
