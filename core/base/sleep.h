#pragma once

#include <condition_variable>
#include <mutex>
#include <stop_token>

#include "core/base/units.h"

namespace wattlab {

/// Sleeps for that long, or until `stop` is requested. False if it was.
inline bool sleep_for(Seconds time, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, time, [] { return false; });
  return !stop.stop_requested();
}

}  // namespace wattlab
