#include "core/ptx/dsl/lua/required_files.h"

#include <algorithm>
#include <cctype>
#include <deque>

#include "core/base/text.h"
#include "core/ptx/dsl/lua/library.h"
#include "core/ptx/dsl/lua/limits.h"

namespace wattlab::ptx::dsl {
namespace {

constexpr std::size_t max_entries_searched = 20'000;

/// Lua writes a folder with a dot, and people with a slash.
Result<fs::path> relative_path_for(std::string_view name) {
  std::string path(name.substr(name.starts_with("./") ? 2 : 0));
  std::ranges::replace(path, '.', '/');
  const auto is_empty = [](std::string_view part) { return part.empty(); };
  if (path.empty() || path.ends_with('/') || std::ranges::any_of(split(path, '/'), is_empty) ||
      path.find('\0') != std::string::npos) {
    return fail(
        "'{:.80}' is not a name to require: a script can require only files in its own folder or "
        "below, as \"scan\" or \"parts.scan\"",
        name);
  }
  return fs::path(path + ".lua");
}

bool is_inside(const fs::path& file, const fs::path& folder) {
  std::error_code ignored;
  const fs::path way =
      fs::canonical(file, ignored).lexically_relative(fs::canonical(folder / ".", ignored));
  return !way.empty() && *way.begin() != "..";
}

/// Of the long string at the start of `text`, such as [[a]] or [=[a]=]; 0 if there is none.
std::size_t long_string_size(std::string_view text) {
  const std::size_t second = text.starts_with('[') ? text.find_first_not_of('=', 1) : text.npos;
  if (second == text.npos || text[second] != '[') return 0;
  const std::string closing = ']' + std::string(second - 1, '=') + ']';
  return std::min(text.find(closing, second), text.size() - closing.size()) + closing.size();
}

/// Takes a word, a string or a mark, and the comments before it. Empty at the end.
std::string_view take_token(std::string_view& text) {
  const auto skip_to = [&](std::size_t at) { text.remove_prefix(std::min(at, text.size())); };
  const auto skip_spaces = [&] { skip_to(text.find_first_not_of(" \t\n\r\f\v")); };
  for (skip_spaces(); text.starts_with("--"); skip_spaces()) {
    const std::size_t block = long_string_size(text.substr(2));
    skip_to(block > 0 ? 2 + block : text.find('\n'));
  }
  if (text.empty()) return text;
  const auto is_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  std::size_t size = std::max<std::size_t>(long_string_size(text), 1);
  if (is_word(text[0])) {
    size = std::ranges::find_if_not(text, is_word) - text.begin();
  } else if (text[0] == '"' || text[0] == '\'') {
    while (size < text.size() && text[size] != text[0]) size += text[size] == '\\' ? 2 : 1;
    ++size;
  }
  const std::string_view token = text.substr(0, size);
  text.remove_prefix(token.size());
  return token;
}

/// The argument at the start of `text`, if it is no more than a string in quotes.
std::optional<std::string_view> literal_argument(std::string_view text) {
  std::string_view token = take_token(text);
  if (token == "(") {
    token = take_token(text);
    if (take_token(text) != ")") return std::nullopt;
  }
  const bool is_quoted = token.size() >= 2 && (token[0] == '"' || token[0] == '\'');
  if (!is_quoted || token.find('\\') != token.npos) return std::nullopt;
  return token.substr(1, token.size() - 2);
}

/// The nearest first, so that a script in a huge folder still has its neighbours.
void add_lua_files(const fs::path& top, std::set<fs::path>& files) {
  std::size_t entries = 0;
  for (std::deque<fs::path> folders{top}; !folders.empty(); folders.pop_front()) {
    std::error_code error;
    for (fs::directory_iterator entry(folders.front() / ".", error), end; !error && entry != end;
         entry.increment(error)) {
      if (++entries > max_entries_searched || files.size() >= max_required_files) return;
      const fs::path path = folders.front() / entry->path().filename();
      // `require` cannot spell a name with a dot.
      if (path.stem().string().find('.') != std::string::npos) continue;
      if (std::error_code ignored;
          !path.has_extension() && entry->is_directory(ignored) && !entry->is_symlink(ignored)) {
        folders.push_back(path);
      } else if (path.extension() == ".lua" && is_inside(path, top)) {
        files.insert(path);
      }
    }
  }
}

}  // namespace

Result<fs::path> find_required_file(std::string_view name, const fs::path& requirer,
                                    const fs::path& script) {
  const fs::path relative = TRY(relative_path_for(name));
  for (const fs::path& folder : {requirer.parent_path(), script.parent_path()}) {
    fs::path file = folder / relative;
    if (std::error_code ignored; !fs::exists(file, ignored)) continue;
    if (is_inside(file, script.parent_path())) return file;
    return fail(
        "{} is a link out of the script's folder, and a script can require only files in it",
        file.string());
  }
  return requirer.parent_path() / relative;
}

std::set<fs::path> list_required_files(Source script) {
  const fs::path top = script.path;
  std::set<fs::path> files;
  bool computes_a_name = false;
  for (std::deque<Source> unread{std::move(script)}; !unread.empty(); unread.pop_front()) {
    std::string_view text = unread.front().text;
    while (!text.empty() && files.size() < max_required_files) {
      if (take_token(text) != "require") continue;
      const std::optional<std::string_view> name = literal_argument(text);
      computes_a_name |= !name;
      if (!name || std::ranges::count(library(), *name, &LibraryFile::name) > 0) continue;
      const Result<fs::path> file = find_required_file(*name, unread.front().path, top);
      if (!file || !files.insert(*file).second) continue;
      if (auto source = read_source(*file)) unread.push_back(std::move(*source));
    }
  }
  if (computes_a_name) add_lua_files(top.parent_path(), files);
  files.erase(top);
  return files;
}

}  // namespace wattlab::ptx::dsl
