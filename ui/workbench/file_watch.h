#pragma once

#include <QTimer>
#include <map>
#include <set>

#include "core/base/files.h"
#include "core/base/units.h"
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

  /// Starts over. `list` gives the files, on another thread. It is asked again when one of them
  /// changes, and otherwise the more rarely the longer it takes.
  void watch(std::function<std::vector<fs::path>()> list);
  /// Changes made during a pause are told after it.
  void set_paused(bool paused);

 private:
  /// Time of change, size and inode.
  using Stamp = std::array<std::int64_t, 3>;
  using Stamps = std::map<fs::path, Stamp>;

  struct Look {
    Stamps stamps;
    Instant next_listing;
  };

  static Stamp stamp_of(const fs::path& file);
  void look();
  void compare(Stamps now);

  std::function<void(const Paths&)> settled_;
  std::function<std::vector<fs::path>()> list_;
  Stamps seen_;
  Instant next_listing_;
  std::optional<Paths> changed_;
  bool looking_ = false;
  /// Files that come and go are news, unless it is the list that has changed.
  bool list_is_new_ = true;
  QTimer timer_;
  Background background_;
};

}  // namespace wattlab::ui
