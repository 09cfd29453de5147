#pragma once

#include <array>

#include "app/command_line.h"

namespace wattlab::app {

/// `wattlab compare` of two sessions. If only one of the files is a session, it says so.
ExitCode compare_sessions(const std::array<std::string, 2>& files, std::optional<double> fail_above,
                          bool json);

}  // namespace wattlab::app
