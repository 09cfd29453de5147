#pragma once

#include <memory>

#include "core/base/source.h"
#include "core/ptx/syntax.h"

namespace wattlab::ptx {

/// Of scopes, of brackets and of operators in an expression.
inline constexpr int max_nesting = 200;
/// A pass stops at this many.
inline constexpr std::size_t max_errors = 100;

struct Parsed {
  /// Holds what could be read, even where there are errors.
  Module module;
  Diagnostics diagnostics;
};

/// Reads the grammar and resolves names, going on after an error.
Parsed parse(const Source& source);

}  // namespace wattlab::ptx
