#include "core/measure/timekeeper.h"

#include <thread>

namespace wattlab::lab {
namespace {

struct RepeatingThread final : Timekeeper::Repetition {
  std::jthread thread;
};

}  // namespace

void RealTime::wait(Seconds time) { std::this_thread::sleep_for(time); }

std::unique_ptr<Timekeeper::Repetition> RealTime::repeat(Seconds pause,
                                                         std::function<void()> action) {
  auto repetition = std::make_unique<RepeatingThread>();
  repetition->thread =
      std::jthread([pause, action = std::move(action)](const std::stop_token& stop) {
        while (!stop.stop_requested()) {
          action();
          std::this_thread::sleep_for(pause);
        }
      });
  return repetition;
}

}  // namespace wattlab::lab
