#include "core/lab/remote/pool.h"

#include "core/backend/devices.h"
#include "core/base/text.h"
#include "core/lab/remote/remote.h"
#include "core/lab/study/study.h"

namespace wattlab::lab {
namespace {

/// In a row, by one lane, with no job finished between them.
constexpr int max_setbacks = max_job_attempts + 2;

/// A scheduler shows each step its GPU as cuda:0, and gives each container a host name of its own.
std::string claim_on(const ComputeDevice& device, const Peer& peer) {
  return fmt::format("{} {}", peer.machine,
                     device_kind(device.id)->numbered ? device.uuid : device.id);
}

Failed stopped() { return fail(FailureKind::cancelled, "stopped"); }

}  // namespace

Pool::Pool(Route route, int size, const Job& job, const std::stop_token& stop)
    : route_(std::move(route)),
      size_(size),
      may_choose_(job.device.find(':') == std::string::npos),
      on_stop_(stop, [this] { closing_.request_stop(); }) {}

Result<std::unique_ptr<Pool>> Pool::open(Route route, int size, const Job& job,
                                         const std::stop_token& stop, const Waiting& waiting) {
  std::shared_ptr<Link> link = TRY(Link::open(route, stop, waiting));
  const std::vector<ComputeDevice> devices = TRY(link->devices(stop));
  // Several links cannot all ask at one terminal.
  route.may_prompt &= size == 1;
  std::unique_ptr<Pool> pool(new Pool(std::move(route), size, job, stop));
  pool->device_ = TRY(resolve_device(job.device, job.experiment.language, devices));
  Seat seat = TRY(pool->claim(std::move(link), devices));
  const std::scoped_lock lock(pool->mutex_);
  pool->add_lane(std::move(seat));
  return pool;
}

Pool::~Pool() {
  closing_.request_stop();
  lanes_.clear();
}

Result<Pool::Seat> Pool::claim(std::shared_ptr<Link> link, std::span<const ComputeDevice> devices) {
  const std::scoped_lock lock(mutex_);
  bool has_its_like = false;
  for (const ComputeDevice& device : devices) {
    const bool is_meant =
        may_choose_ ? device_kind(device.id) == device_kind(device_.id) : device.id == device_.id;
    if (!is_meant || device.name != device_.name || !device.unavailable_reason.empty()) continue;
    has_its_like = true;
    const std::string claim = claim_on(device, link->peer());
    if (seats_.contains(claim)) continue;
    hosts_.insert(link->peer().host);
    return seats_[claim] = {std::move(link), device, claim};
  }
  if (!has_its_like) {
    return fail("{} has no {}, and figures from unlike devices cannot be compared",
                link->peer().host, device_.name);
  }
  return fail(
      "every device of {} is in use by another link; ask for one each, as with srun's "
      "--gres=gpu:1 or --exclusive",
      link->peer().host);
}

/// Fails as bad input where another try would do no better.
Result<Pool::Seat> Pool::find_seat() {
  std::shared_ptr<Link> link = TRY(Link::open(route_, closing_.get_token()));
  const std::vector<ComputeDevice> devices = TRY(link->devices(closing_.get_token()));
  Seat seat = TRY(claim(link, devices));
  // A link that fails here has dropped, which its first job finds out.
  std::ignore = start_sampling(seat);
  return seat;
}

void Pool::add_lane(std::optional<Seat> seat) {
  ++live_lanes_;
  lanes_.emplace_back([this, seat = std::move(seat)]() mutable {
    retire(keep_lane(std::exchange(seat, std::nullopt)));
  });
}

/// Gives why the lane ended.
Failure Pool::keep_lane(std::optional<Seat> seat) {
  Failure why = stopped().value();
  for (int setbacks = 0; setbacks < max_setbacks && !closing_.stop_requested(); ++setbacks) {
    Result<Seat> found = seat ? Result<Seat>(*std::exchange(seat, std::nullopt)) : find_seat();
    if (!found) {
      why = std::move(found.error());
      if (why.kind != FailureKind::unavailable) break;
      pause(Seconds(0.25) * (1 << setbacks));
      continue;
    }
    if (serve(*found) > 0) setbacks = 0;
    found->link->close();
    why = found->link->await_end(Seconds(0)).value_or(why);
    const Instant lost = Clock::now();
    std::unique_lock lock(mutex_);
    seats_[found->claim].link.reset();
    lock.unlock();
    found->link.reset();
    // An agent that was cut off may go on using the device until its own timeout ends.
    pause(route_.timeout * 1.1 - elapsed_since(lost));
    lock.lock();
    seats_.erase(found->claim);
  }
  return closing_.stop_requested() ? stopped().value() : why;
}

int Pool::serve(const Seat& seat) {
  const std::stop_token stop = closing_.get_token();
  for (int finished = 0;; ++finished) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, stop, [this] { return !queue_.empty(); });
    if (stop.stop_requested()) return finished;
    Ticket ticket = std::move(queue_.front());
    queue_.pop_front();
    lock.unlock();

