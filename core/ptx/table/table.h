#pragma once

#include <span>

#include "core/ptx/instructions.h"

namespace wattlab::ptx {

std::span<const InstructionInfo> arithmetic_instructions();
std::span<const InstructionInfo> data_instructions();
std::span<const InstructionInfo> control_instructions();
std::span<const InstructionInfo> media_instructions();

}  // namespace wattlab::ptx
