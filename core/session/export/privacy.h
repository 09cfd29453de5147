#pragma once

#include "core/session/session.h"

namespace wattlab::session {

/// Takes out host names and command lines, which may hold secrets. A program keeps its name.
void remove_hosts_and_commands(Session& session);

}  // namespace wattlab::session
