#pragma once

#include <string>
#include <vector>

/// A TOML text taken apart in such a way that it can be put together again, comments and all.
namespace wattlab::ui::toml_layout {

/// A `key = value` or a heading, with the comments and blank lines above it.
struct Statement {
  std::string above;
  /// The key without quotes, or the heading without spaces. Empty at the end of the file.
  std::string key;
  /// Up to the value's first character.
  std::string opening;
  std::string value;
  /// The rest of the last line.
  std::string closing;
  /// Each comment from `above` to `closing`, a line to each.
  std::string comments;
  std::string comments_in_value;

  std::string text() const {
    return key.empty() ? above : above + opening + value + closing + "\n";
  }
};

struct Table {
  Statement heading;
  /// The last part of the heading.
  std::string name;
  std::vector<Statement> fields;
  /// Those whose headings go on from this one's.
  std::vector<Table> children;

  bool is_in_a_list() const { return heading.key.starts_with("[["); }
  /// A dotted key is also looked for in a child.
  const Statement* find(std::string_view key) const;
  std::string value(std::string_view key) const;
  std::vector<const Table*> children_named(std::string_view wanted) const;
  /// With its children's.
  std::string comments() const;
  std::string text() const;
};

struct File {
  Table root;
  /// The comments after the last statement.
  std::string ending;
};

File scan(std::string_view text);

/// What stands between two commas of an inline list or table.
struct Item {
  /// Space and comments before it.
  std::string above;
  std::string text;
  /// A comment after it on the same line.
  std::string remark;
};

struct Items {
  std::vector<Item> all;
  bool has_last_comma = false;
  /// Space and comments before the closing bracket.
  std::string ending;
};

/// Both take a value with its brackets.
Items scan_items(std::string_view value);
Table scan_inline_table(std::string_view value);

}  // namespace wattlab::ui::toml_layout
