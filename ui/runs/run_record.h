#pragma once

#include <QDateTime>
#include <QString>
#include <memory>

#include "core/lab/job.h"
#include "core/lab/run.h"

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
};

/// The run without its tensors, listings and printed text.
lab::Run without_bulk(const lab::Run& run);
/// "block=64 n=512"
std::string describe_params(const lab::Params& params);

/// A figure over the baseline's.
struct Change {
  double ratio = 1;
  /// Whether it is larger than the scatter of the two figures.
  bool clear = false;
};
std::optional<Change> change_in_time(const lab::Run& baseline, const lab::Run& run);
std::optional<Change> change_in_energy(const lab::Run& baseline, const lab::Run& run);
/// "+12%", or "≈ −0.4%" where it is not clear.
QString to_text(Change change);

}  // namespace wattlab::ui
