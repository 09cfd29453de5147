#include "ui/workbench/workspace.h"

namespace wattlab::ui {

Workspace::Workspace() {
  discovery_.start(
      [](const std::stop_token&) {
        Found found{lab::find_devices()};
        for (const lab::Language language : lab::languages_of("cpu")) {
          found.best[language] = lab::best_device(language);
        }
        return found;
      },
      [this](Found found) {
        found_ = std::move(found);
        emit devices_changed();
      });
  connect(this, &Workspace::run_finished, this,
          [this](RunId, const lab::Job&, const lab::Run& run) {
            using enum lab::RunStatus;
            if (run.status == fault || run.status == timeout || run.status == cancelled) warm_up();
          });
}

void Workspace::warm_up() {
  lab_->submit({.task = lab::Task::warm_up, .device = "cpu"}, {}, [](const lab::Run&) {});
}

std::string Workspace::best_device(lab::Language language) const {
  return devices_known() ? found_.best.at(language) : "cpu";
}

Workspace::RunId Workspace::announce_run(const QString& label) {
  emit run_started(++last_run_, label);
  return last_run_;
}

}  // namespace wattlab::ui
