#pragma once

#include <span>
#include <string>

#include "core/ptx/dsl/generated.h"

namespace wattlab::ptx::dsl {

/// One line of PTX, before it is laid out.
struct Row {
  enum class Kind {
    /// Indented, and otherwise left alone: a brace, a comment, a header.
    plain,
    label,
    /// An instruction or a declaration, whose parts go in columns.
    statement,
  };

  Kind kind = Kind::plain;
  /// 0 at module scope, 1 in an entry.
  int depth = 0;
  std::string guard;
  std::string head;
  std::string operands;
  Origin origin;
};

/// Appends rows that share their columns: guards in the margin, then opcodes indented by scope,
/// then operands.
void print(std::span<Row> rows, Generated& into);

}  // namespace wattlab::ptx::dsl
