#pragma once

#include "core/record/job.h"
#include "core/selftest/findings.h"

namespace wattlab::selftest {

enum class Expected {
  right_answer,
  /// And the measuring loop restores the inputs unasked.
  restoring,
  fault,
  /// Or a fault, where a watchdog ends the kernel first.
  timeout,
};

/// A check that is one job.
struct Case {
  Group group = Group::answers;
  std::string title;
  lab::Job job;
  Expected expected = Expected::right_answer;
  /// What the message about a fault has to say.
  std::string_view words;
};

/// How close the default measurement has to come to a long one.
struct Targets {
  Percent time{10};
  Percent energy{10};
  /// Of a measurement with energy, where the sensor is a counter.
  std::optional<Seconds> duration;
};

/// A kernel to check the measuring loop with.
struct Load {
  std::string title;
  lab::Job job;
  Targets targets;
};

/// The shipped cases for a device, in the order in which they are to run.
Result<std::vector<Case>> cases_for(const std::string& device);
Result<std::vector<Load>> loads_for(const std::string& device);
/// One launch of an experiment, which has to give the right answer.
Case case_of(Group group, const lab::Experiment& experiment, const std::string& device);

}  // namespace wattlab::selftest
