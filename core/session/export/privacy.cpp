#include "core/session/export/privacy.h"

#include <map>

#include "core/backend/devices.h"

namespace wattlab::session {

void remove_hosts_and_commands(Session& session) {
  session.origin.host.clear();
  session.origin.description.clear();
  std::map<std::string, std::size_t> hosts;
  const auto hide_host = [&](std::string& device) {
    if (!lab::is_remote(device)) return;
    const std::string host(lab::host_of(device));
    const std::size_t number = hosts.try_emplace(host, hosts.size() + 1).first->second;
    device.replace(0, host.size(), fmt::format("remote-{}", number));
  };
  for (DeviceLog& log : session.devices) hide_host(log.info.id);
  for (StoredRun& stored : session.runs) hide_host(stored.run.device);
  for (StoredSweep& stored : session.sweeps) hide_host(stored.sweep.device.id);
  for (StoredComparison& stored : session.comparisons) {
    for (lab::ComparedKernel& kernel : stored.comparison.kernels) hide_host(kernel.run.device);
  }
  for (lab::Roofline& roofs : session.roofs) hide_host(roofs.device);
  for (StoredProgram& program : session.programs) {
    if (!program.command.empty()) program.command = {fs::path(program.command[0]).filename()};
    for (lab::DeviceUsage& usage : program.usage.devices) hide_host(usage.device.id);
    for (lab::Phase& phase : program.usage.phases.totals) {
      for (lab::PhaseEnergy& energy : phase.devices) hide_host(energy.device);
    }
  }
}

}  // namespace wattlab::session
