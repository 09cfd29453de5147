#pragma once

#include <functional>
#include <memory>

#include "core/base/units.h"

namespace wattlab::lab {

/// Time as measuring sees it, so that a test can supply a simulated one.
class Timekeeper {
 public:
  /// Ends the repetition when destroyed, and waits for a call in progress.
  struct Repetition {
    virtual ~Repetition() = default;
  };

  virtual ~Timekeeper() = default;

  virtual Instant now() = 0;
  virtual void wait(Seconds time) = 0;
  /// Calls `action` at once and then after each pause, beside whatever the caller does.
  virtual std::unique_ptr<Repetition> repeat(Seconds pause, std::function<void()> action) = 0;
};

/// The steady clock, and a thread for each repetition.
class RealTime final : public Timekeeper {
 public:
  Instant now() override { return Clock::now(); }
  void wait(Seconds time) override;
  std::unique_ptr<Repetition> repeat(Seconds pause, std::function<void()> action) override;
};

}  // namespace wattlab::lab
