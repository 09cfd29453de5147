#pragma once

#include "core/jit/ptx/translate/translator.h"

namespace wattlab::jit::simt {

/// Compares two integers or two reals as the instruction's modifier, such as .lt, says.
Lanes compare_as_named(const Translator& t, const Lanes& a, const Lanes& b, bool is_signed);

}  // namespace wattlab::jit::simt
