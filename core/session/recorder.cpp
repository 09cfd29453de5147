#include "core/session/recorder.h"

#include <condition_variable>
#include <mutex>
#include <thread>

#include "core/base/signal_block.h"
#include "core/session/file/writer.h"
#include "core/session/timeline.h"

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
       std::function<void(const Failure&)> on_failure)
      : path_(std::move(path)), on_failure_(std::move(on_failure)) {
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

  Status wait_until_open() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return opened_ || ended_; });
    return opened_ ? Status() : status_;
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
    Status status = open(std::exchange(start, {})());
    const bool opened = status.has_value();
    if (opened) status = commit_until_stopped();
    add([this](Pending&) { stopping_ = true; });
    writer_.close();
    if (!status) {
      const std::string cause = status.error().message();
      status = opened ? fail(Location{path_},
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

  Status open(const Session& start) {
    TRY(writer_.create(path_, start));
    return writer_.start_appending();
  }

  Status commit_until_stopped() {
    std::unique_lock lock(mutex_);
    opened_ = true;
    changed_.notify_all();
    for (Instant due = Clock::now();;) {
      const bool is_last = changed_.wait_until(lock, due, [&] { return stopping_; });
      due = after(Clock::now(), commit_period);
      const std::optional<Pending> taken = std::exchange(pending_, std::nullopt);
      lock.unlock();
      if (taken) TRY(writer_.append(taken->part, taken->run_names));
      if (is_last) return {};
      lock.lock();
    }
  }

  const fs::path path_;
  const std::function<void(const Failure&)> on_failure_;
  Writer writer_;

  // Guards what follows.
  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<Pending> pending_;
  bool opened_ = false;
  bool stopping_ = false;
  bool ended_ = false;
  Status status_;

  std::thread thread_;
};

Recorder::Recorder(fs::path path, std::function<Session()> start,
                   std::function<void(const Failure&)> on_failure)
    : loop_(std::make_unique<Loop>(std::move(path), std::move(start), std::move(on_failure))) {}

Recorder::~Recorder() = default;

Status Recorder::wait_until_open() { return loop_->wait_until_open(); }

void Recorder::add(const telemetry::Tick& tick) {
  loop_->add([&](Pending& pending) { append(pending.part.devices, tick); });
}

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

void Recorder::add(StoredContest contest) {
  loop_->add([&](Pending& pending) { pending.part.contests.push_back(std::move(contest)); });
}

void Recorder::add(StoredProgram program) {
  loop_->add([&](Pending& pending) { pending.part.programs.push_back(std::move(program)); });
}

void Recorder::add(lab::Roofs roofs) {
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
