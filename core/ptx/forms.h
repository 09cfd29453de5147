#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/ptx/syntax.h"

// The table of instructions writes each form on a line, as `modifiers -> operands @target`:
//
//     $rounding? ftz? sat? f32 -> d a a
//     and|or|xor $b32 -> d a a:b32 @80
//
// Modifiers come in groups, of which `a|b` needs one, `a|b?` takes one or none and `a|b*` any
// number. `$name` is a set from forms.cpp, and `#` any number. Types keep their order; the rest
// may come in any order, as ptxas allows.
//
// An operand is `d` (destination), `a` (source), `i` (constant), `m` (address), `l` (label), `x`
// (anything) or `h` (the policy that .L2::cache_hint adds). It has the first type unless `:`
// gives another, `U` or `V` for the second or third, `W` for twice the first, or `-` for any. Then:
//
//     +  a wider register will do      *    a vector as .vN says     |  may be followed by |p
//     _  may be discarded              {N}  a vector of N; {} any    ?  may be left out
//     ~  ptxas does not check it
//
// `m{}` is a tensor map with coordinates.
//
// `...` leaves all operands open. `@80` means from sm_80 on.

namespace wattlab::ptx {

struct ModifierGroup {
  std::vector<std::string_view> choices;
  bool required = true;
  bool repeats = false;
  bool is_type = false;

  bool offers(std::string_view modifier) const;
};

struct Form {
  std::vector<ModifierGroup> groups;
  std::vector<std::string_view> operands;
  int architecture = 0;
};

std::span<const Form> forms_of(Opcode opcode);

/// Whether it needs a target such as sm_90a, whose features later GPUs need not have.
bool needs_specific_target(const Mnemonic& mnemonic);

/// How far some modifiers go toward a form.
struct Fit {
  /// Those that have no place in it, as indices.
  std::vector<std::size_t> strays;
  /// For each group, whether it has a modifier.
  std::vector<bool> filled;
  /// The groups that need a modifier and have none.
  std::vector<const ModifierGroup*> missing;

  bool exact() const { return strays.empty() && missing.empty(); }
};
Fit fit(const Form& form, std::span<const std::string_view> modifiers);

/// Every modifier that some form of the opcode takes, once each.
std::vector<std::string_view> modifiers_of(Opcode opcode);

}  // namespace wattlab::ptx
