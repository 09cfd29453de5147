#include "ui/workbench/experiment_text.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/experiment/experiment.h"

namespace wattlab::ui {
namespace {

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

  std::string text() const { return above + opening + value + closing + "\n"; }
};

struct Table {
  Statement heading;
  std::vector<Statement> fields;

  const Statement* find(std::string_view key) const {
    const auto found = std::ranges::find(fields, key, &Statement::key);
    return found == fields.end() ? nullptr : &*found;
  }
  std::string value(std::string_view key) const { return find(key) ? find(key)->value : ""; }
};

/// The first table is the root, and the last holds the comments that end the file.
using Tables = std::vector<Table>;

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

Tables scan(std::string_view text) {
  Tables tables(1);
  for (;;) {
    Statement statement = take_statement(text);
    if (!statement.key.empty() && !statement.key.starts_with('[')) {
      tables.back().fields.push_back(std::move(statement));
      continue;
    }
    tables.push_back({std::move(statement)});
    if (tables.back().heading.key.empty()) return tables;
  }
}

std::string comments_of(const Table& table) {
  std::string comments = table.heading.comments;
  for (const Statement& field : table.fields) comments += field.comments;
  return comments;
}

std::vector<const Table*> tables_headed(const Tables& tables, std::string_view heading) {
  std::vector<const Table*> found;
  for (const Table& table : tables) {
    if (table.heading.key == heading) found.push_back(&table);
  }
  return found;
}

/// `written` is the user's text. `before` and `after` are the plain forms of what it meant and of
/// what it is to mean.
std::string merge_fields(const Table& written, const Table& before, const Table& after) {
  std::string out;
  for (Statement field : written.fields) {
    const Statement* wanted = after.find(field.key);
    if (before.value(field.key) == after.value(field.key)) {
      out += field.text();
    } else if (wanted == nullptr) {
      out += field.comments;
    } else {
      field.above += field.comments_in_value;
      field.value = wanted->value;
      out += field.text();
    }
  }
  for (const Statement& field : after.fields) {
    if (written.find(field.key) != nullptr || before.value(field.key) == field.value) continue;
    out += field.opening + field.value + "\n";
  }
  return out;
}

/// The table that `wanted` takes the place of: the one of its name, or else the one at its index.
std::size_t predecessor(const std::vector<const Table*>& before,
                        const std::vector<const Table*>& after, std::size_t index) {
  const auto place_of_name = [](const std::vector<const Table*>& tables, const Table& named) {
    const std::string name = named.value("name");
    if (name.size() <= 2 || !named.heading.key.starts_with("[[")) return tables.size();
    const auto same = [&](const Table* table) { return table->value("name") == name; };
    return static_cast<std::size_t>(std::ranges::find_if(tables, same) - tables.begin());
  };
  const std::size_t by_name = place_of_name(before, *after[index]);
  if (by_name < before.size() || index >= before.size()) return by_name;
  return place_of_name(after, *before[index]) == after.size() ? index : before.size();
}

std::string merge_tables(const std::vector<const Table*>& written,
                         const std::vector<const Table*>& before,
                         const std::vector<const Table*>& after) {
  const Table none;
  std::string out;
  std::vector<bool> used(written.size());
  for (std::size_t i = 0; i < after.size(); ++i) {
    const std::size_t old = predecessor(before, after, i);
    const bool known = old < before.size();
    const bool kept = known && old < written.size();
    if (kept) used[old] = true;
    const std::string fields =
        merge_fields(kept ? *written[old] : none, known ? *before[old] : none, *after[i]);
    if (kept || !fields.empty()) out += (kept ? written[old] : after[i])->heading.text() + fields;
  }
  for (std::size_t i = 0; i < written.size(); ++i) {
    if (!used[i]) out += comments_of(*written[i]);
  }
  return out;
}

std::string merge(const Tables& written, const Tables& before, const Tables& after) {
  std::vector<std::string> headings;
  for (const Tables* tables : {&written, &after}) {
    for (const Table& table : *tables) {
      const std::string& key = table.heading.key;
      if (!key.empty() && std::ranges::count(headings, key) == 0) headings.push_back(key);
    }
  }
  std::string out = merge_fields(written.front(), before.front(), after.front());
  for (const std::string& heading : headings) {
    out += merge_tables(tables_headed(written, heading), tables_headed(before, heading),
                        tables_headed(after, heading));
  }
  return out + written.back().heading.above;
}

/// The window lists each result of the signature, which says nothing until something is expected.
void drop_idle_results(lab::Experiment& experiment) {
  while (!experiment.results.empty() && !experiment.results.back().expect &&
         experiment.results.back().view == lab::View::table) {
    experiment.results.pop_back();
  }
}

}  // namespace

Result<std::string> rewrite_experiment(const Source& old, const lab::Experiment& experiment,
                                       const fs::path& path) {
  std::string plain = lab::format_experiment(experiment, path.parent_path());
  const lab::Experiment wanted = TRY(lab::parse_experiment({path, plain}));
  if (old.text.empty()) return plain;
  const Tables written = scan(old.text);
  if (const auto meant = lab::parse_experiment(old)) {
    const std::string before = lab::format_experiment(*meant, fs::path(old.path).parent_path());
    std::string merged = merge(written, scan(before), scan(plain));
    const auto result = lab::parse_experiment({path, merged});
    if (result && same_experiment(*result, wanted)) return merged;
  }
  std::string comments;
  for (const Table& table : written) comments += comments_of(table);
  return comments + plain.substr(scan(plain).front().fields.front().above.size());
}

bool same_experiment(lab::Experiment a, lab::Experiment b) {
  for (lab::Experiment* experiment : {&a, &b}) {
    experiment->description.clear();
    drop_idle_results(*experiment);
  }
  return lab::format_experiment(a, {}) == lab::format_experiment(b, {});
}

}  // namespace wattlab::ui
