#include "app/watch.h"

#include <algorithm>
#include <thread>
#include <utility>

namespace wattlab::app {
namespace {

// Polling also sees editors that save by renaming, and folders shared over a network.
constexpr std::chrono::milliseconds poll_interval{100};

using Stamps = std::vector<std::pair<std::uintmax_t, fs::file_time_type>>;

Stamps stamps_of(const Paths& files) {
  Stamps stamps;
  for (const fs::path& file : files) {
    std::error_code ignored;
    stamps.emplace_back(fs::file_size(file, ignored), fs::last_write_time(file, ignored));
  }
  return stamps;
}

/// A change counts once the files have been left alone for one interval.
Paths wait_for_change(const Paths& files, Stamps seen, const std::stop_token& stop) {
  Paths changed;
  while (!stop.stop_requested()) {
    std::this_thread::sleep_for(poll_interval);
    Stamps now = stamps_of(files);
    if (!changed.empty() && now == seen) break;
    for (std::size_t i = 0; i < files.size(); ++i) {
      if (now[i] != seen[i] && std::ranges::count(changed, files[i]) == 0) {
        changed.push_back(files[i]);
      }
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
