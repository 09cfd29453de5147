#pragma once

#include <nlohmann/json_fwd.hpp>

#include "core/selftest/findings.h"

namespace wattlab::selftest {

/// What an owner attaches to a bug report. It has no name of a user, a machine or a process, no
/// serial number or UUID, no variable of the environment and no private path.
nlohmann::ordered_json report_of(const Findings& findings, std::string_view wattlab_version);

}  // namespace wattlab::selftest
