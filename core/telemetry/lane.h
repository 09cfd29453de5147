#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

#include "core/base/units.h"

namespace wattlab::telemetry {

/// A thread that does one job on request. A call into a driver may never return, so the thread is
/// never joined: it owns the job and all that the job holds, and frees them when it can.
template <typename Answer>
class Lane {
 public:
  explicit Lane(std::function<Answer()> job) : shared_(std::make_shared<Shared>()) {
    std::thread([shared = shared_, work = std::move(job)]() mutable {
      serve(*shared, work);
      work = nullptr;
      const std::scoped_lock lock(shared->mutex);
      shared->ended = true;
      shared->answered.notify_all();
    }).detach();
  }
  Lane(const Lane&) = delete;
  Lane& operator=(const Lane&) = delete;
  ~Lane() { stop(); }

  /// False if it is still on the last request.
  bool request(Instant now) {
    {
      const std::scoped_lock lock(shared_->mutex);
      if (shared_->busy) return false;
      shared_->busy = true;
    }
    requested_ = now;
    shared_->asked.notify_one();
    return true;
  }
  Instant requested() const { return requested_; }

  void await_answer(Instant deadline) {
    std::unique_lock lock(shared_->mutex);
    shared_->answered.wait_until(lock, deadline, [&] { return !shared_->busy; });
  }
  /// The newest answer that has not been taken.
  std::optional<Answer> take() {
    const std::scoped_lock lock(shared_->mutex);
    return std::exchange(shared_->answer, std::nullopt);
  }

  void stop() {
    const std::scoped_lock lock(shared_->mutex);
    shared_->stopping = true;
    shared_->asked.notify_one();
  }
  /// After stop(). A request gets `limit` from when it was made, so a hung one gets nothing more.
  void await_end(Instant stopped, Seconds limit) {
    std::unique_lock lock(shared_->mutex);
    const Instant deadline = after(shared_->busy ? requested_ : stopped, limit);
    shared_->answered.wait_until(lock, deadline, [&] { return shared_->ended; });
  }

 private:
  struct Shared {
    std::mutex mutex;
    std::condition_variable asked;
    std::condition_variable answered;
    std::optional<Answer> answer;
    bool busy = false;
    bool stopping = false;
    bool ended = false;
  };

  static void serve(Shared& shared, const std::function<Answer()>& work) {
    while (true) {
      std::unique_lock lock(shared.mutex);
      shared.asked.wait(lock, [&] { return shared.busy || shared.stopping; });
      if (shared.stopping) return;
      lock.unlock();
      Answer answer = work();
      lock.lock();
      shared.answer = std::move(answer);
      shared.busy = false;
      lock.unlock();
      shared.answered.notify_all();
    }
  }

  std::shared_ptr<Shared> shared_;
  Instant requested_;
};

}  // namespace wattlab::telemetry
