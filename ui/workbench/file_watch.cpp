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
  list_is_new_ = true;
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
  Paths differing;
  const auto note_differences = [&](const Stamps& these, const Stamps& those) {
    for (const auto& [file, stamp] : these) {
      const auto other = those.find(file);
      if (other == those.end() ? !list_is_new_ : other->second != stamp) differing.insert(file);
    }
  };
  note_differences(now, seen_);
  note_differences(seen_, now);
  list_is_new_ = false;
  const bool at_rest = differing.empty();
  if (!at_rest) (changed_ ? *changed_ : changed_.emplace()).merge(differing);
  seen_ = std::move(now);
  if (at_rest && changed_) settled_(*std::exchange(changed_, std::nullopt));
}

}  // namespace wattlab::ui
