#pragma once

#include <QObject>
#include <functional>
#include <memory>
#include <stop_token>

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
  struct Mailbox;
  Post renew();

  QObject context_;
  std::shared_ptr<Mailbox> mailbox_;
  std::stop_source stop_;
};

}  // namespace wattlab::ui
