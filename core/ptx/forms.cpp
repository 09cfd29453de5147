#include "core/ptx/forms.h"

#include <algorithm>
#include <array>

#include "core/base/text.h"
#include "core/ptx/instructions.h"

namespace wattlab::ptx {
namespace {

struct ModifierSet {
  std::string_view name;
  std::string_view members;
};

constexpr auto sets = std::to_array<ModifierSet>({
    {"$unsigned", "u16|u32|u64"},
    {"$signed", "s16|s32|s64"},
    {"$integer", "$unsigned|$signed"},
    {"$integer8", "u8|s8|$integer"},
    {"$long", "u32|s32|u64|s64"},
    {"$bits", "b16|b32|b64"},
    {"$value", "$bits|$integer|f32|f64"},
    {"$memory", "b8|u8|s8|$value|b128"},
    {"$half", "f16|f16x2"},
    {"$brain", "bf16|bf16x2"},
    {"$narrow", "e4m3|e5m2|e3m2|e2m3|e2m1"},
    {"$rounding", "rn|rz|rm|rp"},
    {"$whole", "rni|rzi|rmi|rpi"},
    {"$order", "eq|ne|lt|le|gt|ge"},
    {"$unsigned_order", "$order|lo|ls|hi|hs"},
    {"$float_order", "$order|equ|neu|ltu|leu|gtu|geu|num|nan"},
    {"$logic", "and|or|xor"},
    {"$shared", "shared|shared::cta|shared::cluster"},
    {"$param", "param|param::entry|param::func"},
    {"$space", "global|$shared|local|const|$param"},
    {"$scope", "cta|cluster|gpu|sys"},
    {"$semantics", "relaxed|acquire|release|acq_rel"},
    {"$evict1",
     "L1::evict_normal|L1::evict_unchanged|L1::evict_first|L1::evict_last|L1::no_allocate"},
    {"$evict2", "L2::evict_normal|L2::evict_first|L2::evict_last|L2::evict_unchanged"},
    {"$ahead", "L2::64B|L2::128B|L2::256B"},
    {"$vector", "v2|v4|v8"},
    {"$reduction", "$logic|add|inc|dec|min|max"},
    {"$layout", "row|col"},
    {"$matrix", "f16|bf16|tf32|f32|f64|s32|u8|s8|u4|s4|b1|$narrow|ue8m0|ue4m3"},
    {"$kind",
     "kind::f16|kind::tf32|kind::f8f6f4|kind::i8|kind::mxf8f6f4|kind::mxf4|kind::mxf4nvf4"},
    {"$scale", "block_scale|scale_vec::1X|scale_vec::2X|scale_vec::4X|block16|block32"},
    {"$geometry", "1d|2d|3d|a1d|a2d|cube|acube|2dms|a2dms"},
    {"$rank", "1d|2d|3d|4d|5d"},
    {"$own", "shared|shared::cta"},
    {"$complete", "mbarrier::complete_tx::bytes"},
    {"$fp8", "e4m3|e5m2"},
    {"$newer_mode", "tile::gather4|tile::scatter4|im2col::w|im2col::w::128"},
    {"$video", "u32|s32"},
});

void add_choices(std::string_view alternatives, std::vector<std::string_view>& choices) {
  for (const std::string_view choice : split(alternatives, '|')) {
    const auto set = std::ranges::find(sets, choice, &ModifierSet::name);
    if (set == sets.end()) {
      choices.push_back(choice);
    } else {
      add_choices(set->members, choices);
    }
  }
}

ModifierGroup read_group(std::string_view word) {
  ModifierGroup group{.repeats = word.ends_with('*')};
  group.required = !group.repeats && !word.ends_with('?');
  if (!group.required) word.remove_suffix(1);
  add_choices(word, group.choices);
  group.is_type = parse_type(group.choices.front()).has_value();
  return group;
}

/// A form goes on over lines until one has its arrow.
std::vector<Form> read_forms(std::string_view text) {
  std::vector<Form> forms;
  Form form;
  bool in_operands = false;
  for (const std::string_view line : split(text, '\n')) {
    for (const std::string_view word : split(line, ' ')) {
      if (word.empty()) continue;
      if (word == "->") {
        in_operands = true;
      } else if (word.starts_with('@')) {
        form.architecture = parse_integer<int>(word.substr(1)).value_or(0);
      } else if (in_operands) {
        form.operands.push_back(word);
      } else {
        form.groups.push_back(read_group(word));
      }
    }
    if (std::exchange(in_operands, false)) forms.push_back(std::exchange(form, {}));
  }
  return forms;
}

bool matches(std::string_view pattern, std::string_view word) {
  for (const char wanted : pattern) {
    const std::size_t digits = std::min(word.find_first_not_of("0123456789"), word.size());
    if (wanted == '#' ? digits == 0 : !word.starts_with(wanted)) return false;
    word.remove_prefix(wanted == '#' ? digits : 1);
  }
  return word.empty();
}

}  // namespace

bool ModifierGroup::offers(std::string_view modifier) const {
  return std::ranges::any_of(choices, [modifier](std::string_view choice) {
    return choice == modifier ||
           (choice.find('#') != std::string_view::npos && matches(choice, modifier));
  });
}

std::span<const Form> forms_of(Opcode opcode) {
  static const auto by_opcode = [] {
    std::vector<std::vector<Form>> all(all_instructions().size() + 1);
    for (const InstructionInfo& row : all_instructions()) {
      all[static_cast<std::size_t>(row.opcode)] = read_forms(row.forms);
    }
    return all;
  }();
  return by_opcode[static_cast<std::size_t>(opcode)];
}

bool needs_specific_target(const Mnemonic& mnemonic) {
  return mnemonic.opcode == Opcode::wgmma || mnemonic.opcode == Opcode::setmaxnreg ||
         (mnemonic.opcode == Opcode::tensormap && mnemonic.has("replace"));
}

Fit fit(const Form& form, std::span<const std::string_view> modifiers) {
  const std::size_t count = form.groups.size();
  Fit result{.filled = std::vector<bool>(count)};
  std::size_t next_type = 0;
  for (std::size_t index = 0; index < modifiers.size(); ++index) {
    const auto takes = [&](std::size_t at) {
      const ModifierGroup& group = form.groups[at];
      return (group.repeats || !result.filled[at]) && (!group.is_type || at >= next_type) &&
             group.offers(modifiers[index]);
    };
    std::size_t at = 0;
    while (at < count && !takes(at)) ++at;
    if (at == count) {
      result.strays.push_back(index);
      continue;
    }
    result.filled[at] = true;
    if (form.groups[at].is_type) next_type = at;
  }
  for (std::size_t at = 0; at < count; ++at) {
    if (form.groups[at].required && !result.filled[at]) result.missing.push_back(&form.groups[at]);
  }
  return result;
}

std::vector<std::string_view> modifiers_of(Opcode opcode) {
  std::vector<std::string_view> all;
  for (const Form& form : forms_of(opcode)) {
    for (const ModifierGroup& group : form.groups) {
      all.insert(all.end(), group.choices.begin(), group.choices.end());
    }
  }
  std::ranges::sort(all);
  all.erase(std::unique(all.begin(), all.end()), all.end());
  return all;
}

}  // namespace wattlab::ptx
