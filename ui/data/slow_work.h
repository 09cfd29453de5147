#pragma once

#include <QThreadPool>
#include <cmath>
#include <utility>

#include "core/tensor/slice.h"
#include "ui/common/background.h"
#include "ui/common/progress_line.h"

namespace wattlab::ui {

/// A progress line with the work that it follows, which ends when the line is destroyed.
class SlowWork : public ProgressLine {
 public:
  /// `cancelled` is called after the user has stopped the work.
  explicit SlowWork(std::function<void()> cancelled = [] {})
      : ProgressLine([this, cancelled = std::move(cancelled)] {
          background_.cancel();
          cancelled();
        }) {}

  /// As Background::start, but `work` takes a Watch. Work that was stopped never reaches `done`.
  template <typename Work, typename Done>
  void start(const QString& what, Work work, Done done) {
    begin(what);
    background_.start_posting([this, work = std::move(work), done = std::move(done)](
                                  const std::stop_token& token, const Background::Post& post) {
      double told = 0;
      const Watch watch{token, [&](double fraction) {
                          if (std::abs(fraction - told) < 0.02) return;
                          told = fraction;
                          post([this, fraction] { set_fraction(fraction); });
                        }};
      auto result = std::make_shared<decltype(work(watch))>(work(watch));
      post([this, done, result] {
        end();
        done(std::move(*result));
      });
    });
  }

  void stop() {
    background_.cancel();
    end();
  }

 private:
  Background background_;
};

/// For what takes longer than a frame to free.
template <typename Large>
void free_in_background(Large large) {
  QThreadPool::globalInstance()->start([large = std::move(large)]() mutable { large = {}; });
}

}  // namespace wattlab::ui
