#include "core/lab/param_use.h"

#include <algorithm>
#include <cctype>

#include "core/base/source.h"
#include "core/base/text.h"
#include "core/ptx/dsl/lua/library.h"
#include "core/record/fields.h"

namespace wattlab::lab {
namespace {

bool is_in_a_name(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

/// Whether `word` stands alone somewhere, with none of `unless_next` after it.
bool has_word(std::string_view text, std::string_view word, std::string_view unless_next = {}) {
  for (std::size_t at = text.find(word); at != text.npos; at = text.find(word, at + 1)) {
    const std::string_view after = text.substr(at + word.size());
    if (at > 0 && is_in_a_name(text[at - 1])) continue;
    if (!after.empty() && is_in_a_name(after.front())) continue;
    if (trim(after).substr(0, 1).find_first_of(unless_next) == text.npos) return true;
  }
  return false;
}

bool has_placeholder_with(std::string_view text, std::string_view name) {
  for (std::size_t open = 0; (open = text.find("${")) != text.npos;) {
    const std::string_view inside = text.substr(open, text.find('}', open) - open);
    if (has_word(inside, name)) return true;
    text.remove_prefix(open + inside.size());
  }
  return false;
}

/// Goes through an experiment as it is sent to a runner, so that no field is missed. An expression
/// reads the names in it, and any other text those in its `${}`.
bool is_read_in(const Fields::Json& value, std::string_view name) {
  if (value.is_string()) return has_placeholder_with(value.get_ref<const std::string&>(), name);
  if (!value.is_structured()) return false;
  const bool is_expression = value.contains("text") && !value.contains("kind");
  if (is_expression) return has_word(value["text"].get_ref<const std::string&>(), name);
  return std::ranges::any_of(value, [&](const auto& part) { return is_read_in(part, name); });
}

/// `params[key]`, `pairs(params)` and `local p = params` can reach any parameter.
bool takes_all_params_in_lua(std::string_view script) { return has_word(script, "params", ".="); }

/// As `def reference(A, **others)` does.
bool takes_all_params_in_python(std::string_view script) {
  for (std::size_t at = script.find("**"); at != script.npos; at = script.find("**", at + 2)) {
    const std::string_view before = trim(script.substr(0, at));
    if (before.ends_with('(') || before.ends_with(',')) return true;
  }
  return false;
}

bool is_read_by_a_library_fragment(std::string_view script, std::string_view name) {
  const std::string field = fmt::format("params.{}", name);
  return has_word(script, "require") &&
         std::ranges::any_of(ptx::dsl::library(),
                             [&](const auto& file) { return has_word(file.text, field); });
}

bool is_read_by_script(std::string_view script, const fs::path& path, std::string_view name) {
  if (has_word(script, name)) return true;
  if (path.extension() == ".py") return takes_all_params_in_python(script);
  return language_of(path) == Language::lua &&
         (takes_all_params_in_lua(script) || is_read_by_a_library_fragment(script, name));
}

bool is_read_by_file(const Job& job, const JobFile& file, std::string_view name) {
  const bool is_code = file.role == FileRole::reference ||
                       (file.role == FileRole::part && info_of(job.experiment.language).is_script);
  if (!is_code && file.role != FileRole::script) return false;
  const Result<Source> source = read_source(file.path);
  // A file that is missing is the greater fault, which a run reports.
  if (!source) return file.hash.empty();
  return is_code ? is_read_by_script(source->text, file.path, name)
                 : has_placeholder_with(source->text, name);
}

bool is_read_by_source(const Job& job, std::string_view name) {
  const Experiment& experiment = job.experiment;
  if (std::error_code ignored; !job.text) return !fs::exists(experiment.source, ignored);
  if (info_of(experiment.language).is_script) {
    return is_read_by_script(*job.text, experiment.source, name);
  }
  return has_placeholder_with(*job.text, name);
}

}  // namespace

bool uses_param(const Job& job, std::string_view name) {
  Job bare{.experiment = job.experiment};
  // The stated work changes only the rates that are shown.
  bare.experiment.operations = bare.experiment.bytes_moved = std::nullopt;
  bare.experiment.params.clear();
  constexpr std::array triton_options{"num_warps", "num_stages", "num_ctas", "maxnreg"};
  if (job.experiment.language == Language::triton && std::ranges::count(triton_options, name) > 0) {
    return true;
  }
  return std::ranges::count(job.experiment.cuda.defines, name) > 0 ||
         is_read_in(Fields::write(bare, Medium::frame), name) || is_read_by_source(job, name) ||
         std::ranges::any_of(job.files,
                             [&](const JobFile& file) { return is_read_by_file(job, file, name); });
}

}  // namespace wattlab::lab
