#include "core/lab/remote/remote.h"

#include "core/backend/devices.h"

namespace wattlab::lab {
namespace {

constexpr Seconds first_pause{0.5};
constexpr Seconds longest_pause{30};

}  // namespace

Result<std::shared_ptr<Remote>> Remote::connect(Route route, const std::stop_token& stop,
                                                const Waiting& waiting,
                                                std::function<void(LinkState)> changed) {
  std::unique_ptr<Link> link = TRY(Link::open(route, stop, waiting));
  return std::make_shared<Remote>(std::move(route), std::move(link), std::move(changed));
}

Remote::Remote(Route route, std::unique_ptr<Link> link, std::function<void(LinkState)> changed)
    : route_(std::move(route)),
      peer_(link->peer()),
      changed_(std::move(changed)),
      link_(std::move(link)),
      keeper_([this](const std::stop_token& closing) { keep_up(closing); }) {}

Remote::~Remote() { disconnect(); }

void Remote::disconnect() {
  stop_sampling();
  keeper_.request_stop();
  if (keeper_.joinable()) keeper_.join();
}

Result<std::shared_ptr<Link>> Remote::link(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  linked_.wait_for(lock, stop, route_.timeout, [this] { return link_ || is_closed_; });
  if (stop.stop_requested()) return fail(FailureKind::cancelled, "stopped");
  if (link_) return link_;
  if (is_closed_) return fail(FailureKind::unavailable, "{} is not connected", peer_.host);
  return fail(FailureKind::unavailable, "{}", reason_);
}

Run Remote::run(const Job& job, const JobEvents& events, const std::stop_token& stop) {
  const Instant started = Clock::now();
  Result<Run> run = link(stop).and_then(
      [&](const std::shared_ptr<Link>& link) { return link->run(job, events, stop); });
  if (run) return std::move(*run);
  Run lost = failed_run(std::move(run.error()));
  label(lost, job, started);
  return lost;
}

Result<std::vector<ComputeDevice>> Remote::devices(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  if (devices_) return *devices_;
  lock.unlock();
  std::vector<ComputeDevice> found = TRY(TRY(link(stop))->devices(stop));
  lock.lock();
  devices_ = found;
  return found;
}

Status Remote::sample(Watch watch, const std::stop_token& stop) {
  {
    const std::scoped_lock lock(watch_mutex_);
    watch_ = std::move(watch);
  }
  Status started = link(stop).and_then([&](const auto& link) { return resume(*link, stop); });
  if (!started) stop_sampling();
  return started;
}

void Remote::stop_sampling() {
  const std::scoped_lock lock(watch_mutex_);
  watch_.reset();
}

Status Remote::resume(Link& link, const std::stop_token& stop) {
  std::unique_lock lock(watch_mutex_);
  if (!watch_) return {};
  Watch watch = *watch_;
  lock.unlock();
  watch.on_survey = [this](Survey survey) { pass_on(std::move(survey)); };
  return link.sample(std::move(watch), stop);
}

void Remote::pass_on(Survey survey) {
  const std::scoped_lock lock(watch_mutex_);
  if (!watch_) return;
  if (std::exchange(in_gap_, false)) {
    survey.tick.follows_gap = true;
    survey.tick.notices.push_back({"", {fmt::format("the link to {} is back", peer_.host)}, true});
  }
  latest_ = survey;
  watch_->on_survey(std::move(survey));
}

/// Passes on a tick with no readings, if one is due.
void Remote::mark_gap() {
  std::unique_lock state_lock(mutex_);
  const telemetry::Absence absence{reason_.substr(0, reason_.find('\n')), "reconnecting"};
  state_lock.unlock();
  const std::scoped_lock lock(watch_mutex_);
  if (!watch_ || (in_gap_ && elapsed_since(gap_marked_) < watch_->interval())) return;
  gap_marked_ = Clock::now();
  Survey survey{{.time = watch_->timestamp(gap_marked_),
                 .wall_time = std::chrono::system_clock::now(),
                 .follows_gap = !in_gap_,
                 .devices = latest_.tick.devices},
                latest_.missing};
  for (telemetry::DeviceReport& report : survey.tick.devices) {
    report.time = survey.tick.time;
    report.sample.lack_all(telemetry::DeviceState::unresponsive, absence);
  }
  if (!std::exchange(in_gap_, true)) survey.tick.notices.push_back({"", absence, true});
  watch_->on_survey(std::move(survey));
}

void Remote::set_state(std::shared_ptr<Link> link, const std::string& reason) {
  const LinkState state{link != nullptr, reason};
  {
    const std::scoped_lock lock(mutex_);
    link_.swap(link);
    reason_ = reason;
  }
  linked_.notify_all();
  if (changed_) changed_(state);
}

std::shared_ptr<Link> Remote::reconnect(const std::stop_token& closing) {
  Result<std::unique_ptr<Link>> link =
      Link::open(route_, closing, [this](std::string_view) { mark_gap(); });
  // A scheduler may choose another node, whose readings must not pass for this one's.
  if (link && (*link)->peer().host != peer_.host) {
    link = fail(FailureKind::unavailable, "the link led to {} and not to {}", (*link)->peer().host,
                peer_.host);
  }
  const Status resumed = link ? resume(**link, closing) : Failed(link.error());
  if (resumed) return std::move(*link);
  if (!closing.stop_requested()) set_state(nullptr, resumed.error().message());
  return nullptr;
}

void Remote::keep_up(const std::stop_token& closing) {
  std::shared_ptr<Link> current = link({}).value();
  Seconds pause = first_pause;
  while (!closing.stop_requested()) {
    if (current) {
      const Instant since = Clock::now();
      std::optional<Failure> ending;
      while (!ending && !closing.stop_requested())
        ending = current->await_end(longest_pause, closing);
      if (!ending) break;
      set_state(nullptr, ending->message());
      mark_gap();
      current->close();
      current.reset();
      // A link that drops as soon as it is up is not tried ever faster.
      if (elapsed_since(since) > longest_pause) pause = first_pause;
    }
    for (const Instant start = Clock::now();
         elapsed_since(start) < pause && !closing.stop_requested(); mark_gap()) {
      std::this_thread::sleep_for(Seconds(0.02));
    }
    pause = std::min(2 * pause, longest_pause);
    if (!closing.stop_requested()) current = reconnect(closing);
    if (current) set_state(current, {});
  }
  if (current) current->close();
  const std::scoped_lock lock(mutex_);
  link_.reset();
  is_closed_ = true;
  linked_.notify_all();
}

void place_on_host(telemetry::Tick& tick, const std::string& host) {
  constexpr int after_local_devices = 100;
  for (telemetry::DeviceReport& report : tick.devices) {
    telemetry::DeviceInfo& info = report.info;
    info.id = with_host(host, info.id);
    if (!info.pci_address.empty()) info.pci_address = with_host(host, info.pci_address);
    info.rank += after_local_devices;
  }
  for (telemetry::Notice& notice : tick.notices) {
    notice.device = notice.device.empty() ? host : with_host(host, notice.device);
  }
}

}  // namespace wattlab::lab
