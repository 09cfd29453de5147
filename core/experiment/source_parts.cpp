#include "core/experiment/source_parts.h"

#include <algorithm>
#include <map>

#include <fnmatch.h>
#include "core/base/text.h"
#include "core/experiment/resolve.h"
#include "core/experiment/sources_beside.h"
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
  /// Empty if a macro gives it.
  std::string name;
  /// It is in `#include "…"`.
  bool is_quoted = false;
};

/// The header that a line includes or tests for, or that a macro for a later `#include` may stand
/// for.
std::optional<Inclusion> inclusion_in(std::string_view line) {
  line = trim(line);
  if (!line.starts_with('#')) return std::nullopt;
  line = trim(line.substr(1));
  const bool includes = line.starts_with("include");
  const std::size_t open = line.find_first_of("\"<");
  if (open == line.npos) return includes ? std::optional(Inclusion()) : std::nullopt;
  if (!includes && !line.starts_with("define") && line.find("__has_include") == line.npos)
    return std::nullopt;
  const std::string_view rest = line.substr(open + 1);
  const std::string_view name = rest.substr(0, rest.find_first_of("\">"));
  if (name.empty()) return std::nullopt;
  return Inclusion{std::string(name), includes && line[open] == '"'};
}

class HeaderSearch {
 public:
  HeaderSearch(const Source& top, std::span<const fs::path> folders, const NameExpander& expand)
      : folders_(folders.begin(), folders.end()), expand_(expand) {
    folders_.push_back(fs::path(top.path).parent_path());
    read(top);
    // Reading one may find more.
    std::size_t next = 0;
    while (next < headers.found.size()) read(Source(headers.found[next++]));
  }

  Headers headers;

 private:
  void read(const Source& source) {
    const fs::path own_folder = fs::path(source.path).parent_path();
    for (const std::string_view line : split(source.text, '\n')) {
      const std::optional<Inclusion> inclusion = inclusion_in(line);
      if (!inclusion) continue;
      if (inclusion->name.empty() || headers.found.size() >= max_job_files) {
        headers.is_complete = false;
        continue;
      }
      for (const std::string& name : expand_ ? expand_(inclusion->name) : std::set{inclusion->name})
        look_for(name, inclusion->is_quoted, own_folder);
    }
  }

  void look_for(const std::string& name, bool is_quoted, const fs::path& own_folder) {
    bool is_found = add(own_folder / name);
    for (const fs::path& folder : folders_) is_found |= add(folder / name);
    if (is_found) return;
    headers.foreign.insert(name);
    if (!is_quoted) return;
    headers.missing.insert((own_folder / name).lexically_normal());
    for (const fs::path& folder : folders_)
      headers.missing.insert((folder / name).lexically_normal());
  }

  bool add(const fs::path& header) {
    std::error_code ignored;
    if (!fs::is_regular_file(header, ignored)) return false;
    const fs::path name = header.lexically_normal();
    // A link to its own folder would give one file names without end.
    constexpr int most_names = 4;
    if (seen_.insert(name).second && ++names_[fs::canonical(header, ignored)] <= most_names) {
      headers.found.push_back({name, read_header(header)});
    }
    return true;
  }

  /// Compilers take a comment in any encoding.
  static std::string read_header(const fs::path& path) {
    Result<Source> source = read_source(path);
    return source ? std::move(source->text) : read_file(path, max_source_bytes).value_or("");
  }

  std::vector<fs::path> folders_;
  const NameExpander& expand_;
  Paths seen_;
  std::map<fs::path, int> names_;
};

void add_headers(const Job& job, const NameExpander& expand, Paths& parts) {
  std::vector<fs::path> folders;
  for (const std::string& folder : job.experiment.cuda.include)
    std::ranges::copy(expand(folder), std::back_inserter(folders));
  Headers headers = find_headers(load_source(job).value_or(Source()), folders, expand);
  for (const Source& header : headers.found) parts.insert(header.path);
  parts.merge(headers.missing);
}

/// The strings of a script, but for those on a line that saves something.
std::set<std::string> strings_in(std::string_view script) {
  std::set<std::string> strings;
  for (std::string_view line : split(script, '\n')) {
    if (line.find("save") < line.find('(') || line.find("tofile(") != line.npos) continue;
    for (std::size_t open = 0; (open = line.find_first_of("\"'")) != line.npos;) {
      const std::size_t close = line.find(line[open], open + 1);
      if (close == line.npos) break;
      strings.emplace(line.substr(open + 1, close - open - 1));
      line.remove_prefix(close + 1);
    }
  }
  return strings;
}

/// `y{n}.npy`, `y%d.npy` and the `.npy` that ends a sum of strings each stand for many names.
std::string as_glob(std::string name) {
  const std::size_t first = name.find_first_of("{%");
  if (first == name.npos)
    return name.starts_with('.') && name.find('/') == name.npos ? '*' + name : name;
  const std::size_t last = name[first] == '{' ? name.rfind('}') : first + 1;
  return name.replace(first, last - first + 1, "*");
}

void add_named_arrays(std::string_view script, const fs::path& folder, Paths& files) {
  constexpr std::array endings{".npy", ".npz", ".bin", ".raw", ".csv", ".pt", ".safetensors"};
  const std::set<std::string> strings = strings_in(script);
  std::error_code error;
  Paths folders{folder};
  for (const std::string& text : strings) {
    if (!text.empty() && fs::is_directory(folder / text, error)) folders.insert(folder / text);
  }
  for (const std::string& text : strings) {
    if (std::ranges::none_of(endings, [&](const char* ending) { return text.ends_with(ending); }))
      continue;
    for (const fs::path& start : folders) {
      const fs::path pattern = start / as_glob(text);
      for (fs::directory_iterator entry(pattern.parent_path() / ".", error), end;
           !error && entry != end && files.size() < max_job_files; entry.increment(error)) {
        const fs::path name = entry->path().filename();
        if (::fnmatch(pattern.filename().c_str(), name.c_str(), 0) == 0)
          files.insert(pattern.parent_path() / name);
      }
    }
  }
}

}  // namespace

Headers find_headers(const Source& source, std::span<const fs::path> folders,
                     const NameExpander& expand) {
  return std::move(HeaderSearch(source, folders, expand).headers);
}

Paths find_parts(const Job& job, const NameExpander& expand) {
  const fs::path source = job.experiment.source;
  Paths parts;
  switch (info_of(job.experiment.language).parts) {
    case Parts::none:
      if (job.experiment.language == Language::ptx)
        return find_sources_beside(load_source(job).value_or(Source()));
      break;
    case Parts::includes:
      add_headers(job, expand, parts);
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

Paths find_python_files(const fs::path& script) {
  Paths modules{script};
  for (std::vector<fs::path> unread{script}; !unread.empty() && modules.size() < max_job_files;) {
    const Source source = read_source(unread.back()).value_or(Source());
    unread.pop_back();
    add_named_arrays(source.text, script.parent_path(), modules);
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
