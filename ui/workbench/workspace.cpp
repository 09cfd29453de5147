#include "ui/workbench/workspace.h"
#include "core/backend/devices.h"
#include "core/lab/lab.h"

namespace wattlab::ui {

Workspace::Workspace() : lab_(std::make_shared<lab::Lab>()) {
  discovery_.start(
      [](const std::stop_token&) {
        Found found{lab::find_devices()};
        for (const lab::Language language : lab::all_languages()) {
          found.best[language] = lab::best_device(language);
        }
        return found;
      },
      [this](Found found) {
        for (const ComputeDevice& device : found_.devices) {
          if (lab::is_remote(device.id)) found.devices.push_back(device);
        }
        found_ = std::move(found);
        emit devices_changed();
      });
  connect(this, &Workspace::run_finished, this,
          [this](RunId, const lab::Job&, const lab::Run& run) {
            using enum lab::RunStatus;
            if (run.status == fault || run.status == timeout || run.status == cancelled) warm_up();
          });
}

bool Workspace::offers(std::string_view device) const {
  return !lab::is_remote(device) || std::ranges::count(devices(), device, &ComputeDevice::id) > 0;
}

void Workspace::set_host_devices(const std::string& host, std::vector<ComputeDevice> devices) {
  std::erase_if(found_.devices,
                [&](const ComputeDevice& device) { return lab::host_of(device.id) == host; });
  for (ComputeDevice& device : devices) {
    device.id = lab::with_host(host, device.id);
    found_.devices.push_back(std::move(device));
  }
  emit devices_changed();
}

std::string Workspace::route_to(std::string_view host) const {
  const auto found = routes_.find(host);
  return found == routes_.end() ? "" : found->second;
}

void Workspace::warm_up() {
  lab_->submit({.task = lab::Task::warm_up, .device = lab::cpu_device}, {}, [](const lab::Run&) {});
}

std::string Workspace::best_device(lab::Language language) const {
  return devices_known() ? found_.best.at(language) : lab::cpu_device;
}

Workspace::RunId Workspace::announce_run(const QString& label) {
  emit run_started(++last_run_, label);
  return last_run_;
}

}  // namespace wattlab::ui
