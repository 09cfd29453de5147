#pragma once

#include <QTimer>
#include <map>
#include <set>

#include "core/base/files.h"
#include "ui/common/background.h"

namespace wattlab::ui {

/// Tells when files have changed and come to rest. It looks at them by name a few times a second,
/// which also works for editors that save by renaming, through links and on network drives.
class FileWatch {
 public:
  using Paths = std::set<fs::path>;

  /// `settled` gets the files that differ from before. It is also called after the first look,
  /// since nothing is known of the time before that.
  explicit FileWatch(std::function<void(const Paths&)> settled);

  /// Starts over. `list` gives the files, on another thread.
  void watch(std::function<std::vector<fs::path>()> list);
  /// Changes made during a pause are told after it.
  void set_paused(bool paused);

 private:
  /// Time of change, size and inode.
  using Stamp = std::array<std::int64_t, 3>;
  using Stamps = std::map<fs::path, Stamp>;

  void look();
  void compare(Stamps now);

  std::function<void(const Paths&)> settled_;
  std::function<std::vector<fs::path>()> list_;
  Stamps seen_;
  std::optional<Paths> changed_;
  bool looking_ = false;
  /// Files that come and go are news, unless it is the list that has changed.
  bool list_is_new_ = true;
  QTimer timer_;
  Background background_;
};

}  // namespace wattlab::ui
