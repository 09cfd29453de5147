#pragma once

#include <QObject>
#include <QThreadPool>
#include <map>

#include "core/base/files.h"
#include "ui/common/background.h"

namespace wattlab::ui {

class RunsTab;
class Workspace;

struct RunLimits {
  std::size_t count = 1000;
  std::uintmax_t bytes = std::uintmax_t{256} << 20;
};

/// Keeps the window's newest runs on disk, and lists those from before. Each run is a session of
/// its own, so windows share the folder without a lock, and a damaged file costs one run.
class KeptRuns : public QObject {
  Q_OBJECT

 public:
  /// Make it after whatever adds finished runs to `runs`. Destroying it waits for the disk.
  KeptRuns(fs::path folder, Workspace& workspace, RunsTab& runs, RunLimits limits = {});

 signals:
  /// Only for the first failure.
  void failed(const QString& reason);

 private:
  void load(Workspace& workspace);
  void store(int id);

  fs::path folder_;
  RunsTab& runs_;
  RunLimits limits_;
  std::map<int, fs::path> files_;
  bool reported_ = false;
  Background loading_;
  /// One thread, so that a run's last name is written last.
  QThreadPool writer_;
};

}  // namespace wattlab::ui
