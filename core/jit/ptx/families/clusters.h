#pragma once

#include "core/jit/ptx/translate/translator.h"

namespace wattlab::jit::simt {

/// A special register that depends on clusters or on a cooperative launch; empty for any other.
Lanes read_launch_register(Translator& t, const ptx::Operand& named);
/// Whether a generic shared address is that of another block of the cluster.
Lanes is_remote(const Lanes& address);

}  // namespace wattlab::jit::simt
