#pragma once

#include <cstdint>

#include "core/ptx/parser/tokens.h"

namespace wattlab::ptx {

/// The value of a constant expression.
struct Constant {
  enum class Kind : std::uint8_t { s64, u64, f32, f64 };
  Kind kind = Kind::s64;
  std::uint64_t bits = 0;

  bool is_integer() const { return kind == Kind::s64 || kind == Kind::u64; }
  double real() const;
};

/// Reads an expression with the operators of C, and folds it.
Constant read_constant(Tokens& tokens);
std::int64_t read_integer(Tokens& tokens);
/// One literal that is no greater than `limit`.
std::uint64_t read_count(Tokens& tokens, std::string_view what, std::uint64_t limit);

}  // namespace wattlab::ptx
