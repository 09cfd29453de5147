#pragma once

#include <functional>
#include <stop_token>
#include <vector>

#include "core/base/files.h"

namespace wattlab::app {

using Paths = std::vector<fs::path>;
/// `changed` is empty the first time.
using WatchedWork = std::function<void(const Paths& changed, const std::stop_token& outdated)>;

/// Calls `work`, and again whenever one of the files has changed, until `stop`. A change also stops
/// the work in hand. `list` is asked anew before each call.
void repeat_on_change(const std::function<Paths()>& list, const WatchedWork& work,
                      const std::stop_token& stop);

}  // namespace wattlab::app
