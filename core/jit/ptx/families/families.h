#pragma once

#include <span>
#include <string>
#include <string_view>

#include "core/ptx/syntax.h"

namespace wattlab::jit::simt {

class Translator;

/// How one opcode runs on the CPU.
struct Definition {
  ptx::Opcode opcode = ptx::Opcode::unknown;
  /// For an instruction that waits, this is what follows the wait.
  void (*translate)(Translator&) = nullptr;
  /// For the table of coverage.
  std::string_view note;
  /// Forms that came with a later architecture are refused.
  int newest = 90;
};
using Definitions = std::span<const Definition>;

Definitions integer_definitions();
/// These are chosen over the others for a floating-point type.
Definitions float_definitions();
Definitions bit_definitions();
Definitions comparison_definitions();
Definitions conversion_definitions();
Definitions memory_definitions();
Definitions async_definitions();
Definitions cluster_definitions();
Definitions warp_definitions();
Definitions matrix_definitions();
Definitions video_definitions();

/// Null if the opcode cannot run.
const Definition* find_definition(const ptx::Mnemonic& mnemonic);
/// The arithmetic of one lane, for the roofline.
double operations_of(const ptx::Mnemonic& mnemonic);
/// What runs and what is refused, as a Markdown table.
std::string coverage_table();

}  // namespace wattlab::jit::simt
