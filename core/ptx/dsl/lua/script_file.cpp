#include "core/ptx/dsl/lua/script_file.h"

#include <algorithm>
#include <cctype>
#include "core/ptx/dsl/lua/api.h"

#include "core/base/text.h"
#include "core/ptx/dsl/lua/limits.h"

namespace wattlab::ptx::dsl {
namespace {

bool is_word(unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '.'; }

/// The words, strings and marks of a line, up to its comment.
std::vector<std::string_view> tokens_of(std::string_view line) {
  std::vector<std::string_view> tokens;
  for (line = trim(line); !line.empty() && !line.starts_with("--"); line = trim(line)) {
    std::size_t size = 1;
    if (is_word(line[0])) {
      size = std::ranges::find_if_not(line, is_word) - line.begin();
    } else if (line[0] == '"' || line[0] == '\'') {
      while (size < line.size() && line[size] != line[0]) size += line[size] == '\\' ? 2 : 1;
      ++size;
    } else if (line.starts_with("==") || line.starts_with("~=")) {
      size = 2;
    }
    tokens.push_back(line.substr(0, size));
    line.remove_prefix(tokens.back().size());
  }
  return tokens;
}

/// The x of each `x == 0` and `0 ~= x`.
std::vector<std::string_view> compared_with_numbers(std::string_view line) {
  if (line.find("==") == line.npos && line.find("~=") == line.npos) return {};
  const std::vector<std::string_view> tokens = tokens_of(line);
  std::vector<std::string_view> names;
  for (std::size_t i = 1; i + 1 < tokens.size(); ++i) {
    if (tokens[i] != "==" && tokens[i] != "~=") continue;
    if (std::isdigit(static_cast<unsigned char>(tokens[i + 1][0])) != 0) {
      names.push_back(tokens[i - 1]);
    } else if (std::isdigit(static_cast<unsigned char>(tokens[i - 1][0])) != 0) {
      names.push_back(tokens[i + 1]);
    }
  }
  return names;
}

}  // namespace

ScriptFile::ScriptFile(Source read, int line_in_script)
    : source(std::move(read)), required_at(line_in_script) {
  if (source.text.size() <= max_script_bytes) lines = split(source.text, '\n');
  for (int line = 1; line <= std::ssize(lines); ++line) {
    for (const auto name : compared_with_numbers(text_of(line))) compared[name].insert(line);
  }
}

Status ScriptFile::check() const {
  if (source.text.size() > max_script_bytes) {
    return fail(source.at({}), "a script may have {}", format_bytes(max_script_bytes));
  }
  if (source.text.starts_with(LUA_SIGNATURE[0])) {
    return fail(source.at({1, 1}),
                "this starts with an escape character, as bytecode does; only Lua text is read");
  }
  return {};
}

std::string_view ScriptFile::code() const {
  return std::string_view(source.text)
      .substr(source.text.starts_with("#!") ? lines.front().size() : 0);
}

std::string_view ScriptFile::text_of(int line) const {
  return line >= 1 && line <= std::ssize(lines) ? lines[line - 1].substr(0, 1000) : "";
}

Position ScriptFile::position_of(int line) const {
  if (line < 1) return {};
  const std::size_t column = text_of(line).find_first_not_of(" \t");
  return {line, column == std::string_view::npos ? 1 : static_cast<int>(column) + 1};
}

}  // namespace wattlab::ptx::dsl
