#pragma once

#include "core/kernel/signature.h"
#include "core/ptx/syntax.h"

namespace wattlab::lab {

/// A 64-bit parameter is a buffer where it is declared `.ptr` or is plainly used as an address.
Signature signature_of(const ptx::Module& module, const ptx::Function& entry);

}  // namespace wattlab::lab
