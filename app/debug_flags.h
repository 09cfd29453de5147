#pragma once

#include "app/command_line.h"
#include "core/record/job.h"
#include "core/record/run.h"

namespace wattlab::app {

/// `--break` and its conditions.
struct DebugFlags {
  std::string place;
  std::string block;
  std::string thread;
  std::optional<int> hit;

  void declare(Flags& flags);
  Status apply(lab::Job& job) const;
};

/// The state of a run that has stopped. Of a fault, only the registers that its instruction names.
void print_stop(const lab::Run& run);

}  // namespace wattlab::app
