#include "ui/report/names.h"

#include <algorithm>
#include <map>

#include "core/record/describe.h"
#include "core/session/shown_name.h"
#include "ui/report/wording.h"

namespace wattlab::ui::report {
namespace {

using session::StoredRun;
using Namesakes = std::vector<StoredRun*>;

std::map<std::string, Namesakes> by_name(session::Session& session) {
  std::map<std::string, Namesakes> groups;
  for (StoredRun& run : session.runs) groups[run.name].push_back(&run);
  return groups;
}

/// Kernels of one name in several files, such as saxpy.ptx and saxpy.mlir.
void add_files(const Namesakes& runs) {
  const auto file_of = [](const StoredRun* stored) {
    return fs::path(stored->run.source).filename().string();
  };
  const std::string first = file_of(runs.front());
  if (std::ranges::all_of(runs, [&](const StoredRun* run) { return file_of(run) == first; }))
    return;
  for (StoredRun* stored : runs) {
    const fs::path file = file_of(stored);
    const bool is_namesake = file.stem() == stored->name;
    stored->name = (is_namesake ? "" : stored->name + " in ") + brief(file.string(), 40);
  }
}

void add_differences(const Namesakes& runs) {
  const lab::Run& first = runs.front()->run;
  lab::Params shared = first.params;
  bool on_one_device = true;
  for (const StoredRun* stored : runs) {
    std::erase_if(shared, [&](const auto& param) {
      const auto own = stored->run.params.find(param.first);
      return own == stored->run.params.end() || own->second != param.second;
    });
    on_one_device = on_one_device && stored->run.device == first.device;
  }
  for (StoredRun* stored : runs) {
    lab::Params own = stored->run.params;
    std::erase_if(own, [&](const auto& param) { return shared.contains(param.first); });
    if (!own.empty()) stored->name += ' ' + brief(lab::describe_params(own), 30);
    if (!on_one_device) stored->name += " on " + brief(stored->run.device, 20);
  }
}

}  // namespace

void give_runs_distinct_names(session::Session& session) {
  for (StoredRun& run : session.runs) run.name = brief(session::shown_name(run), 60);
  for (const auto& [name, runs] : by_name(session)) add_files(runs);
  for (const auto& [name, runs] : by_name(session)) add_differences(runs);
  for (const auto& [name, runs] : by_name(session)) {
    if (runs.size() == 1) continue;
    for (StoredRun* run : runs) run->name += fmt::format(" (run {})", run->number);
  }
}

}  // namespace wattlab::ui::report
