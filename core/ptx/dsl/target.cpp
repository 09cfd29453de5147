#include "core/ptx/dsl/target.h"

#include <algorithm>
#include <array>

namespace wattlab::ptx::dsl {
namespace {

struct Addition {
  /// The opcode or a modifier.
  std::string_view word;
  int architecture;
};

// clang-format off
constexpr auto additions = std::to_array<Addition>({
    {"redux", 80}, {"async", 80}, {"mbarrier", 80}, {"createpolicy", 80}, {"discard", 80},
    {"applypriority", 80}, {"L2::cache_hint", 80}, {"L2::256B", 80}, {"NaN", 80}, {"relu", 80},
    {"tf32", 80}, {"m16n8k16", 80}, {"m16n8k32", 80}, {"m16n8k4", 80}, {"xorsign", 86},
    {"e4m3x2", 89}, {"e5m2x2", 89}, {"e4m3", 89}, {"e5m2", 89},
    {"bulk", 90}, {"cluster", 90}, {"shared::cluster", 90}, {"elect", 90}, {"stmatrix", 90},
    {"griddepcontrol", 90}, {"mapa", 90}, {"getctarank", 90}, {"multimem", 90}, {"try_wait", 90},
    {"expect_tx", 90}, {"u16x2", 90}, {"s16x2", 90}, {"b128", 90},
});
// clang-format on

int oldest_for_half_precision(const Mnemonic& mnemonic) {
  const bool is_extreme = mnemonic.opcode == Opcode::min || mnemonic.opcode == Opcode::max;
  if (mnemonic.has("f16") || mnemonic.has("f16x2")) {
    return is_extreme || (mnemonic.opcode == Opcode::cvt && mnemonic.has("f16x2")) ? 80 : 75;
  }
  if (!mnemonic.has("bf16") && !mnemonic.has("bf16x2")) return 75;
  const bool came_first = is_extreme || mnemonic.opcode == Opcode::fma ||
                          mnemonic.opcode == Opcode::mma ||
                          (mnemonic.opcode == Opcode::cvt && mnemonic.has("f32"));
  return came_first ? 80 : 90;
}

}  // namespace

int oldest_architecture(const Mnemonic& mnemonic) {
  const std::string_view opcode = mnemonic.text.substr(0, mnemonic.text.find('.'));
  int oldest = std::max(oldest_for_half_precision(mnemonic), std::min(mnemonic.architecture, 90));
  for (const auto& [word, architecture] : additions) {
    if (opcode == word || mnemonic.has(word)) oldest = std::max(oldest, architecture);
  }
  return oldest;
}

Target target_for(int architecture, bool is_specific) {
  return {"sm_" + std::to_string(architecture) + (is_specific ? "a" : ""),
          architecture >= 89 ? "8.4" : "7.8"};
}

}  // namespace wattlab::ptx::dsl
