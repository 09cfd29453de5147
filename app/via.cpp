#include "app/via.h"

#include <fmt/ranges.h>

#include "app/terminal.h"
#include "core/backend/devices.h"
#include "core/lab/remote/pool.h"
#include "core/lab/remote/remote.h"
#include "core/runner/untrusted.h"
#include "core/telemetry/time_base.h"

namespace wattlab::app {
namespace {

using telemetry::MissingFamily;
using telemetry::SamplerOptions;
using SamplingResult = Result<std::unique_ptr<Sampling>>;

class SamplingHere final : public Sampling {
 public:
  explicit SamplingHere(SamplerOptions options) : sampler_(std::move(options)) {}
  std::vector<MissingFamily> missing_families() const override {
    return sampler_.missing_families();
  }

 private:
  telemetry::Sampler sampler_;
};

class SamplingThere final : public Sampling {
 public:
  SamplingThere(SamplerOptions options, std::function<void()> stop)
      : options_(std::move(options)), stop_(std::move(stop)) {}
  ~SamplingThere() override { stop_(); }

  lab::Watch watch(const std::string& sysroot) {
    return {
        [interval = options_.interval] { return interval; }, options_.timeout, sysroot,
        [base = telemetry::TimeBase(Clock::now(), options_.wall_clock())](Instant instant) mutable {
          base.advance(Clock::now(), std::chrono::system_clock::now());
          return base.at(instant);
        },
        [this](lab::Survey survey) { take(std::move(survey)); }};
  }

  std::vector<MissingFamily> missing_families() const override {
    const std::scoped_lock lock(mutex_);
    return missing_;
  }

 private:
  void take(lab::Survey survey) {
    std::unique_lock lock(mutex_);
    missing_ = std::move(survey.missing);
    lock.unlock();
    if (options_.history) options_.history->record(survey.tick);
    if (options_.on_tick) options_.on_tick(survey.tick);
  }

  const SamplerOptions options_;
  const std::function<void()> stop_;
  mutable std::mutex mutex_;
  std::vector<MissingFamily> missing_;
};

class Here final : public Via {
 public:
  explicit Here(std::stop_token stop) : Via(std::move(stop)) {}

  std::string host() const override { return {}; }
  lab::Run perform(const lab::Job& job, const lab::JobEvents& events,
                   const std::stop_token& stop) override {
    return lab().run(job, events, stop);
  }
  Result<std::vector<ComputeDevice>> devices() override { return lab::find_devices(); }
  Result<ComputeDevice> resolve(std::string_view device, lab::Language language) override {
    return lab::resolve_device(device, language);
  }
  SamplingResult sample(SamplerOptions options, const std::string& sysroot) override {
    options.machine = TRY(telemetry::Machine::under(sysroot));
    return std::make_unique<SamplingHere>(std::move(options));
  }
};

class There final : public Via {
 public:
  There(std::shared_ptr<lab::Remote> remote, std::stop_token stop)
      : Via(std::move(stop)), remote_(std::move(remote)) {}

  std::string host() const override { return remote_->peer().host; }
  lab::Run perform(const lab::Job& job, const lab::JobEvents& events,
                   const std::stop_token& stop) override {
    if (job.only_reads() && needs_jit(job.experiment.language) && !remote_->peer().has_jit) {
      return lab().run(job, events, stop);
    }
    return remote_->run(job, events, stop);
  }
  Result<std::vector<ComputeDevice>> devices() override { return remote_->devices(stop()); }
  Result<ComputeDevice> resolve(std::string_view device, lab::Language language) override {
    return lab::resolve_device(device, language, TRY(devices()));
  }
  SamplingResult sample(SamplerOptions options, const std::string& sysroot) override {
    auto sampling = std::make_unique<SamplingThere>(
        std::move(options), [remote = remote_] { remote->stop_sampling(); });
    TRY(remote_->sample(sampling->watch(sysroot), stop()));
    return sampling;
  }
  Result<Executed> execute(const Command& command, const std::string& sysroot,
                           const ExecOutput& output) override {
    const auto link = TRY(remote_->link(stop()));
    lab::CommandAnswer answer = TRY(link->execute({command, sysroot}, output, stop()));
    if (answer.not_started.empty()) return Executed{answer.exit, std::move(answer.usage)};
    const bool not_found = answer.exit.code == 127;
    return Executed{fail(not_found ? FailureKind::bad_input : FailureKind::unavailable, "{}{}",
                         answer.not_started, on_host())};
  }

