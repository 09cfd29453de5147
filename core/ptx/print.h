#pragma once

#include <string>

#include "core/ptx/syntax.h"

namespace wattlab::ptx {

/// PTX that means the same, with scopes indented and guards, opcodes and operands in columns.
/// Comments are not kept.
std::string print(const Module& module);
/// "@!%p1 add.s32 %r1, %r2, 1;"
std::string print(const Module& module, const Instruction& instruction);
std::string print(const Module& module, const Operand& operand);
/// ".shared .align 4 .b8 tile[1024]", without the initializer.
std::string print(const Variable& variable);

}  // namespace wattlab::ptx
