#include "ui/common/background.h"

#include <mutex>

#include <QThreadPool>

namespace wattlab::ui {

struct Background::Mailbox {
  std::mutex mutex;
  /// Null once nobody listens. Changed only on the UI thread.
  QObject* context = nullptr;

  /// Also waits for the poster to let go of its letter, which then ends on the UI thread.
  bool is_open() {
    const std::scoped_lock lock(mutex);
    return context != nullptr;
  }
};

Background::Background() = default;
Background::~Background() { cancel(); }

void Background::cancel() {
  if (mailbox_) {
    const std::scoped_lock lock(mailbox_->mutex);
    mailbox_->context = nullptr;
  }
  stop_.request_stop();
}

Background::Post Background::renew() {
  cancel();
  stop_ = {};
  mailbox_ = std::make_shared<Mailbox>();
  mailbox_->context = &context_;
  return [mailbox = mailbox_](std::function<void()> function) {
    const std::scoped_lock lock(mailbox->mutex);
    if (mailbox->context == nullptr) return;
    QMetaObject::invokeMethod(
        mailbox->context,
        [mailbox, function = std::move(function)] {
          if (mailbox->is_open()) function();
        },
        Qt::QueuedConnection);
  };
}

void Background::start_posting(std::function<void(const std::stop_token&, const Post&)> work) {
  // Much of this work only waits for a runner, so the pool must not be as narrow as the cores.
  constexpr int least_threads = 16;
  QThreadPool& pool = *QThreadPool::globalInstance();
  pool.setMaxThreadCount(std::max(pool.maxThreadCount(), least_threads));
  Post post = renew();
  pool.start([work = std::move(work), post = std::move(post), stop = stop_.get_token()] {
    work(stop, post);
  });
}

}  // namespace wattlab::ui
