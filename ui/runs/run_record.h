#pragma once

#include <QDateTime>
#include <QString>
#include <memory>

#include "core/session/comparison.h"
#include "ui/common/theme.h"

namespace wattlab::ui {

/// What is kept of a run for as long as the window is open.
struct RunRecord {
  int id = 0;
  QString name;
  QTime finished;
  /// Without its text.
  lab::Job job;
  /// Null for a packaged model. Runs of the same text share it.
  std::shared_ptr<const std::string> text;
  lab::Run run;

  lab::Job job_with_text() const {
    lab::Job whole = job;
    if (text) whole.text = *text;
    return whole;
  }
};

using session::Change;
using session::change_in_energy;
using session::change_in_time;
using session::describe_params;
using session::without_bulk;

/// "+12%", or "≈ −0.4%" where it is not clear.
inline QString to_text(Change change) { return to_qt(to_string(change)); }

}  // namespace wattlab::ui
