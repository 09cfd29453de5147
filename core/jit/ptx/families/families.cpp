#include "core/jit/ptx/families/families.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "core/jit/ptx/runtime/helpers.h"
#include "core/ptx/instructions.h"

namespace wattlab::jit::simt {
namespace {

using ptx::Opcode;

const Definition* find_in(Definitions family, Opcode opcode) {
  const auto found = std::ranges::find(family, opcode, &Definition::opcode);
  return found == family.end() ? nullptr : &*found;
}

const Definition* find(Opcode opcode, bool prefer_float) {
  const Definition* real = find_in(float_definitions(), opcode);
  if (prefer_float && real != nullptr) return real;
  for (const Definitions family :
       {integer_definitions(), bit_definitions(), comparison_definitions(),
        conversion_definitions(), memory_definitions(), async_definitions(), cluster_definitions(),
        warp_definitions(), matrix_definitions(), video_definitions()}) {
    if (const Definition* definition = find_in(family, opcode)) return definition;
  }
  return real;
}

}  // namespace

const Definition* find_definition(const ptx::Mnemonic& mnemonic) {
  return find(mnemonic.opcode, ptx::is_float(mnemonic.type()));
}

double operations_of(const ptx::Mnemonic& mnemonic) {
  if (mnemonic.opcode == Opcode::mma || mnemonic.has("mma") || mnemonic.has("mma_async")) {
    const auto [m, n, k] = shape_of(mnemonic);
    return 2.0 * m * n * k / warp_size / (mnemonic.opcode == Opcode::wgmma ? warpgroup_size : 1);
  }
  const ptx::Type type = mnemonic.type();
  if (!ptx::is_float(type)) return 0;
  const int values = type == ptx::Type::f16x2 || type == ptx::Type::bf16x2 ? 2 : 1;
  switch (mnemonic.opcode) {
    case Opcode::fma:
    case Opcode::mad:
      return 2 * values;
    case Opcode::atom:
    case Opcode::red:
      return values * mnemonic.lanes;
    case Opcode::abs:
    case Opcode::neg:
    case Opcode::copysign:
      return 0;
    default:
      return find_in(float_definitions(), mnemonic.opcode) == nullptr ? 0 : values;
  }
}

std::string coverage_table() {
  struct Family {
    std::vector<std::string> runs;
    std::vector<std::string> refused;
  };
  std::map<std::string_view, Family> families;
  for (const ptx::InstructionInfo& instruction : ptx::all_instructions()) {
    Family& family = families[instruction.family];
    const Definition* definition = find(instruction.opcode, true);
    std::string text = fmt::format("`{}`", instruction.name);
    if (definition != nullptr && !definition->note.empty()) {
      text += fmt::format(" ({})", definition->note);
    }
    (definition == nullptr ? family.refused : family.runs).push_back(std::move(text));
  }
  std::string table = "| Family | Runs | Refused |\n| --- | --- | --- |\n";
  for (const auto& [name, family] : families) {
    table += fmt::format("| {} | {} | {} |\n", name, fmt::join(family.runs, ", "),
                         fmt::join(family.refused, ", "));
  }
  return table;
}

}  // namespace wattlab::jit::simt
