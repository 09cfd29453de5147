#pragma once

#include <unordered_set>

#include "core/jit/ptx/translate/translator.h"

namespace wattlab::jit::simt {

/// A site whose variant is the index of the current instruction's product.
Site& new_product(Translator& t, Product product);
void translate_wgmma(Translator& t);

/// The registers of D and A in a function's wgmmas, and those that they are moved to or from.
std::unordered_set<ptx::SymbolId> accumulators_of(const ptx::Function& function);
/// Shows the sanitizer an instruction that names one of them.
void watch_accumulators(Translator& t, const std::unordered_set<ptx::SymbolId>& accumulators);

}  // namespace wattlab::jit::simt
