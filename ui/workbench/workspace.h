#pragma once

#include <QObject>
#include <map>
#include <memory>

#include "core/backend/devices.h"
#include "core/lab/study/kernel_comparison.h"
#include "core/lab/study/roofline.h"
#include "core/lab/study/sweep.h"
#include "ui/common/background.h"

namespace wattlab::ui {

/// What the panels share: the lab, the devices, and news of runs.
class Workspace : public QObject {
  Q_OBJECT

 public:
  /// Identifies a run for as long as the window is open.
  using RunId = int;

  Workspace();

  /// Work on another thread should keep a copy of the pointer.
  const std::shared_ptr<lab::Lab>& lab() const { return lab_; }
  /// Only `cpu` until the drivers have answered.
  const std::vector<ComputeDevice>& devices() const { return found_.devices; }
  /// False for a device of a machine that is not connected.
  bool offers(std::string_view device) const;
  /// Lists another machine's devices, which have their plain ids, in place of its earlier ones.
  void set_host_devices(const std::string& host, std::vector<ComputeDevice> devices);
  /// The command prefix that reaches a connected machine, as --via takes it.
  std::string route_to(std::string_view host) const;
  void set_route(const std::string& host, std::string prefix) { routes_[host] = std::move(prefix); }
  bool devices_known() const { return !found_.best.empty(); }
  std::string best_device(lab::Language language) const;

  /// Starts the CPU's runner ahead of the first Run.
  void warm_up();

  /// Gives the id and emits run_started.
  RunId announce_run(const QString& label);
  /// Sets ids aside for runs from before, and gives the first.
  RunId reserve_runs(int count) { return std::exchange(last_run_, last_run_ + count) + 1; }

 signals:
  void devices_changed();
  void run_started(int id, const QString& label);
  /// `job.text` holds the source as it was run, unless that was a packaged model left unedited.
  void run_finished(int id, const wattlab::lab::Job& job, const wattlab::lab::Run& run);
  /// A direct connection fills in the last run that is like `run`, if it knows of one.
  void like_run_wanted(const wattlab::lab::Run& run, std::optional<wattlab::lab::Run>& found);
  void run_renamed(int id, const QString& name);
  void sweep_ended(const wattlab::lab::Job& job, const wattlab::lab::Sweep& sweep,
                   wattlab::Instant started);
  void comparison_ended(const std::vector<wattlab::lab::NamedJob>& jobs,
                        const wattlab::lab::KernelComparison& comparison, wattlab::Instant started);
  void roofs_known(const wattlab::lab::Roofline& roofs);
  /// Asks the window to put an earlier job back in its panel.
  void restore_requested(const wattlab::lab::Job& job);
  /// Asks the window to bring a run's band on the timeline into view.
  void band_requested(int id);

 private:
  struct Found {
    std::vector<ComputeDevice> devices;
    std::map<lab::Language, std::string> best;
  };

  std::shared_ptr<lab::Lab> lab_;
  Found found_{{{.id = lab::cpu_device}}};
  std::map<std::string, std::string, std::less<>> routes_;
  Background discovery_;
  RunId last_run_ = 0;
};

}  // namespace wattlab::ui
