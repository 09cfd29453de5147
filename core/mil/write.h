#pragma once

#include "core/mil/program.h"

namespace wattlab::mil {

/// Writes a new `.mlpackage`, whole or not at all. It keeps the description and the metadata of the
/// model at `original`, from which the program or its text was read.
Status save_package(const Program& program, const fs::path& original, const fs::path& package);
/// Refuses a name that is taken or does not end in `.mlpackage`.
Status check_package_name(const fs::path& package);

}  // namespace wattlab::mil
