#pragma once

#include "core/session/session.h"

namespace wattlab::session {

/// Converters call every model "model", so that name gets the folder of its source in front.
inline std::string shown_name(const std::string& name, const fs::path& source) {
  const fs::path folder = source.parent_path().filename();
  return name == "model" || name.starts_with("model.") ? (folder / name).string() : name;
}

/// Sessions pair their runs by the stored name, which holds no folder.
inline std::string shown_name(const StoredRun& run) {
  return shown_name(run.name, run.job.experiment.source);
}

}  // namespace wattlab::session
