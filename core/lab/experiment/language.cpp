#include "core/lab/experiment/language.h"

#include <algorithm>
#include <array>

#include "core/base/text.h"

namespace wattlab::lab {
namespace {

struct FileType {
  std::string_view extension;
  Language language;
  bool packaged = false;
};

constexpr std::array<FileType, 9> file_types{{
    {".ptx", Language::ptx},
    {".lua", Language::lua},
    {".cu", Language::cuda_cpp},
    {".mlir", Language::mlir},
    {".mlirbc", Language::mlir},
    {".mil", Language::mil},
    {".mlmodelc", Language::mil, true},
    {".mlpackage", Language::mil, true},
    {".mlmodel", Language::mil, true},
}};

/// A shell completes a folder's name with a slash.
std::string extension_of(const fs::path& path) {
  return to_lower((path.has_filename() ? path : path.parent_path()).extension().string());
}

const FileType* find_type(const fs::path& path) {
  const auto* type = std::ranges::find(file_types, extension_of(path), &FileType::extension);
  return type == file_types.end() ? nullptr : type;
}

}  // namespace

std::string_view to_string(Language language) {
  constexpr std::array<std::string_view, 5> names{"PTX", "Lua", "CUDA C++", "MIL", "MLIR"};
  return names[static_cast<std::size_t>(language)];
}

Result<Language> language_of(const fs::path& source) {
  if (const FileType* type = find_type(source)) return type->language;
  std::vector<std::string_view> known;
  std::ranges::transform(file_types, std::back_inserter(known), &FileType::extension);
  return fail(Location{source}, "this is neither an experiment (.toml) nor a source ({})",
              fmt::join(known, ", "));
}

bool is_packaged_model(const fs::path& source) {
  const FileType* type = find_type(source);
  return type != nullptr && type->packaged;
}

bool is_experiment_file(const fs::path& path) { return extension_of(path) == ".toml"; }

bool launches_a_grid(Language language) {
  return language != Language::mil && language != Language::mlir;
}

}  // namespace wattlab::lab
