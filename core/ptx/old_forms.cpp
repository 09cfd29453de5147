#include "core/ptx/old_forms.h"

#include <algorithm>

#include "core/ptx/instructions.h"

namespace wattlab::ptx {
namespace {

constexpr Version first_with_approx{1, 4};
constexpr Version first_to_need_mad_rounding{3, 2};
constexpr int first_with_subnormals = 20;

std::string_view implied_rounding(const Mnemonic& mnemonic, const Module& module) {
  const bool single = mnemonic.type() == Type::f32;
  if (mnemonic.known || (!single && mnemonic.type() != Type::f64)) return "";
  if (mnemonic.opcode == Opcode::mad && single) return ".rn";
  if (module.version >= first_with_approx) return "";
  return single || mnemonic.opcode == Opcode::rsqrt ? ".approx" : ".rn";
}

}  // namespace

std::string with_implied_modifiers(std::string_view mnemonic, const Module& module) {
  const bool flushes = module.architecture < first_with_subnormals;
  if (module.architecture == 0 || module.version.major == 0 ||
      (!flushes && module.version >= first_to_need_mad_rounding)) {
    return {};
  }
  const Mnemonic written = decode_mnemonic(mnemonic);
  const std::size_t dot = std::min(mnemonic.find('.'), mnemonic.size());
  const bool lacks_ftz =
      flushes && std::ranges::count(written.types, Type::f32) > 0 && !written.has("ftz");
  for (const std::string_view ftz : {lacks_ftz ? ".ftz" : "", ""}) {
    std::string text(mnemonic);
    text.insert(dot, std::string(implied_rounding(written, module)).append(ftz));
    if (text == mnemonic) break;
    const Mnemonic fuller = decode_mnemonic(text);
    if (fuller.known && fuller.superfluous.empty()) return text;
  }
  return {};
}

}  // namespace wattlab::ptx
