#pragma once

#include "core/record/job.h"
#include "ui/common/background.h"

namespace wattlab::lab {
class Lab;
struct Run;
}  // namespace wattlab::lab

Q_MOC_INCLUDE("core/record/run.h")

namespace wattlab::ui {

/// One lab job at a time, as signals.
class JobTracker : public QObject {
  Q_OBJECT

 public:
  explicit JobTracker(std::shared_ptr<lab::Lab> lab) : lab_(std::move(lab)) {}

  /// Cancels the job before it, of which nothing more is heard.
  void start(lab::Job job);
  /// The job ends as cancelled.
  void stop() { background_.request_stop(); }
  void cancel();
  bool busy() const { return busy_; }

 signals:
  /// The files of a job that launches, before it does.
  void resolved(const std::vector<wattlab::lab::JobFile>& files);
  void progressed(wattlab::lab::Progress progress);
  void answered(const wattlab::lab::Run& run);
  void finished(const wattlab::lab::Run& run);

 private:
  std::shared_ptr<lab::Lab> lab_;
  Background background_;
  bool busy_ = false;
};

}  // namespace wattlab::ui
