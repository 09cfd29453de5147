#pragma once

#include <map>
#include <string>
#include <string_view>

#include "core/kernel/report.h"
#include "core/mil/program.h"

namespace wattlab::jit {

/// Makes a report on the GPU kernels of `mlir`, which was made from `program`, speak of the model:
/// of its lines, and of buffers by their `names` there.
void place_in_model(Report& report, std::string_view mlir, const mil::Program& program,
                    const std::map<std::string, std::string>& names);

}  // namespace wattlab::jit