 private:
  std::shared_ptr<lab::Remote> remote_;
};

class Spread final : public Via {
 public:
  Spread(std::shared_ptr<lab::Pool> pool, int size)
      : Via({}), pool_(std::move(pool)), size_(size) {}

  std::string host() const override { return fmt::to_string(fmt::join(pool_->hosts(), ", ")); }
  lab::Run perform(const lab::Job& job, const lab::JobEvents& /*events*/,
                   const std::stop_token& /*stop*/) override {
    return pool_->run(job);
  }
  Result<std::vector<ComputeDevice>> devices() override { return std::vector{pool_->device()}; }
  Result<ComputeDevice> resolve(std::string_view /*device*/, lab::Language /*language*/) override {
    return pool_->device();
  }
  SamplingResult sample(SamplerOptions options, const std::string& sysroot) override {
    auto sampling = std::make_unique<SamplingThere>(std::move(options),
                                                    [pool = pool_] { pool->stop_sampling(); });
    TRY(pool_->sample(sampling->watch(sysroot)));
    return sampling;
  }
  Result<lab::Sweep> sweep(const lab::Job& job, lab::SweepOptions options,
                           const lab::SweepProgress& progress) override {
    options.lanes = size_;
    lab::Sweep sweep = TRY(Via::sweep(job, std::move(options), progress));
    std::ranges::move(pool_->warnings(), std::back_inserter(sweep.warnings));
    return sweep;
  }

 private:
  std::shared_ptr<lab::Pool> pool_;
  int size_;
};

Result<lab::Route> route_of(const ViaFlags& flags) {
  lab::Route route = TRY(lab::make_route(flags.prefix, flags.program));
  route.may_prompt = true;
  return route;
}

/// Only what the prefix has said is shown, and only once, so that its prompts are not drawn over.
lab::Waiting show_news(StatusLine& status) {
  return [&status, shown = std::string()](std::string_view news) mutable {
    constexpr std::size_t fits = 78;
    if (news != shown) status.show(lab::plain_text(news.substr(0, fits)));
    shown = news;
  };
}

}  // namespace

void ViaFlags::declare(Flags& flags) {
  flags.option("--via", "PREFIX", prefix,
               "Work on the machine that this command reaches, such as \"ssh HOST\"");
  flags.option("--remote-program", "PATH", program, "Where wattlab is on that machine");
}

void ViaFlags::declare_for_sweep(Flags& flags) {
  declare(flags);
  flags.option("--jobs", "N", jobs, 1, 128, "With --via, use up to N devices at once");
}

Result<std::unique_ptr<Via>> Via::open(const ViaFlags& flags, const std::stop_token& stop) {
  if (!flags.given() && !flags.program.empty()) return fail("--remote-program needs --via");
  if (!flags.given()) return std::make_unique<Here>(stop);
  StatusLine status;
  return std::make_unique<There>(
      TRY(lab::Remote::connect(TRY(route_of(flags)), stop, show_news(status))), stop);
}

Result<std::unique_ptr<Via>> Via::open_for_sweep(const ViaFlags& flags, const lab::Job& job,
                                                 const std::stop_token& stop) {
  const int size = flags.jobs.value_or(1);
  if (!flags.given() && size > 1) {
    return fail("--jobs needs --via; for the GPUs of this machine, that is --via env");
  }
  if (!flags.given()) return open(flags, stop);
  // A mistake in the experiment is better found before a wait in a queue.
  TRY(lab::plan_sweep(job.experiment));
  StatusLine status;
  return std::make_unique<Spread>(
      TRY(lab::Pool::open(TRY(route_of(flags)), size, job, stop, show_news(status))), size);
}

lab::Run Via::run(const lab::Job& job, const lab::JobEvents& events, const std::stop_token& stop) {
  std::stop_source either;
  const auto pass_on = [&either] { either.request_stop(); };
  const std::stop_callback on_ours(stop_, pass_on);
  const std::stop_callback on_theirs(stop, pass_on);
  return lab_.run_through(std::bind_front(&Via::perform, this), job, events, either.get_token());
}

Result<lab::Sweep> Via::sweep(const lab::Job& job, lab::SweepOptions options,
                              const lab::SweepProgress& progress) {
  if (!host().empty()) options.device = TRY(resolve(job.device, job.experiment.language));
  return lab::run_sweep(
      job, options, [this](const lab::Job& point) { return run(point); }, progress);
}

Result<Executed> Via::execute(const Command& /*command*/, const std::string& /*sysroot*/,
                              const ExecOutput& /*output*/) {
  return fail("this needs --via");
}

}  // namespace wattlab::app
