#include "app/watch.h"

#include <thread>

namespace wattlab::app {
namespace {

// Polling also sees editors that save by renaming, and folders shared over a network.
constexpr std::chrono::milliseconds poll_interval{100};

using Stamps = std::vector<std::pair<std::uintmax_t, fs::file_time_type>>;

Stamps stamps_of(const std::vector<fs::path>& files) {
  Stamps stamps;
  for (const fs::path& file : files) {
    std::error_code ignored;
    stamps.emplace_back(fs::file_size(file, ignored), fs::last_write_time(file, ignored));
  }
  return stamps;
}

/// A change counts once the files have been left alone for one interval.
void wait_for_change(const std::vector<fs::path>& files, Stamps seen, const std::stop_token& stop) {
  for (bool changed = false; !stop.stop_requested();) {
    std::this_thread::sleep_for(poll_interval);
    Stamps now = stamps_of(files);
    if (changed && now == seen) return;
    changed = now != seen;
    seen = std::move(now);
  }
}

}  // namespace

void repeat_on_change(const std::function<std::vector<fs::path>()>& list,
                      const std::function<void(const std::stop_token&)>& work,
                      const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    const std::vector<fs::path> files = list();
    std::stop_source outdated;
    std::thread watcher([&, seen = stamps_of(files)] {
      wait_for_change(files, seen, stop);
      outdated.request_stop();
    });
    work(outdated.get_token());
    watcher.join();
  }
}

}  // namespace wattlab::app
