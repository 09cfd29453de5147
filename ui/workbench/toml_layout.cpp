#include "ui/workbench/toml_layout.h"

#include <algorithm>

#include "core/base/text.h"

namespace wattlab::ui::toml_layout {
namespace {

std::size_t end_of_line(std::string_view text, std::size_t at) {
  return std::min(text.find('\n', at), text.size());
}

std::size_t end_of_string(std::string_view text, std::size_t at) {
  const char quote = text[at];
  const std::string fence(text.substr(at).starts_with(std::string(3, quote)) ? 3 : 1, quote);
  for (at += fence.size(); at < text.size() && !text.substr(at).starts_with(fence); ++at) {
    if (quote == '"' && text[at] == '\\') ++at;
  }
  return std::min(at + fence.size(), text.size());
}

/// Takes one statement off the front of `text`.
Statement take_statement(std::string_view& text) {
  Statement found;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, end_of_line(text, 0));
    if (!trim(line).empty() && !trim(line).starts_with('#')) break;
    found.above.append(line).append("\n");
    if (!trim(line).empty()) found.comments.append(line).append("\n");
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
  std::size_t equals = 0;
  std::size_t last = 0;
  std::size_t at = 0;
  for (int depth = 0; at < text.size() && (text[at] != '\n' || depth > 0);) {
    const char c = text[at];
    if (c == '#') {
      const std::string comment(text.substr(at, end_of_line(text, at) - at));
      found.comments += comment + "\n";
      if (depth > 0) found.comments_in_value += comment + "\n";
      at += comment.size();
      continue;
    }
    if (c == '=' && equals == 0) equals = at;
    depth += static_cast<int>(c == '[' || c == '{') - static_cast<int>(c == ']' || c == '}');
    at = c == '"' || c == '\'' ? end_of_string(text, at) : at + 1;
    if (c != ' ' && c != '\t') last = at;
  }
  const std::size_t first =
      equals == 0 ? last : std::min(text.find_first_not_of(" \t", equals + 1), last);
  found.key = trim(text.substr(0, equals == 0 ? last : equals));
  std::erase_if(found.key, [](char c) { return c == '"' || c == '\'' || c == ' '; });
  found.opening = text.substr(0, first);
  found.value = text.substr(first, last - first);
  found.closing = text.substr(last, at - last);
  text.remove_prefix(std::min(at + 1, text.size()));
  return found;
}

/// Adds a table under the latest one that its heading goes on from.
Table& add_table(Table& root, Statement heading) {
  std::string path = heading.key;
  std::erase_if(path, [](char c) { return c == '[' || c == ']'; });
  Table* parent = &root;
  for (std::size_t dot = 0; (dot = path.find('.')) != std::string::npos; path.erase(0, dot + 1)) {
    const auto above =
        std::find_if(parent->children.rbegin(), parent->children.rend(),
                     [&](const Table& table) { return table.name == path.substr(0, dot); });
    if (above == parent->children.rend()) break;
    parent = &*above;
  }
  parent->children.push_back({std::move(heading), std::move(path)});
  return parent->children.back();
}

/// Takes space and comments off the front of `text`.
std::string take_space(std::string_view& text) {
  std::size_t at = 0;
  while ((at = std::min(text.find_first_not_of(" \t\n", at), text.size())) < text.size() &&
         text[at] == '#') {
    at = end_of_line(text, at);
  }
  std::string space(text.substr(0, at));
  text.remove_prefix(at);
  return space;
}

/// Takes all up to a comma, a comment or a line's end that is outside brackets and quotes.
std::string take_item(std::string_view& text) {
  std::size_t last = 0;
  int depth = 0;
  for (std::size_t at = 0; at < text.size();) {
    const char c = text[at];
    if (depth <= 0 && (c == ',' || c == '#' || c == '\n')) break;
    depth += static_cast<int>(c == '[' || c == '{') - static_cast<int>(c == ']' || c == '}');
    if (c == '#') {
      at = end_of_line(text, at);
    } else {
      at = c == '"' || c == '\'' ? end_of_string(text, at) : at + 1;
    }
    if (c != ' ' && c != '\t') last = at;
  }
  std::string item(text.substr(0, last));
  text.remove_prefix(last);
  return item;
}

}  // namespace

const Statement* Table::find(std::string_view key) const {
  const auto found = std::ranges::find(fields, key, &Statement::key);
  if (found != fields.end()) return &*found;
  const std::size_t dot = key.find('.');
  const auto child = std::ranges::find(children, key.substr(0, dot), &Table::name);
  return dot == key.npos || child == children.end() ? nullptr : child->find(key.substr(dot + 1));
}

std::string Table::value(std::string_view key) const {
  const Statement* field = find(key);
  return field != nullptr ? field->value : "";
}

std::vector<const Table*> Table::children_named(std::string_view wanted) const {
  std::vector<const Table*> found;
  for (const Table& child : children) {
    if (child.name == wanted) found.push_back(&child);
  }
  return found;
}

std::string Table::comments() const {
  std::string all = heading.comments;
  for (const Statement& field : fields) all += field.comments;
  for (const Table& child : children) all += child.comments();
  return all;
}

std::string Table::text() const {
  std::string all = heading.text();
  for (const Statement& field : fields) all += field.text();
  for (const Table& child : children) all += child.text();
  return all;
}

File scan(std::string_view text) {
  File file;
  for (Table* table = &file.root;;) {
    Statement statement = take_statement(text);
    if (statement.key.empty()) {
      file.ending = std::move(statement.above);
      return file;
    }
    if (statement.key.starts_with('[')) {
      table = &add_table(file.root, std::move(statement));
    } else {
      table->fields.push_back(std::move(statement));
    }
  }
}

Items scan_items(std::string_view value) {
  Items items;
  if (value.size() < 2) return items;
  std::string_view text = value.substr(1, value.size() - 2);
  std::string space = take_space(text);
  while (!text.empty()) {
    Item item{std::move(space), take_item(text)};
    space = take_space(text);
    items.has_last_comma = text.starts_with(',');
    if (items.has_last_comma) {
      text.remove_prefix(1);
      space += take_space(text);
    }
    if (const std::size_t end = end_of_line(space, 0); space.find('#') < end) {
      item.remark = space.substr(0, end);
      space.erase(0, end);
    }
    items.all.push_back(std::move(item));
  }
  items.ending = std::move(space);
  return items;
}

Table scan_inline_table(std::string_view value) {
  Table table;
  for (const Item& item : scan_items(value).all) {
    std::string_view text = item.text;
    table.fields.push_back(take_statement(text));
  }
  return table;
}

}  // namespace wattlab::ui::toml_layout
