#include "ui/window/kept_runs.h"

#include <QRegularExpression>
#include <algorithm>
#include <random>

#include "core/session/store.h"
#include "ui/runs/runs_tab.h"
#include "ui/workbench/workspace.h"

namespace wattlab::ui {
namespace {

/// The names sort by age.
fs::path new_file_name() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return fmt::format("{:016}-{:08x}{}", now / std::chrono::microseconds(1), std::random_device()(),
                     session::file_extension);
}

/// Oldest first. A file that the user has put there is not among them.
std::vector<fs::path> list_runs(const fs::path& folder) {
  const QRegularExpression own_name(R"(^\d{16}-[0-9a-f]{8}\.wattlab$)");
  std::vector<fs::path> files;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    if (own_name.match(file_name(entry->path())).hasMatch()) files.push_back(entry->path());
  }
  std::ranges::sort(files);
  return files;
}

void remove_oldest(const fs::path& folder, RunLimits room) {
  std::vector<fs::path> files = list_runs(folder);
  std::ranges::reverse(files);
  for (const fs::path& file : files) {
    std::error_code error;
    const std::uintmax_t size = fs::file_size(file, error);
    if (error) continue;
    if (room.count > 0 && size <= room.bytes) {
      room = {room.count - 1, room.bytes - size};
    } else {
      fs::remove(file, error);
    }
  }
}

Status write_run(const fs::path& file, const RunRecord& record, RunLimits limits) {
  const fs::path folder = file.parent_path();
  std::error_code error;
  // Runs hold sources, which may be private.
  if (fs::create_directories(folder, error)) fs::permissions(folder, fs::perms::owner_all, error);
  if (error) return fail(Location{folder}, "cannot make the folder: {}", error.message());
  TRY(session::save(file,
                    {.origin = session::local_origin("the window"), .runs = {record.whole()}}));
  remove_oldest(folder, limits);
  return {};
}

std::vector<session::StoredRun> read_runs(const std::map<int, fs::path>& files,
                                          const std::stop_token& stop) {
  std::vector<session::StoredRun> runs;
  for (const auto& [id, file] : files) {
    if (stop.stop_requested()) break;
    // Another window may have removed it, or a later release have written it.
    Result<session::Session> kept = session::load(file);
    if (!kept || kept->runs.empty()) continue;
    runs.emplace_back(std::move(kept->runs.front())).number = id;
  }
  return runs;
}

}  // namespace

KeptRuns::KeptRuns(fs::path folder, Workspace& workspace, RunsTab& runs, RunLimits limits)
    : folder_(std::move(folder)), runs_(runs), limits_(limits) {
  writer_.setMaxThreadCount(1);
  connect(&workspace, &Workspace::run_finished, this, &KeptRuns::store);
  connect(&workspace, &Workspace::run_renamed, this, &KeptRuns::store);
  load(workspace);
}

void KeptRuns::load(Workspace& workspace) {
  const std::vector<fs::path> files = list_runs(folder_);
  int id = workspace.reserve_runs(static_cast<int>(files.size()));
  for (const fs::path& file : files) files_[id++] = file;
  loading_.start(
      [earlier = files_](const std::stop_token& stop) { return read_runs(earlier, stop); },
      [this](std::vector<session::StoredRun> runs) {
        runs_.add(std::move(runs), /*are_earlier=*/true);
      });
}

void KeptRuns::store(int id) {
  const auto record = std::ranges::find(runs_.records(), id, &RunRecord::id);
  if (record == runs_.records().end()) return;
  const fs::path& file = files_.try_emplace(id, folder_ / new_file_name()).first->second;
  writer_.start([this, file, run = *record, limits = limits_] {
    const Status written = write_run(file, run, limits);
    if (written) return;
    QMetaObject::invokeMethod(this, [this, reason = to_qt(written.error().text())] {
      if (!std::exchange(reported_, true)) emit failed(reason);
    });
  });
}

}  // namespace wattlab::ui
