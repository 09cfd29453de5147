#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "core/ptx/syntax.h"

namespace wattlab::ptx {

/// One row of the table of instructions.
struct InstructionInfo {
  Opcode opcode = Opcode::unknown;
  std::string_view name;
  /// Such as "Integer arithmetic".
  std::string_view family;
  /// One line.
  std::string_view help;
  /// The modifiers and operands that it takes, one form to a line, in the notation of forms.h.
  std::string_view forms;
};

/// Every instruction, by name.
std::span<const InstructionInfo> all_instructions();
const InstructionInfo& info(Opcode opcode);
/// `unknown` if there is none of that name.
Opcode find_opcode(std::string_view name);

/// Decodes "ld.global.f32" by the table. The result refers to `text`.
Mnemonic decode_mnemonic(std::string_view text);

struct SpecialInfo {
  Special special = Special::tid;
  /// With the `%`. A `#` stands for a number.
  std::string_view name;
  Type type = Type::u32;
  /// Whether it has `.x`, `.y` and `.z`.
  bool is_vector = false;
  std::string_view help;
};

std::span<const SpecialInfo> all_specials();
const SpecialInfo& info(Special special);

struct SpecialName {
  Special special = Special::tid;
  /// The 3 of `%envreg3`.
  int number = 0;
};
std::optional<SpecialName> find_special(std::string_view name);

}  // namespace wattlab::ptx
