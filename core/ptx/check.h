#pragma once

#include <memory>

#include "core/base/source.h"
#include "core/ptx/syntax.h"

namespace wattlab::ptx {

/// Opcodes, modifiers, operands, labels and calls, against the table of instructions.
Diagnostics check(const Module& module);

/// Whether it has the heading that NVIDIA's compilers or LLVM write.
bool is_from_a_compiler(std::string_view text);

struct Checked {
  std::shared_ptr<const Module> module;
  Diagnostics warnings;
};

/// Parses and checks. A failure holds every error, in the order of the text.
Result<Checked> parse_and_check(const Source& source);

}  // namespace wattlab::ptx
