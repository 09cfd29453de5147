#pragma once

#include <QObject>

#include "core/record/run.h"
#include "ui/common/jobs.h"

namespace wattlab::ui {

/// Gets values from inside a model by launching the latest run once more with them watched. The
/// measured run stays as the user wrote it, with nothing kept from being fused.
class OutputProbe : public QObject {
  Q_OBJECT

 public:
  explicit OutputProbe(std::shared_ptr<lab::Lab> lab);

  /// Starts afresh from a run. Only one that gave outputs can be probed.
  void remember(const lab::Job& job, const lab::Run& run);
  void forget();
  /// Ends the launch that is under way, which then counts as failed.
  void stop() { tracker_.stop(); }
  bool has_run() const { return job_.has_value(); }

  /// The values if they are known, or why they cannot be. Otherwise it goes to get them, and emits
  /// `answered` when it is worth asking again.
  std::optional<Result<std::vector<lab::Output>>> get(const std::vector<std::string>& names);

 signals:
  void answered();

 private:
  void keep(const lab::Run& run);

  JobTracker tracker_;
  std::optional<lab::Job> job_;
  /// The run's own outputs, and those of the latest probe.
  std::vector<lab::Output> results_;
  std::vector<lab::Output> probed_;
  std::optional<Failure> failure_;
};

}  // namespace wattlab::ui
