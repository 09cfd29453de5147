#pragma once

#include <stop_token>

#include "core/selftest/findings.h"

namespace wattlab::selftest {

/// The devices of this machine, and the kinds that it lacks. A driver that hangs is given up on.
/// A device that runs no kernels comes with the one check that says so.
Findings survey(const std::stop_token& stop);

}  // namespace wattlab::selftest
