#include <fmt/ranges.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/ptx/checker/checker.h"
#include "core/ptx/forms.h"
#include "core/ptx/instructions.h"
#include "core/ptx/parser/tokens.h"

namespace wattlab::ptx {
namespace {

std::string alternatives(std::vector<std::string_view> choices) {
  constexpr std::size_t most = 14;
  if (choices.size() == 1) return fmt::format(".{}", choices.front());
  const bool cut = choices.size() > most;
  if (cut) choices.resize(most);
  return fmt::format("one of .{}{}", fmt::join(choices, " ."), cut ? " …" : "");
}

Position place_of(const Instruction& instruction, std::size_t modifier) {
  const Mnemonic& mnemonic = *instruction.mnemonic;
  const auto offset = mnemonic.modifiers[modifier].data() - mnemonic.text.data() - 1;
  return {instruction.position.line, instruction.position.column + static_cast<int>(offset)};
}

Problem unknown_opcode(const Instruction& instruction) {
  const std::string_view text = instruction.mnemonic->text;
  const std::string_view name = text.substr(0, text.find('.'));
  std::vector<std::string_view> names;
  // Those that take these modifiers come first, and so win a tie.
  for (const InstructionInfo& row : all_instructions()) {
    const bool fits = std::ranges::any_of(forms_of(row.opcode), [&](const Form& form) {
      return fit(form, instruction.mnemonic->modifiers).exact();
    });
    names.insert(fits ? names.begin() : names.end(), row.name);
  }
  const bool like_label = text == name && instruction.operands.empty();
  const std::string hint = did_you_mean(name, names);
  return problem(instruction.position, "unknown instruction '{}'{}", abridged(name),
                 hint.empty() && like_label ? "; a label ends with ':'" : hint);
}

/// What the forms that take all of the modifiers still lack first.
std::vector<std::string_view> lacking(const Mnemonic& mnemonic) {
  std::vector<std::string_view> choices;
  std::size_t fewest = SIZE_MAX;
  for (const Form& form : forms_of(mnemonic.opcode)) {
    const Fit found = fit(form, mnemonic.modifiers);
    if (!found.strays.empty() || found.missing.empty() || found.missing.size() > fewest) continue;
    if (found.missing.size() < fewest) choices.clear();
    fewest = found.missing.size();
    for (const std::string_view choice : found.missing.front()->choices) {
      if (std::ranges::find(choices, choice) == choices.end()) choices.push_back(choice);
    }
  }
  return choices;
}

Problem unknown_form(const Instruction& instruction) {
  const Mnemonic& mnemonic = *instruction.mnemonic;
  const std::string_view name = info(mnemonic.opcode).name;
  const ModifierGroup all{.choices = modifiers_of(mnemonic.opcode)};
  for (std::size_t i = 0; i < mnemonic.modifiers.size(); ++i) {
    const std::string_view modifier = mnemonic.modifiers[i];
    if (all.offers(modifier)) continue;
    if (parse_type(modifier)) {
      std::vector<std::string_view> types = all.choices;
      std::erase_if(types, [](std::string_view word) { return !parse_type(word); });
      return problem(place_of(instruction, i), "{} has no .{} form; it takes {}", name, modifier,
                     types.empty() ? "no type" : alternatives(types));
    }
    const auto near = nearest(modifier, all.choices);
    return problem(place_of(instruction, i), "{} has no modifier .{}{}", name, abridged(modifier),
                   near ? fmt::format("; did you mean .{}?", *near) : "");
  }
  if (const auto choices = lacking(mnemonic); !choices.empty()) {
    return problem(instruction.position, "{} also needs {}", mnemonic.text, alternatives(choices));
  }
  // Blame the form that is nearest, preferring one that has the instruction's types.
  std::size_t blamed = 0;
  std::size_t lowest = SIZE_MAX;
  for (const Form& form : forms_of(mnemonic.opcode)) {
    const Fit found = fit(form, mnemonic.modifiers);
    std::size_t cost = found.missing.size();
    for (const std::size_t stray : found.strays)
      cost += parse_type(mnemonic.modifiers[stray]) ? 4 : 2;
    if (cost >= lowest || found.strays.empty()) continue;
    lowest = cost;
    blamed = found.strays.front();
  }
  return problem(place_of(instruction, blamed), ".{} does not go with the rest of {}",
                 mnemonic.modifiers[blamed], abridged(mnemonic.text));
}

Violation check_access(const InstructionContext& context) {
  const Mnemonic& mnemonic = context.mnemonic();
  const Position position = context.instruction.position;
  if (mnemonic.has("async") || mnemonic.has("bulk")) return std::nullopt;
  const int bits = bit_width(mnemonic.type()) * mnemonic.lanes;
  if (bits > (context.module.architecture >= 100 ? 256 : 128)) {
    return problem(position, "{} would move {} bits at once, which is too many", mnemonic.text,
                   bits);
  }
  if (mnemonic.has("nc") && mnemonic.space() != Space::global) {
    return problem(position, ".nc needs .global");
  }
  const bool ordered =
      mnemonic.has("relaxed") || mnemonic.has("acquire") || mnemonic.has("release");
  const bool scoped =
      mnemonic.has("cta") || mnemonic.has("cluster") || mnemonic.has("gpu") || mnemonic.has("sys");
  if (ordered && !scoped)
    return problem(position, "{} also needs a scope such as .gpu", mnemonic.text);
  if (scoped && !ordered)
    return problem(position, "{} also needs an order such as .relaxed", mnemonic.text);
  return std::nullopt;
}

/// Whether every value of the integer type `from` is one of `to`.
bool holds_all_of(Type to, Type from) {
  const bool is_signed = kind_of(to) == TypeKind::signed_integer;
  if (kind_of(to) == kind_of(from)) return bit_width(to) >= bit_width(from);
  return is_signed && bit_width(to) > bit_width(from);
}

/// The table's forms of cvt allow each modifier for more pairs of types than ptxas does.
Violation check_conversion(const InstructionContext& context) {
  const Mnemonic& mnemonic = context.mnemonic();
  const auto refuse = [&](std::string_view why) {
    return problem(context.instruction.position, "{} does not exist: {}", mnemonic.text, why);
  };
  const Type to = mnemonic.type(0);
  const Type from = mnemonic.type(1);
  const auto involves = [&](Type type) { return to == type || from == type; };
  const auto is_integer = [](Type type) {
    return kind_of(type) == TypeKind::signed_integer || kind_of(type) == TypeKind::unsigned_integer;
  };
  if (involves(Type::bf16) && (involves(Type::s8) || involves(Type::u8))) {
    return refuse("convert between .bf16 and 8 bits by way of .s16 or .u16");
  }
  if (mnemonic.has("ftz") && !involves(Type::f32)) return refuse(".ftz is only for .f32");
  if (mnemonic.has("sat") && involves(Type::bf16)) return refuse(".sat is not for .bf16");
  if (mnemonic.has("sat") && is_integer(to) && is_integer(from) && holds_all_of(to, from)) {
    return refuse("every value fits, so leave out .sat");
  }
  const bool clamps = mnemonic.has("relu") || mnemonic.has("satfinite");
  if (clamps && (to == Type::f16 || to == Type::bf16) &&
      (mnemonic.has("rm") || mnemonic.has("rp"))) {
    return refuse(".relu and .satfinite need .rn or .rz");
  }
  return std::nullopt;
}

Violation check_specific_target(const InstructionContext& context) {
  const Mnemonic& mnemonic = context.mnemonic();
  const bool is_wgmma = mnemonic.opcode == Opcode::wgmma;
  if (!needs_specific_target(mnemonic)) return std::nullopt;
  for (const std::string_view word : context.module.target) {
    if (!word.starts_with("sm_")) continue;
    if (is_wgmma ? word == "sm_90a" : word.ends_with('a') || word.ends_with('f')) break;
    return problem(context.instruction.position, "{} needs .target sm_90a, and this is {}",
                   mnemonic.text, word);
  }
  return std::nullopt;
}

}  // namespace

Violation check_mnemonic(const InstructionContext& context) {
  const Mnemonic& mnemonic = context.mnemonic();
  const int target = context.module.architecture;
  if (mnemonic.opcode == Opcode::unknown) return unknown_opcode(context.instruction);
  if (!mnemonic.known) return unknown_form(context.instruction);
  if (Violation found = check_specific_target(context)) return found;
  if (target != 0 && mnemonic.architecture > target) {
    return problem(context.instruction.position,
                   "{} needs .target sm_{} or newer, and this is sm_{}", mnemonic.text,
                   mnemonic.architecture, target);
  }
  if (!mnemonic.superfluous.empty()) {
    return Problem{context.instruction.position,
                   fmt::format(".{} has no effect in {}", mnemonic.superfluous, mnemonic.text),
                   Severity::warning};
  }
  if (mnemonic.opcode == Opcode::ld || mnemonic.opcode == Opcode::st) return check_access(context);
  if (mnemonic.opcode == Opcode::cvt) return check_conversion(context);
  if ((mnemonic.opcode == Opcode::shfl || mnemonic.opcode == Opcode::vote) && target >= 70 &&
      context.module.version >= Version{6, 4} && !mnemonic.has("sync")) {
    return problem(context.instruction.position,
                   "from sm_70 on, {} needs .sync and a mask of lanes", info(mnemonic.opcode).name);
  }
  return std::nullopt;
}

}  // namespace wattlab::ptx
