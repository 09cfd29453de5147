#pragma once

#include <QTimer>
#include <set>

#include "core/base/file_stamps.h"
#include "core/base/units.h"
#include "ui/common/background.h"

namespace wattlab::ui {

/// Tells when files have changed and come to rest. It looks at them a few times a second.
class FileWatch {
 public:
  using Paths = std::set<fs::path>;

  /// `settled` gets the files that differ from before. It is also called after the first look,
  /// since nothing is known of the time before that.
  explicit FileWatch(std::function<void(const Paths&)> settled);

  /// Starts over. `list` gives the files, on another thread. It is asked again when one of them
  /// changes, and otherwise the more rarely the longer it takes.
  void watch(std::function<std::vector<fs::path>()> list);
  /// Changes made during a pause are told after it.
  void set_paused(bool paused);

 private:
  struct Look {
    FileStamps stamps;
    Instant next_listing;
  };

  void look();
  void compare(FileStamps now);

  std::function<void(const Paths&)> settled_;
  std::function<std::vector<fs::path>()> list_;
  FileStamps seen_;
  Instant next_listing_;
  std::optional<Paths> changed_;
  bool looking_ = false;
  /// Files that come and go are news, unless it is the list that has changed.
  bool list_is_new_ = true;
  QTimer timer_;
  Background background_;
};

}  // namespace wattlab::ui
