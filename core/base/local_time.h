#pragma once

#include <ctime>

namespace wattlab {

inline std::tm local_time(std::time_t time) {
  std::tm local{};
  ::localtime_r(&time, &local);
  return local;
}

}  // namespace wattlab
