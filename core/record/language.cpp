#include "core/record/language.h"

#include <algorithm>

#include "core/base/text.h"

namespace wattlab::lab {
namespace {

/// A shell completes a folder's name with a slash.
std::string extension_of(const fs::path& path) {
  return to_lower((path.has_filename() ? path : path.parent_path()).extension().string());
}

bool is_among(std::span<const std::string_view> extensions, const fs::path& path) {
  const std::string extension = extension_of(path);
  return !extension.empty() && std::ranges::count(extensions, extension) > 0;
}

}  // namespace

std::vector<Language> all_languages() {
  std::vector<Language> all(languages.size());
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = static_cast<Language>(i);
  return all;
}

Result<Language> language_of(const fs::path& source) {
  std::vector<std::string_view> known;
  for (const Language language : all_languages()) {
    const LanguageInfo& info = info_of(language);
    std::ranges::copy(info.extensions, std::back_inserter(known));
    std::ranges::copy(info.package_extensions, std::back_inserter(known));
    if (is_among(known, source)) return language;
  }
  std::erase(known, "");
  return fail(Location{source}, "this is neither an experiment (.toml) nor a source ({})",
              fmt::join(known, ", "));
}

bool is_packaged_model(const fs::path& source) {
  return std::ranges::any_of(languages, [&](const LanguageInfo& info) {
    return is_among(info.package_extensions, source);
  });
}

bool is_experiment_file(const fs::path& path) { return extension_of(path) == ".toml"; }

}  // namespace wattlab::lab