    Job job = *ticket.job;
    // A profile is made on the seat's CPU, and holds the seat so that it disturbs no timing there.
    if (!job.options.profile) job.device = seat.device.id;
    if (!seat.link->await_end(Seconds(0))) ++ticket.attempts;
    Result<Run> run = seat.link->run(job, {}, stop);
    // A scheduler that ends a step signals the runner too, which looks like the kernel's crash.
    if (run && run->status != RunStatus::ok && run->status != RunStatus::mismatch) {
      if (auto ending = seat.link->await_end(Seconds(0.2), stop)) run = Failed(std::move(*ending));
    }
    if (!run) {
      take_back(std::move(ticket), run.error());
      return finished;
    }
    ticket.answer.set_value(std::move(*run));
  }
}

void Pool::take_back(Ticket ticket, const Failure& why) {
  if (ticket.attempts >= max_job_attempts) {
    return ticket.answer.set_value(
        failed_run(fail(FailureKind::fault, "lost {} times; the last error was: {}",
                        ticket.attempts, why.message())
                       .value()));
  }
  const std::scoped_lock lock(mutex_);
  ++repeats_;
  last_loss_ = why.message();
  queue_.push_front(std::move(ticket));
  changed_.notify_all();
}

void Pool::retire(const Failure& why) {
  const std::scoped_lock lock(mutex_);
  const bool is_stop = why.kind == FailureKind::cancelled;
  if (!is_stop) ++retirements_[why.message()];
  if (--live_lanes_ > 0) return;
  last_failure_ = Failure{is_stop ? why.kind : FailureKind::unavailable, why.diagnostics};
  for (Ticket& ticket : queue_) ticket.answer.set_value(failed_run(*last_failure_));
  queue_.clear();
}

void Pool::pause(Seconds time) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, closing_.get_token(), time, [] { return false; });
}

Run Pool::run(const Job& job) {
  std::unique_lock lock(mutex_);
  if (last_failure_) return failed_run(*last_failure_);
  std::future<Run> answer = queue_.emplace_back(Ticket{&job}).answer.get_future();
  if (lanes_.size() < std::min(++jobs_in_hand_, size_)) add_lane(std::nullopt);
  changed_.notify_all();
  lock.unlock();
  Run run = answer.get();
  lock.lock();
  --jobs_in_hand_;
  return run;
}

/// A scheduler shows each step its GPU as cuda:0, so later GPUs of a host get the next free
/// number.
std::string Pool::distinct_id(const Seat& seat) {
  std::map<std::string, std::string>& claims = claims_by_id_[seat.link->peer().host];
  std::string id = seat.device.id;
  for (int next = 0; claims.try_emplace(id, seat.claim).first->second != seat.claim; ++next) {
    id = fmt::format("{}:{}", device_kind(seat.device.id)->name, next);
  }
  return id;
}

Status Pool::start_sampling(const Seat& seat) {
  std::unique_lock lock(watch_mutex_);
  if (!watch_) return {};
  Watch watch = *watch_;
  const std::string shown = distinct_id(seat);
  lock.unlock();
  watch.on_survey = [this, id = seat.device.id, shown, host = seat.link->peer().host,
                     is_first = true](Survey survey) mutable {
    survey.tick.follows_gap |= std::exchange(is_first, false);
    if (size_ > 1) {
      std::erase_if(survey.tick.devices, [&](const auto& report) { return report.info.id != id; });
      for (auto& report : survey.tick.devices) report.info.id = shown;
      place_on_host(survey.tick, host);
    }
    const std::scoped_lock passing(watch_mutex_);
    if (watch_) watch_->on_survey(std::move(survey));
  };
  return seat.link->sample(std::move(watch), closing_.get_token());
}

Status Pool::sample(Watch watch) {
  {
    const std::scoped_lock lock(watch_mutex_);
    watch_ = std::move(watch);
  }
  std::unique_lock lock(mutex_);
  const std::map<std::string, Seat> seats = seats_;
  lock.unlock();
  for (const auto& [claim, seat] : seats) {
    if (seat.link) TRY(start_sampling(seat));
  }
  return {};
}

void Pool::stop_sampling() {
  const std::scoped_lock lock(watch_mutex_);
  watch_.reset();
}

std::vector<std::string> Pool::hosts() const {
  const std::scoped_lock lock(mutex_);
  return {hosts_.begin(), hosts_.end()};
}

Diagnostics Pool::warnings() const {
  const std::scoped_lock lock(mutex_);
  Diagnostics warnings;
  if (repeats_ > 0) {
    warnings.push_back({{},
                        Severity::warning,
                        fmt::format("a point was lost and tried again {}; the last error was: {}",
                                    counted(repeats_, "time"), last_loss_)});
  }
  for (const auto& [why, count] : retirements_) {
    warnings.push_back(
        {{}, Severity::warning, fmt::format("{} of {} links went unused: {}", count, size_, why)});
  }
  return warnings;
}

}  // namespace wattlab::lab
