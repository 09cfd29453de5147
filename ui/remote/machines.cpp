#include "ui/remote/machines.h"

#include <QAction>
#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>

#include "core/lab/lab.h"
#include "core/lab/remote/remote.h"
#include "ui/common/widgets.h"
#include "ui/remote/connect_dialog.h"

namespace wattlab::ui {
namespace {

/// Later versions may add keys, but never change what one means.
constexpr int recent_format_version = 1;
constexpr qsizetype most_recent = 10;

/// Ends the traces of a machine's devices, which would otherwise keep their last readings.
void record_farewell(const telemetry::Sampler& sampler, const std::string& name) {
  telemetry::Tick tick{.time = sampler.timestamp(Clock::now()), .follows_gap = true};
  for (telemetry::DeviceReport& report : sampler.history()->devices()) {
    if (lab::host_of(report.info.id) != name) continue;
    report.time = std::max(tick.time, report.time + Seconds(0.001));
    report.sample.lack_all(telemetry::DeviceState::gone, {name + " is disconnected"});
    tick.devices.push_back(std::move(report));
  }
  tick.notices.push_back({name, {"it is disconnected"}, true});
  sampler.history()->record(tick);
}

}  // namespace

Machines::Machines(Workspace& workspace, std::shared_ptr<telemetry::Sampler> sampler,
                   QWidget& window)
    : QObject(&window),
      workspace_(workspace),
      sampler_(std::move(sampler)),
      window_(window),
      action_(new QAction("Connect to a &Machine…", this)) {
  action_->setObjectName("connect");
  connect(action_, &QAction::triggered, this, [this] { show_dialog(); });
  connect(this, &Machines::changed, this, &Machines::refresh_action);
  refresh_action();
}

Machines::~Machines() {
  for (Machine& machine : connected_) machine.remote->disconnect();
}

void Machines::show_dialog(const QString& prefix) {
  if (dialog_ == nullptr) dialog_ = new ConnectDialog(*this, &window_);
  dialog_->show();
  dialog_->raise();
  dialog_->activateWindow();
  if (!prefix.isEmpty()) dialog_->start(prefix);
}

void Machines::connect_to(const std::string& prefix, const std::string& program) {
  cancel();
  Result<lab::Route> route = lab::make_route(prefix, program);
  if (!route) return give_up(route.error());
  const std::string words = lab::join_words(route->prefix);
  if (std::ranges::count(connected_, words, &Machine::prefix) > 0) {
    return give_up(fail("`{}` is connected already", words).value());
  }
  Machine* machine = &attempt_.emplace_back();
  machine->prefix = words;
  machine->news.start_posting([this, machine, route = std::move(*route)](
                                  const std::stop_token& stop, const Background::Post& post) {
    std::string shown;
    const auto waiting = [&](std::string_view news) {
      if (news == shown) return;
      shown = news;
      post([this, shown] { emit progressed(to_qt(shown)); });
    };
    const auto on_state = [this, machine, post](const lab::LinkState& state) {
      post([this, machine, state] {
        machine->trouble = state.reason;
        emit changed();
      });
    };
    auto remote = lab::Remote::connect(route, stop, waiting, on_state);
    auto devices = remote.and_then([&](const auto& reached) { return reached->devices(stop); });
    if (!devices) return post([this, why = devices.error()] { give_up(why); });
    post([this, remote = *remote, devices = *devices] { adopt(remote, devices); });
  });
  emit changed();
}

void Machines::cancel() {
  attempt_.clear();
  emit changed();
}

void Machines::give_up(const Failure& failure) {
  const auto [explanation, command] = lab::split_remedy(failure);
  cancel();
  emit failed(to_qt(explanation), to_qt(command));
}

void Machines::adopt(std::shared_ptr<lab::Remote> remote, std::vector<ComputeDevice> devices) {
  std::string name = remote->peer().host;
  for (int number = 2; std::ranges::count(connected_, name, &Machine::name) > 0; ++number) {
    name = fmt::format("{}-{}", remote->peer().host, number);
  }
  connected_.splice(connected_.end(), attempt_);
  Machine& machine = connected_.back();
  machine.name = name;
  machine.remote = std::move(remote);
  workspace_.lab()->set_host(name, machine.remote);
  workspace_.set_route(name, machine.prefix);
  // That it has no Neural Engine, say, is not worth a line in the chooser.
  std::erase_if(devices, [](const ComputeDevice& device) {
    return lab::is_native(device.id, lab::Form::mil) && !device.unavailable_reason.empty();
  });
  workspace_.set_host_devices(name, std::move(devices));
  start_sampling(machine);
  note_recent(to_qt(machine.prefix));
  emit changed();
}

void Machines::start_sampling(Machine& machine) {
  lab::Watch watch{
      .interval = [sampler = sampler_] { return sampler->interval(); },
      .timestamp = [sampler = sampler_](Instant instant) { return sampler->timestamp(instant); },
      .on_survey =
          [history = sampler_->history(), name = machine.name](lab::Survey survey) {
            lab::place_on_host(survey.tick, name);
            // The wall clock is the local sampler's to tell.
            survey.tick.wall_time = {};
            history->record(survey.tick);
          }};
  machine.sampling.start([remote = machine.remote, watch = std::move(watch)](
                             const std::stop_token& stop) { return remote->sample(watch, stop); },
                         [this, name = machine.name](const Status& started) {
                           if (started) return;
                           disconnect_from(name);
                           show_dialog();
                           emit failed(to_qt(started.error().message()), {});
                         });
}

void Machines::disconnect_from(const std::string& name) {
  const auto machine = std::ranges::find(connected_, name, &Machine::name);
  if (machine == connected_.end()) return;
  workspace_.lab()->set_host(name, nullptr);
  workspace_.set_route(name, {});
  workspace_.set_host_devices(name, {});
  machine->remote->stop_sampling();
  record_farewell(*sampler_, name);
  closing_.start_posting(
      [remote = std::move(machine->remote)](const std::stop_token&, const Background::Post&) {
        remote->disconnect();
      });
  connected_.erase(machine);
  emit changed();
}

void Machines::remember_in(const fs::path& file) {
  constexpr std::size_t largest = 1 << 20;
  recent_file_ = file;
  recent_.clear();
  const auto text = decode_source(file, read_file(file, largest).value_or(""));
  const QJsonObject root =
      QJsonDocument::fromJson(QByteArray::fromStdString(text ? text->text : "")).object();
  for (const QJsonValueRef item : root["recent"].toArray()) {
    if (!item.toString().isEmpty() && recent_.size() < most_recent) recent_ << item.toString();
  }
  emit changed();
}

void Machines::note_recent(const QString& prefix) {
  recent_.removeAll(prefix);
  recent_.prepend(prefix);
  recent_ = recent_.mid(0, most_recent);
  if (recent_file_.empty()) return;
  const QJsonObject root{{"version", recent_format_version},
                         {"recent", QJsonArray::fromStringList(recent_)}};
  std::error_code ignored;
  fs::create_directories(recent_file_.parent_path(), ignored);
  // Without the file, the prefix only has to be typed again.
  std::ignore = write_file(recent_file_, QJsonDocument(root).toJson().toStdString());
}

void Machines::refresh_action() {
  constexpr qsizetype longest_name = 14;
  QStringList lines;
  bool all_up = true;
  for (const Machine& machine : connected_) {
    all_up &= machine.trouble.empty();
    lines << to_qt(machine.name + (machine.trouble.empty() ? ": connected" : ": reconnecting"));
  }
  QString text = "Connect…";
  if (!connected_.empty()) {
    const QString name = to_qt(connected_.front().name);
    text = name.size() > longest_name ? name.left(longest_name - 1) + "…" : name;
    if (connected_.size() > 1) text = QString("%1 machines").arg(connected_.size());
    text.prepend(all_up ? "✓ " : "✗ ");
  }
  action_->setIconText(text);
  action_->setToolTip(
      plain_tooltip(lines.empty() ? "Use the devices of another machine" : lines.join('\n')));
}

}  // namespace wattlab::ui
