#include "ui/report/names.h"

#include <algorithm>
#include <map>

#include "core/backend/devices.h"
#include "core/record/describe.h"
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
  for (StoredRun& run : session.runs) {
    // Core ML calls every program model.mil, so its folder says more.
    const std::string folder = fs::path(run.job.experiment.source).parent_path().filename();
    run.name = brief(run.name == "model" && !folder.empty() ? folder + "/model" : run.name, 60);
  }
  for (const auto& [name, runs] : by_name(session)) add_differences(runs);
  for (const auto& [name, runs] : by_name(session)) {
    if (runs.size() == 1) continue;
    for (StoredRun* run : runs) run->name += fmt::format(" (run {})", run->number);
  }
}

void remove_hosts_and_commands(session::Session& session) {
  session.origin.host.clear();
  session.origin.description.clear();
  std::map<std::string, std::size_t> hosts;
  const auto hide_host = [&](std::string& device) {
    if (!lab::is_remote(device)) return;
    const std::string host(lab::host_of(device));
    const std::size_t number = hosts.try_emplace(host, hosts.size() + 1).first->second;
    device.replace(0, host.size(), fmt::format("remote-{}", number));
  };
  for (session::DeviceLog& log : session.devices) hide_host(log.info.id);
  for (StoredRun& stored : session.runs) hide_host(stored.run.device);
  for (session::StoredSweep& stored : session.sweeps) hide_host(stored.sweep.device.id);
  for (session::StoredComparison& stored : session.comparisons) {
    for (lab::ComparedKernel& kernel : stored.comparison.kernels) hide_host(kernel.run.device);
  }
  for (lab::Roofline& roofs : session.roofs) hide_host(roofs.device);
  for (session::StoredProgram& program : session.programs) {
    if (!program.command.empty()) program.command = {fs::path(program.command[0]).filename()};
    for (lab::DeviceUsage& usage : program.usage.devices) hide_host(usage.device.id);
    for (lab::Phase& phase : program.usage.phases.totals) {
      for (lab::PhaseEnergy& energy : phase.devices) hide_host(energy.device);
    }
  }
}

}  // namespace wattlab::ui::report
