#pragma once

#include <string_view>
#include <vector>

namespace wattlab::ui {

enum class Syntax { plain, ptx, lua, cuda_cpp, mil, mlir, llvm, assembly, python };

enum class Token : char { plain, comment, string, number, keyword, type, variable, label };
inline constexpr int token_kinds = 8;

/// The token that each byte of a line belongs to. `in_comment` carries a block comment from one
/// line to the next.
std::vector<Token> classify_line(Syntax syntax, std::string_view line, bool& in_comment);

}  // namespace wattlab::ui
