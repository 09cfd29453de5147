#pragma once

#include <functional>
#include <string_view>

#include "core/backend/backend.h"
#include "core/record/job.h"
#include "core/record/run.h"

namespace wattlab::lab {

/// Performs one job and waits for it. A study has one job in hand at a time, so that no compile of
/// its own disturbs a measurement. A cancelled run ends the study.
using RunJob = std::function<Run(const Job&)>;

class Lab;

/// The device that `device` names, or if that is empty the best one for the language.
Result<ComputeDevice> resolve_device(std::string_view device, Language language);
/// The same among the devices of another machine.
Result<ComputeDevice> resolve_device(std::string_view device, Language language,
                                     std::span<const ComputeDevice> devices);
/// The same where `device` may be on one of the lab's hosts.
Result<ComputeDevice> resolve_device(Lab& lab, std::string_view device, Language language);

/// Fails if a file that the resolved job's runs read is no longer what it was.
Status check_unchanged(Job& job, std::string_view study);

/// A file in the user's cache folder, named after what `identity` holds. Makes the folders.
Result<fs::path> cache_file(std::string_view folder, std::string_view identity,
                            std::string_view extension);
/// Sixteen hexadecimal digits that stay the same from build to build.
std::string fingerprint(std::string_view bytes);

}  // namespace wattlab::lab
