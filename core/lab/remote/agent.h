#pragma once

#include <stop_token>

#include "core/base/result.h"
#include "core/base/units.h"

namespace wattlab::lab {

/// The far end of a link, on standard input and output: it samples, runs jobs and measures
/// commands. It returns, with its processes ended and its files removed, when its input ends, when
/// it has heard nothing for `timeout`, or on a stop request.
Status serve_link(Seconds timeout, const std::stop_token& stop);

}  // namespace wattlab::lab
