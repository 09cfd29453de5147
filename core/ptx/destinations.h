#pragma once

#include "core/ptx/syntax.h"

namespace wattlab::ptx {

/// Destinations come first. Where the table leaves the operands open, they are taken to be all
/// before the first in brackets, or else the first.
std::size_t count_destinations(const Instruction& instruction);

}  // namespace wattlab::ptx
