#pragma once

#include <string>

#include "core/ptx/syntax.h"

namespace wattlab::ptx {

/// Adds the modifiers that an old `.version` or `.target` implies, as ptxas does: `mad.f32` for
/// sm_13 is `mad.rn.ftz.f32`. Empty if it implies none.
std::string with_implied_modifiers(std::string_view mnemonic, const Module& module);

}  // namespace wattlab::ptx
