#pragma once

#include "core/session/session.h"

namespace wattlab::session {

/// A run's name for people to read. Converters call every model "model", so its folder goes in
/// front. Sessions pair their runs by the stored name, which holds no folder.
inline std::string shown_name(const StoredRun& run) {
  const std::string folder = fs::path(run.job.experiment.source).parent_path().filename();
  return run.name == "model" && !folder.empty() ? folder + "/model" : run.name;
}

}  // namespace wattlab::session
