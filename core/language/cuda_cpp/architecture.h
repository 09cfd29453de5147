#pragma once

#include <span>

#include "core/base/source.h"

namespace wattlab::lab {

/// Whether the code names something that came with Hopper, and so cannot be meant for sm_80.
bool uses_hopper(const Source& source, std::span<const Source> headers);

}  // namespace wattlab::lab
