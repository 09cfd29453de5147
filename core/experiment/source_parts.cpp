#include "core/experiment/source_parts.h"

#include <algorithm>
#include "core/base/text.h"
#include "core/experiment/resolve.h"
#include "core/ptx/dsl/lua/required_files.h"

namespace wattlab::lab {
namespace {

using Paths = std::set<fs::path>;

void add_folder(const fs::path& folder, Paths& parts) {
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error), end;
       !error && entry != end && parts.size() < max_job_files; entry.increment(error)) {
    if (std::error_code ignored; entry->is_regular_file(ignored)) parts.insert(entry->path());
  }
}

void add_weights(std::string_view text, const fs::path& folder, const NameExpander& expand,
                 Paths& parts) {
  constexpr std::string_view mark = "\"@model_path/";
  std::string_view last;
  for (std::size_t at = 0;
       (at = text.find(mark, at)) != text.npos && parts.size() < max_job_files;) {
    at += mark.size();
    const std::string_view name = text.substr(at, text.find('"', at) - at);
    if (name == std::exchange(last, name)) continue;
    for (const std::string& each : expand(std::string(name))) parts.insert(folder / each);
  }
}

struct Inclusion {
  std::string name;
  /// It is in `#include "…"`, and so probably the user's.
  bool is_quoted = false;
};

/// The header that a line includes, or that a macro for a later `#include` may stand for.
std::optional<Inclusion> inclusion_in(std::string_view line) {
  line = trim(line);
  if (!line.starts_with('#')) return std::nullopt;
  line = trim(line.substr(1));
  const bool includes = line.starts_with("include");
  const std::size_t open = line.find_first_of("\"<");
  if ((!includes && !line.starts_with("define")) || open == line.npos) return std::nullopt;
  const std::string_view rest = line.substr(open + 1);
  return Inclusion{std::string(rest.substr(0, rest.find_first_of("\">"))),
                   includes && line[open] == '"'};
}

/// Conditions are not evaluated, so this may list a header that the compiler passes over.
void add_headers(Source top, const NameExpander& expand, Paths& parts) {
  const fs::path top_folder = fs::path(top.path).parent_path();
  std::vector<Source> unread;
  unread.push_back(std::move(top));
  Paths seen;
  const auto try_header = [&](const fs::path& header) {
    std::error_code ignored;
    if (!fs::is_regular_file(header, ignored)) return false;
    parts.insert(header.lexically_normal());
    if (seen.insert(fs::canonical(header, ignored)).second) {
      if (auto read = read_source(header)) unread.push_back(std::move(*read));
    }
    return true;
  };
  while (!unread.empty() && parts.size() < max_job_files) {
    const Source source = std::move(unread.back());
    unread.pop_back();
    const fs::path own_folder = fs::path(source.path).parent_path();
    for (const std::string_view line : split(source.text, '\n')) {
      const std::optional<Inclusion> inclusion = inclusion_in(line);
      if (!inclusion || inclusion->name.empty()) continue;
      for (const std::string& name : expand(inclusion->name)) {
        const bool is_beside = try_header(own_folder / name);
        if (!try_header(top_folder / name) && !is_beside && inclusion->is_quoted) {
          parts.insert((own_folder / name).lexically_normal());
        }
      }
    }
  }
}

}  // namespace

Paths find_parts(const Job& job, const NameExpander& expand) {
  const fs::path source = job.experiment.source;
  Paths parts;
  switch (info_of(job.experiment.language).parts) {
    case Parts::none:
      break;
    case Parts::includes:
      add_headers(load_source(job).value_or(Source()), expand, parts);
      break;
    case Parts::required:
      return ptx::dsl::list_required_files(load_source(job).value_or(Source()));
    case Parts::weights: {
      std::error_code ignored;
      const bool is_folder = fs::is_directory(source, ignored);
      add_folder(is_folder ? source : source.parent_path() / "weights", parts);
      const Result<Source> text =
          is_folder && !job.text ? read_source(source / "model.mil") : load_source(job);
      if (text) add_weights(text->text, is_folder ? source : source.parent_path(), expand, parts);
    }
  }
  return parts;
}

Paths find_python_modules(const fs::path& script) {
  Paths modules{script};
  for (std::vector<fs::path> unread{script}; !unread.empty() && modules.size() < max_job_files;) {
    const Source source = read_source(unread.back()).value_or(Source());
    unread.pop_back();
    for (const std::string_view line : split(source.text, '\n')) {
      if (!trim(line).starts_with("import ") && !trim(line).starts_with("from ")) continue;
      std::string words(line);
      std::ranges::replace(words, ',', ' ');
      std::ranges::replace(words, '.', '/');
      for (const std::string_view word : split(trim(words), ' ')) {
        const fs::path module = script.parent_path() / fmt::format("{}.py", word);
        std::error_code ignored;
        if (word.starts_with('/') || !fs::is_regular_file(module, ignored)) continue;
        if (modules.insert(module).second) unread.push_back(module);
      }
    }
  }
  return modules;
}

}  // namespace wattlab::lab
