#pragma once

#include <array>

#include "core/base/files.h"

namespace wattlab::lab {

enum class Language { ptx, lua, cuda_cpp, mil, mlir, triton };

/// What a front end hands to a device. It also decides the panel.
enum class Form { ptx, mil, mlir };

/// How a source names the other files that it is made of.
enum class Parts { none, includes, weights, required };

struct LanguageInfo {
  /// In sessions, so it never changes.
  std::string_view key;
  std::string_view name;
  Form form = Form::ptx;
  std::array<std::string_view, 2> extensions;
  /// Of folders and binary files, which the front end opens itself.
  std::array<std::string_view, 4> package_extensions;
  /// The folder of its untitled document, under `resources/examples/new`.
  std::string_view starter;
  Parts parts = Parts::none;
  /// It reads the parameters itself, so `${name}` is left in its text.
  bool is_script = false;
  /// Its compiler comes with the device, so even a check is done on the device's machine.
  bool compiles_beside_device = false;
  std::string_view how_to_make_an_entry;
  /// Even a check runs it, with all of the user's rights, so that is done only when asked for.
  bool is_unconfined = false;
};

/// In the order of Language.
inline constexpr auto languages = std::to_array<LanguageInfo>({
    {.key = "ptx",
     .name = "PTX",
     .extensions = {".ptx"},
     .starter = "ptx",
     .how_to_make_an_entry = "declare a kernel as .visible .entry NAME(…) { … }"},
    {.key = "lua",
     .name = "Lua",
     .extensions = {".lua"},
     .starter = "lua",
     .parts = Parts::required,
     .is_script = true},
    {.key = "cuda_cpp",
     .name = "CUDA C++",
     .extensions = {".cu", ".cuh"},
     .starter = "cuda",
     .parts = Parts::includes,
     .compiles_beside_device = true,
     .how_to_make_an_entry = "mark a function __global__; for a template, name an instance, as in "
                             "entry = \"scale<float, 4>\""},
    {.key = "mil",
     .name = "MIL",
     .form = Form::mil,
     .extensions = {".mil"},
     .package_extensions = {".mlmodelc", ".mlpackage", ".mlmodel", ".zip"},
     .starter = "mil",
     .parts = Parts::weights},
    {.key = "mlir",
     .name = "MLIR",
     .form = Form::mlir,
     .extensions = {".mlir", ".mlirbc"},
     .starter = "mlir"},
    {.key = "triton",
     .name = "Triton",
     .extensions = {".py"},
     .starter = "triton",
     .is_script = true,
     .compiles_beside_device = true,
     .how_to_make_an_entry = "mark a function @triton.jit",
     .is_unconfined = true},
});

constexpr const LanguageInfo& info_of(Language language) {
  return languages.at(static_cast<std::size_t>(language));
}
constexpr std::string_view to_string(Language language) { return info_of(language).name; }
constexpr Form form_of(Language language) { return info_of(language).form; }
/// PTX, and the languages that compile to it.
constexpr bool launches_a_grid(Language language) { return form_of(language) == Form::ptx; }
constexpr bool has_sanitizer(Language language) { return form_of(language) != Form::mil; }
/// Even reading it takes LLVM, which only `wattlab-jit` has.
constexpr bool needs_jit(Language language) { return form_of(language) == Form::mlir; }

std::vector<Language> all_languages();
/// By the extension, in any letter case.
Result<Language> language_of(const fs::path& source);
/// True for Core ML's folders and binary files, which are not read as text.
bool is_packaged_model(const fs::path& source);
bool is_experiment_file(const fs::path& path);

}  // namespace wattlab::lab
