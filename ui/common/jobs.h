#pragma once

#include <QObject>
#include <functional>
#include <memory>
#include <stop_token>

#include "core/lab/lab.h"

namespace wattlab::ui {

/// The one bridge from other threads to Qt. A newer piece of work cancels the older, and what it
/// posts reaches the UI thread only while it is still the newest and its owner is alive.
class Background {
 public:
  /// Callable from any thread: runs a function on the UI thread, or drops it.
  using Post = std::function<void(std::function<void()>)>;

  Background();
  Background(const Background&) = delete;
  ~Background();

  /// Runs `work(stop_token)` on a pool thread, then `done(result)` on the UI thread. `work` may
  /// outlive the owner, so it must capture by value.
  template <typename Work, typename Done>
  void start(Work work, Done done) {
    start_posting([work = std::move(work), done = std::move(done)](const std::stop_token& stop,
                                                                   const Post& post) mutable {
      auto result = std::make_shared<decltype(work(stop))>(work(stop));
      post([done, result]() mutable { done(std::move(*result)); });
    });
  }

  /// For work that reports as it goes.
  void start_posting(std::function<void(const std::stop_token&, const Post&)> work);
  /// Asks the work to stop. What it still posts is delivered.
  void request_stop() { stop_.request_stop(); }
  /// Asks the work to stop, and drops what it posts.
  void cancel();

 private:
  friend class JobTracker;
  struct Mailbox;
  Post renew();

  QObject context_;
  std::shared_ptr<Mailbox> mailbox_;
  std::stop_source stop_;
};

/// One lab job at a time, as signals.
class JobTracker : public QObject {
  Q_OBJECT

 public:
  explicit JobTracker(lab::Lab& lab) : lab_(lab) {}

  /// Cancels the job before it, of which nothing more is heard.
  void start(lab::Job job);
  /// The job ends as cancelled.
  void stop() { background_.request_stop(); }
  void cancel();
  bool busy() const { return busy_; }

 signals:
  void progressed(wattlab::lab::Progress progress);
  void answered(const wattlab::lab::Run& run);
  void finished(const wattlab::lab::Run& run);

 private:
  lab::Lab& lab_;
  Background background_;
  bool busy_ = false;
};

}  // namespace wattlab::ui
