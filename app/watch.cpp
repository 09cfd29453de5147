#include "app/watch.h"

#include <algorithm>
#include <thread>
#include <utility>

#include "core/base/file_stamps.h"

namespace wattlab::app {
namespace {

constexpr std::chrono::milliseconds poll_interval{100};

/// A change counts once the files have been left alone for one interval.
Paths wait_for_change(const Paths& files, FileStamps seen, const std::stop_token& stop) {
  Paths changed;
  while (!stop.stop_requested()) {
    std::this_thread::sleep_for(poll_interval);
    FileStamps now = stamps_of(files);
    if (!changed.empty() && now == seen) break;
    for (const fs::path& file : files) {
      if (now[file] != seen[file] && std::ranges::count(changed, file) == 0)
        changed.push_back(file);
    }
    seen = std::move(now);
  }
  return changed;
}

}  // namespace

void repeat_on_change(const std::function<Paths()>& list, const WatchedWork& work,
                      const std::stop_token& stop) {
  for (Paths changed; !stop.stop_requested();) {
    const Paths files = list();
    const Paths cause = std::exchange(changed, {});
    std::stop_source outdated;
    std::thread watcher([&, seen = stamps_of(files)] {
      changed = wait_for_change(files, seen, stop);
      outdated.request_stop();
    });
    work(cause, outdated.get_token());
    watcher.join();
  }
}

}  // namespace wattlab::app
