#include "core/ptx/instructions.h"

#include <algorithm>
#include <array>

#include "core/base/text.h"
#include "core/ptx/forms.h"
#include "core/ptx/table/table.h"

namespace wattlab::ptx {
namespace {

/// No form has so many, so more are not worth trying.
constexpr std::size_t max_modifiers = 32;

Type twice(Type type) {
  // Each integer type is followed by the next wider one.
  return static_cast<Type>(static_cast<int>(type) + 1);
}

Role role_of(char letter) {
  switch (letter) {
    case 'd':
      return Role::destination;
    case 'm':
      return Role::address;
    case 'l':
      return Role::label;
    case 'x':
      return Role::other;
    default:
      return Role::source;
  }
}

Type named_type(std::string_view name, const Mnemonic& mnemonic) {
  if (name == "U") return mnemonic.type(1);
  if (name == "V") return mnemonic.type(2);
  if (name == "W") return twice(mnemonic.type());
  return parse_type(name).value_or(Type::none);
}

OperandRule read_rule(std::string_view text, const Mnemonic& mnemonic) {
  if (text == "h") return {.role = Role::source, .type = Type::b64};
  const auto has = [text](char flag) { return text.find(flag) != std::string_view::npos; };
  OperandRule rule{.role = role_of(text[0]),
                   .type = mnemonic.type(),
                   .lanes = has('*') ? mnemonic.lanes : 1,
                   .may_be_braced = has('*') || has('{'),
                   .may_be_wider = has('+'),
                   .may_pair = has('|'),
                   .may_discard = has('_'),
                   .constant = text[0] == 'i',
                   .lax = has('~')};
  if (has(':')) rule.type = named_type(text.substr(2, text.find_first_of("+*|_?{~") - 2), mnemonic);
  if (has('{')) {
    const char digit = text[text.find('{') + 1];
    rule.lanes = digit == '}' ? 0 : digit - '0';
  }
  return rule;
}

void add_signatures(const Form& form, Mnemonic& mnemonic) {
  const auto optional = [](std::string_view operand) { return operand.ends_with('?'); };
  const auto most = std::ranges::count_if(form.operands, optional);
  for (int given = 0; given <= most; ++given) {
    auto& signature = mnemonic.signatures.emplace_back();
    int left = given;
    for (const std::string_view operand : form.operands) {
      if (optional(operand) && left-- <= 0) continue;
      if (operand == "h" && !mnemonic.has("L2::cache_hint")) continue;
      signature.push_back(read_rule(operand, mnemonic));
    }
  }
}

void decode_modifier(std::string_view modifier, Mnemonic& mnemonic) {
  static constexpr auto roundings = std::to_array<std::string_view>(
      {"rn", "rz", "rm", "rp", "rna", "rs", "rni", "rzi", "rmi", "rpi"});
  if (const auto type = parse_type(modifier)) {
    mnemonic.types.push_back(*type);
  } else if (const auto space = parse_space(modifier)) {
    mnemonic.spaces.push_back(*space);
  } else if (modifier == "v2" || modifier == "v4" || modifier == "v8") {
    mnemonic.lanes = modifier[1] - '0';
  } else if (const auto found = std::ranges::find(roundings, modifier); found != roundings.end()) {
    mnemonic.rounding = static_cast<Rounding>(found - roundings.begin() + 1);
  }
}

/// Whether ptxas overlooks this modifier where a form has no place for it.
bool is_overlooked(const Form& form, std::string_view modifier, bool repeated) {
  static constexpr auto anywhere = std::to_array<std::string_view>({"finite",
                                                                    "infinite",
                                                                    "number",
                                                                    "notanumber",
                                                                    "normal",
                                                                    "subnormal",
                                                                    "b6x16_p32",
                                                                    "b4x16_p64",
                                                                    "b8x16",
                                                                    "acc::f16",
                                                                    "acc::f32",
                                                                    "global_address",
                                                                    "rank",
                                                                    "box_dim",
                                                                    "global_dim",
                                                                    "global_stride",
                                                                    "element_stride",
                                                                    "elemtype",
                                                                    "interleave_layout",
                                                                    "swizzle_mode",
                                                                    "swizzle_atomicity",
                                                                    "fill_mode"});
  if (std::ranges::find(anywhere, modifier) != anywhere.end()) return true;
  Mnemonic alone;
  decode_modifier(modifier, alone);
  const bool only_once = !alone.types.empty() || !alone.spaces.empty() || alone.lanes != 1 ||
                         alone.rounding != Rounding::none || modifier == "ftz";
  const auto offers = [modifier](const ModifierGroup& group) { return group.offers(modifier); };
  return repeated && !only_once && std::ranges::any_of(form.groups, offers);
}

const Form* find_form(Mnemonic& mnemonic) {
  const Form* lenient = nullptr;
  std::string_view superfluous;
  for (const Form& form : forms_of(mnemonic.opcode)) {
    const Fit found = fit(form, mnemonic.modifiers);
    if (found.exact()) return &form;
    if (lenient != nullptr || !found.missing.empty()) continue;
    const auto overlooked = [&](std::size_t stray) {
      const std::string_view modifier = mnemonic.modifiers[stray];
      return is_overlooked(form, modifier, std::ranges::count(mnemonic.modifiers, modifier) > 1);
    };
    if (!std::ranges::all_of(found.strays, overlooked)) continue;
    lenient = &form;
    superfluous = mnemonic.modifiers[found.strays.front()];
  }
  mnemonic.superfluous = superfluous;
  return lenient;
}

}  // namespace

std::span<const InstructionInfo> all_instructions() {
  static const auto rows = [] {
    std::vector<InstructionInfo> all;
    for (const auto part : {arithmetic_instructions(), data_instructions(), control_instructions(),
                            media_instructions()}) {
      all.insert(all.end(), part.begin(), part.end());
    }
    std::ranges::sort(all, {}, &InstructionInfo::name);
    return all;
  }();
  return rows;
}

const InstructionInfo& info(Opcode opcode) {
  static constexpr InstructionInfo unknown;
  // Opcodes are in the order of their names.
  return opcode == Opcode::unknown ? unknown
                                   : all_instructions()[static_cast<std::size_t>(opcode) - 1];
}

Opcode find_opcode(std::string_view name) {
  const auto rows = all_instructions();
  const auto found = std::ranges::lower_bound(rows, name, {}, &InstructionInfo::name);
  return found != rows.end() && found->name == name ? found->opcode : Opcode::unknown;
}

Mnemonic decode_mnemonic(std::string_view text) {
  Mnemonic mnemonic{.text = text, .modifiers = split(text, '.')};
  mnemonic.opcode = find_opcode(mnemonic.modifiers.front());
  mnemonic.modifiers.erase(mnemonic.modifiers.begin());
  if (mnemonic.modifiers.size() > max_modifiers) {
    mnemonic.modifiers.resize(max_modifiers);
    return mnemonic;
  }
  for (const std::string_view modifier : mnemonic.modifiers) decode_modifier(modifier, mnemonic);
  const Form* form = find_form(mnemonic);
  if (form == nullptr) return mnemonic;
  mnemonic.known = true;
  mnemonic.architecture = form->architecture;
  if (form->operands.empty() || form->operands.front() != "...") add_signatures(*form, mnemonic);
  return mnemonic;
}

}  // namespace wattlab::ptx
