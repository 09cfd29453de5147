#include "ui/workbench/file_watch.h"

#include <algorithm>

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
  next_listing_ = {};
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
      [list = list_, last = Look{seen_, next_listing_}](const std::stop_token&) {
        // Listing reads the source, which may be a model of hundreds of megabytes.
        constexpr int rest_for_each_listing = 200;
        const auto is_unchanged = [](const auto& seen) {
          return stamp_of(seen.first) == seen.second;
        };
        const Instant start = Clock::now();
        if (start < last.next_listing && std::ranges::all_of(last.stamps, is_unchanged))
          return last;
        Look now{stamps_of(list()), {}};
        now.next_listing = start + rest_for_each_listing * (Clock::now() - start);
        return now;
      },
      [this](Look now) {
        next_listing_ = now.next_listing;
        compare(std::move(now.stamps));
      });
}

void FileWatch::compare(FileStamps now) {
  looking_ = false;
  Paths differing;
  const auto note_differences = [&](const FileStamps& these, const FileStamps& those) {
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
