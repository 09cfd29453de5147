#pragma once

#include "core/session/session.h"

namespace wattlab::ui::report {

/// Tells apart the runs that share a kernel and a variant: by the files, parameters and devices in
/// which they differ, and by their numbers only where nothing else does.
void give_runs_distinct_names(session::Session& session);

}  // namespace wattlab::ui::report
