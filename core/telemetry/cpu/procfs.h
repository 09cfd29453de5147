#pragma once

#include "core/base/files.h"
#include "core/telemetry/cpu/load.h"

/// Linux's counts of CPU time.
namespace wattlab::telemetry::procfs {

/// From a line of proc/stat, such as "cpu3 10 0 5 200".
std::optional<CpuTicks> ticks_in(std::string_view line);
/// By the number of the logical CPU.
std::vector<std::optional<CpuTicks>> read_cores(const fs::path& root);
std::vector<ProcessTime> read_processes(const fs::path& root);
/// Adds its name and its memory, unless it has ended.
void describe_process(const fs::path& root, ProcessUse& process);

}  // namespace wattlab::telemetry::procfs
