#pragma once

#include "core/record/run.h"
#include "core/selftest/cases.h"

namespace wattlab::selftest {

CheckResult judge_case(const Case& tried, const lab::Run& run);

// `usual` is a run that was measured with the default options.
CheckResult judge_time(const lab::Run& usual, const lab::Run& long_batch, Percent limit);
CheckResult judge_energy(const lab::Run& usual, const lab::Run& long_run, Percent limit);
CheckResult judge_duration(const lab::Run& usual, Seconds took, Seconds limit);

}  // namespace wattlab::selftest
