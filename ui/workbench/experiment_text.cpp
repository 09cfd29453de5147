#include "ui/workbench/experiment_text.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/experiment/experiment.h"
#include "ui/workbench/toml_layout.h"

namespace wattlab::ui {
namespace {

using namespace toml_layout;
using Tables = std::vector<const Table*>;

/// Reads what `format_experiment` wrote. A variant's `params.NAME` keys become a table that has no
/// heading, so that they pair up with any way of writing them.
Table scan_plain(std::string_view text) {
  constexpr std::string_view prefix = "params.";
  Table root = scan(text).root;
  for (Table& variant : root.children) {
    if (variant.name != "variant") continue;
    Table params{.name = "params"};
    for (Statement& field : std::exchange(variant.fields, {})) {
      const bool is_param = field.key.starts_with(prefix);
      if (is_param) field.key.erase(0, prefix.size());
      if (is_param) field.opening.erase(0, prefix.size());
      (is_param ? params : variant).fields.push_back(std::move(field));
    }
    if (!params.fields.empty()) variant.children.push_back(std::move(params));
  }
  return root;
}

const Table& table_at(const Tables& tables, std::size_t index) {
  static const Table none;
  return index < tables.size() ? *tables[index] : none;
}

std::string text_of(const Tables& tables) {
  std::string text;
  for (const Table* table : tables) text += table->text();
  return text;
}

std::vector<std::string> names_of_children(std::initializer_list<const Table*> parents) {
  std::vector<std::string> names;
  for (const Table* parent : parents) {
    for (const Table& child : parent->children) {
      if (std::ranges::count(names, child.name) == 0) names.push_back(child.name);
    }
  }
  return names;
}

/// The table that `wanted` takes the place of: the one of its name, or else the one at its index.
std::size_t predecessor(const Tables& before, const Tables& after, std::size_t index) {
  const auto place_of_name = [](const Tables& tables, const Table& named) {
    const std::string name = named.value("name");
    if (name.size() <= 2 || !named.is_in_a_list()) return tables.size();
    const auto same = [&](const Table* table) { return table->value("name") == name; };
    return static_cast<std::size_t>(std::ranges::find_if(tables, same) - tables.begin());
  };
  const std::size_t by_name = place_of_name(before, *after[index]);
  if (by_name < before.size() || index >= before.size()) return by_name;
  return place_of_name(after, *before[index]) == after.size() ? index : before.size();
}

/// Whether the children of that name are, or are to be, dotted keys of `written`.
bool is_dotted(const Table& written, const Table& after, const std::string& name) {
  const auto has_prefix = [&](const Statement& field) { return field.key.starts_with(name + '.'); };
  return std::ranges::any_of(written.fields, has_prefix) ||
         (written.find(name) == nullptr && written.children_named(name).empty() &&
          table_at(after.children_named(name), 0).heading.key.empty());
}

std::string merge_inline(const std::string& written, const Tables& before, const Tables& after);

/// `written` is the user's text. `before` and `after` are the plain forms of what it meant and of
/// what it is to mean. A field that goes leaves its comments, as a statement without a key.
std::vector<Statement> merge_fields(const Table& written, const Table& before, const Table& after) {
  std::vector<Statement> merged;
  for (Statement field : written.fields) {
    const Tables old_tables = before.children_named(field.key);
    const Tables new_tables = after.children_named(field.key);
    if (before.value(field.key) == after.value(field.key) &&
        text_of(old_tables) == text_of(new_tables)) {
      merged.push_back(std::move(field));
      continue;
    }
    if (!new_tables.empty()) {
      field.value = merge_inline(field.value, old_tables, new_tables);
    } else if (const Statement* wanted = after.find(field.key)) {
      field.above += field.comments_in_value;
      field.value = wanted->value;
    } else {
      field = {.above = field.comments};
    }
    merged.push_back(std::move(field));
  }
  const auto add_new = [&](const Table& table, const std::string& prefix) {
    for (const Statement& field : table.fields) {
      const std::string key = prefix + field.key;
      if (written.find(key) != nullptr || before.value(key) == field.value) continue;
      merged.push_back({.key = key, .opening = prefix + field.opening, .value = field.value});
    }
  };
  add_new(after, "");
  for (const Table& child : after.children) {
    if (!child.is_in_a_list() && is_dotted(written, after, child.name))
      add_new(child, child.name + '.');
  }
  return merged;
}

std::string merge_inline_table(const std::string& text, const Table& before, const Table& after) {
  if (!text.empty() && before.text() == after.text()) return text;
  const Table written = scan_inline_table(text);
  std::vector<std::string> parts;
  for (const Statement& field : merge_fields(written, before, after)) {
    if (!field.key.empty()) parts.push_back(field.opening + field.value);
  }
  for (const std::string& name : names_of_children({&after})) {
    if (written.find(name) != nullptr || is_dotted(written, after, name)) continue;
    parts.push_back(name + " = " + merge_inline({}, {}, after.children_named(name)));
  }
  const char* space = text.size() > 1 && text[1] != ' ' ? "" : " ";
  return fmt::format("{{{0}{1}{0}}}", space, fmt::join(parts, ", "));
}

std::string merge_inline(const std::string& written, const Tables& before, const Tables& after) {
  if (!after.front()->is_in_a_list())
    return merge_inline_table(written, table_at(before, 0), *after.front());
  Items items = scan_items(written);
  const std::string last = items.all.empty() ? "" : items.all.back().above;
  const std::string indent = last.find('\n') == last.npos ? " " : last.substr(last.rfind('\n'));
  std::string out = "[";
  for (std::size_t i = 0; i < after.size(); ++i) {
    const std::size_t old = predecessor(before, after, i);
    const Item item = old < items.all.size() ? std::exchange(items.all[old], {})
                                             : Item{i > 0 || indent != " " ? indent : ""};
    out += item.above + merge_inline_table(item.text, table_at(before, old), *after[i]) +
           (i + 1 < after.size() || items.has_last_comma ? "," : "") + item.remark;
  }
  for (const Item& gone : items.all) {
    if (gone.above.find('#') != std::string::npos)
      out += gone.above.substr(0, gone.above.rfind('\n'));
    if (!gone.remark.empty()) out += indent + std::string(trim(gone.remark));
  }
  return out + items.ending + "]";
}

std::string merge_tables(const Tables& written, const Tables& before, const Tables& after);

/// All of a table but its heading.
std::string merge_body(const Table& written, const Table& before, const Table& after) {
  std::string out;
  for (const Statement& field : merge_fields(written, before, after)) out += field.text();
  for (const std::string& name : names_of_children({&written, &after})) {
    if (written.find(name) != nullptr || is_dotted(written, after, name)) continue;
    out += merge_tables(written.children_named(name), before.children_named(name),
                        after.children_named(name));
  }
  return out;
}

std::string merge_tables(const Tables& written, const Tables& before, const Tables& after) {
  std::string out;
  std::vector<bool> used(written.size());
  for (std::size_t i = 0; i < after.size(); ++i) {
    const std::size_t old = predecessor(before, after, i);
    const bool kept = old < before.size() && old < written.size();
    if (kept) used[old] = true;
    const Table& table = table_at(written, kept ? old : written.size());
    const std::string body = merge_body(table, table_at(before, old), *after[i]);
    if (kept || after[i]->is_in_a_list() || !body.empty())
      out += (kept ? table : *after[i]).heading.text() + body;
  }
  for (std::size_t i = 0; i < written.size(); ++i) {
    if (!used[i]) out += written[i]->comments();
  }
  return out;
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
  const File written = scan(old.text);
  if (const auto meant = lab::parse_experiment(old)) {
    const std::string before = lab::format_experiment(*meant, fs::path(old.path).parent_path());
    std::string merged =
        merge_body(written.root, scan_plain(before), scan_plain(plain)) + written.ending;
    const auto result = lab::parse_experiment({path, merged});
    if (result && same_experiment(*result, wanted)) return merged;
  }
  return written.root.comments() + written.ending +
         plain.substr(scan(plain).root.fields.front().above.size());
}

bool same_experiment(lab::Experiment a, lab::Experiment b) {
  for (lab::Experiment* experiment : {&a, &b}) {
    experiment->description.clear();
    drop_idle_results(*experiment);
  }
  return lab::format_experiment(a, {}) == lab::format_experiment(b, {});
}

}  // namespace wattlab::ui
