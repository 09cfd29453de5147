#include "ui/workbench/file_watch.h"

#include <sys/stat.h>

namespace wattlab::ui {

FileWatch::FileWatch(std::function<void(const Paths&)> settled) : settled_(std::move(settled)) {
  timer_.setInterval(std::chrono::milliseconds(250));
  timer_.callOnTimeout([this] { look(); });
}

void FileWatch::watch(std::function<std::vector<fs::path>()> list) {
  background_.cancel();
  looking_ = false;
  list_ = std::move(list);
  if (!changed_) changed_.emplace();
}

void FileWatch::set_paused(bool paused) {
  if (paused) return timer_.stop();
  timer_.start();
  look();
}

void FileWatch::look() {
  if (!list_ || std::exchange(looking_, true)) return;
  background_.start(
      [list = list_](const std::stop_token&) {
        Stamps stamps;
        for (const fs::path& file : list()) {
          std::error_code ignored;
          struct stat status{};
          stamps[file] =
              ::stat(file.c_str(), &status) != 0
                  ? Stamp{}
                  : Stamp{static_cast<std::int64_t>(
                              fs::last_write_time(file, ignored).time_since_epoch().count()),
                          status.st_size, static_cast<std::int64_t>(status.st_ino)};
        }
        return stamps;
      },
      [this](Stamps now) { compare(std::move(now)); });
}

void FileWatch::compare(Stamps now) {
  looking_ = false;
  bool at_rest = true;
  for (const auto& [file, stamp] : now) {
    const auto before = seen_.find(file);
    if (before == seen_.end() || before->second == stamp) continue;
    if (!changed_) changed_.emplace();
    changed_->insert(file);
    at_rest = false;
  }
  seen_ = std::move(now);
  if (at_rest && changed_) settled_(*std::exchange(changed_, std::nullopt));
}

}  // namespace wattlab::ui
