#pragma once

#include <functional>
#include <stop_token>
#include <vector>

#include "core/base/files.h"

namespace wattlab::app {

/// Calls `work`, and again whenever one of the files has changed, until `stop`. A change also stops
/// the work in hand. `list` is asked anew before each call.
void repeat_on_change(const std::function<std::vector<fs::path>()>& list,
                      const std::function<void(const std::stop_token&)>& work,
                      const std::stop_token& stop);

}  // namespace wattlab::app
