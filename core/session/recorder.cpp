#include "core/session/recorder.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "core/base/signal_block.h"
#include "core/session/file/writer.h"
#include "core/session/timeline.h"
#include "core/telemetry/history/processes.h"

namespace wattlab::session {
namespace {

constexpr Seconds commit_period(0.4);

/// What has been added since the last commit.
struct Pending {
  Session part;
  std::map<int, std::string> run_names;
};

}  // namespace

class Recorder::Loop {
 public:
  Loop(fs::path path, std::function<Session()> start,
       std::function<void(const Failure&)> on_failure, Existing existing)
      : path_(std::move(path)), on_failure_(std::move(on_failure)), existing_(existing) {
    const SignalBlock quiet;
    thread_ = std::thread([this, start = std::move(start)]() mutable { run(std::move(start)); });
  }

  ~Loop() {
    std::ignore = finish();
    thread_.join();
  }

  void add(const std::function<void(Pending&)>& change) {
    const std::scoped_lock lock(mutex_);
    if (stopping_) return;
    change(pending_ ? *pending_ : pending_.emplace());
  }

  void add_tick(const telemetry::Tick& tick) {
    add([&](Pending& pending) {
      std::vector<DeviceLog>& logs = pending.part.devices;
      append(logs, tick);
      for (const telemetry::DeviceReport& report : tick.devices) {
        const std::string& key = report.info.key();
        const auto log = std::ranges::find(logs, key, [](auto& one) { return one.info.key(); });
        std::ranges::move(process_samplers_[key].take(report, tick.follows_gap),
                          std::back_inserter(log->processes));
      }
    });
  }

  Status wait_until_open() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return opened_ || ended_; });
    return opened_ ? Status() : status_;
  }

  void begin() {
    add([this](Pending&) { begun_ = true; });
    changed_.notify_all();
  }

  Status finish() {
    std::unique_lock lock(mutex_);
    stopping_ = true;
    changed_.notify_all();
    changed_.wait(lock, [&] { return ended_; });
    return status_;
  }

 private:
  void run(std::function<Session()> start) {
    Status status = record(std::move(start));
    add([this](Pending&) { stopping_ = true; });
    if (!status) {
      const std::string cause = status.error().message();
      status = created_ ? fail(Location{path_},
                               "recording stopped: {}; the session holds what came before", cause)
                        : fail(Location{path_}, "cannot write the session: {}", cause);
      if (on_failure_) on_failure_(status.error());
    }
    const std::scoped_lock lock(mutex_);
    pending_.reset();
    status_ = std::move(status);
    ended_ = true;
    changed_.notify_all();
  }

  Status record(std::function<Session()> start) {
    Writer writer(TRY(Claim::take(path_)));
    if (std::error_code ignored; fs::exists(real_path(path_), ignored)) {
      if (existing_ == Existing::refuse) return fail("another program has just made this file");
      if (existing_ == Existing::replace_once_begun) {
        std::unique_lock lock = announce_open();
        changed_.wait(lock, [&] { return begun_ || stopping_; });
        if (!begun_) return {};
      }
    }
    TRY(writer.create(std::exchange(start, {})()));
    TRY(writer.start_appending());
    created_ = true;
    return commit_until_stopped(writer);
  }

  std::unique_lock<std::mutex> announce_open() {
    std::unique_lock lock(mutex_);
    opened_ = true;
    changed_.notify_all();
    return lock;
  }

  Status commit_until_stopped(Writer& writer) {
    std::unique_lock lock = announce_open();
    for (Instant due = Clock::now();;) {
      const bool is_last = changed_.wait_until(lock, due, [&] { return stopping_; });
      due = after(Clock::now(), commit_period);
      const std::optional<Pending> taken = std::exchange(pending_, std::nullopt);
      lock.unlock();
      if (taken) TRY(writer.append(taken->part, taken->run_names));
      if (is_last) return {};
      lock.lock();
    }
  }

  const fs::path path_;
  const std::function<void(const Failure&)> on_failure_;
  const Existing existing_;
  bool created_ = false;

  // Guards what follows.
  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<Pending> pending_;
  std::map<std::string, telemetry::ProcessSampler> process_samplers_;
  bool opened_ = false;
  bool begun_ = false;
  bool stopping_ = false;
  bool ended_ = false;
  Status status_;

  std::thread thread_;
};

Recorder::Recorder(fs::path path, std::function<Session()> start,
                   std::function<void(const Failure&)> on_failure, Existing existing)
    : loop_(std::make_unique<Loop>(std::move(path), std::move(start), std::move(on_failure),
                                   existing)) {}

Recorder::~Recorder() = default;

Status Recorder::wait_until_open() { return loop_->wait_until_open(); }

void Recorder::begin() { loop_->begin(); }

void Recorder::add(const telemetry::Tick& tick) { loop_->add_tick(tick); }

void Recorder::add(StoredRun run) {
  loop_->add([&](Pending& pending) { pending.part.runs.push_back(std::move(run)); });
}

void Recorder::add(StoredSweep sweep) {
  loop_->add([&](Pending& pending) {
    std::erase_if(pending.part.sweeps,
                  [&](const StoredSweep& older) { return older.time.begin == sweep.time.begin; });
    pending.part.sweeps.push_back(std::move(sweep));
  });
}

void Recorder::add(StoredComparison comparison) {
  loop_->add([&](Pending& pending) { pending.part.comparisons.push_back(std::move(comparison)); });
}

void Recorder::add(StoredProgram program) {
  loop_->add([&](Pending& pending) {
    std::erase_if(pending.part.programs, [&](const StoredProgram& older) {
      return older.time.begin == program.time.begin;
    });
    pending.part.programs.push_back(std::move(program));
  });
}

void Recorder::add(lab::Roofline roofs) {
  loop_->add([&](Pending& pending) { pending.part.roofs.push_back(std::move(roofs)); });
}

void Recorder::add(Note note) {
  loop_->add([&](Pending& pending) { pending.part.notes.push_back(std::move(note)); });
}

void Recorder::rename_run(int number, std::string name) {
  loop_->add([&](Pending& pending) { pending.run_names[number] = std::move(name); });
}

Status Recorder::finish() { return loop_->finish(); }

bool is_due_for_recording(const lab::Sweep& unfinished) {
  const std::size_t done = unfinished.points.size();
  return done > unfinished.resumed && done % (1 + done / 100) == 0;
}

}  // namespace wattlab::session
