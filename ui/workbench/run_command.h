#pragma once

#include "core/record/job.h"

namespace wattlab::ui {

struct RunCommand {
  /// For a POSIX shell, in any working folder.
  std::string line;
  /// False if the job has edits that no flag can express.
  bool exact = true;
};

/// The command that performs `job`, whose file holds `stored`. `via` reaches the job's device if
/// that is on another machine.
RunCommand command_for(const lab::Job& job, lab::Experiment stored, std::string_view via = {});

}  // namespace wattlab::ui
