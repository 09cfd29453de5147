#pragma once

#include "core/base/files.h"

namespace wattlab::lab {

enum class Language { ptx, lua, cuda_cpp, mil, mlir };

/// "PTX", "CUDA C++".
std::string_view to_string(Language language);
/// By the extension, in any letter case.
Result<Language> language_of(const fs::path& source);
/// True for Core ML's folders and binary files, which are not read as text.
bool is_packaged_model(const fs::path& source);
bool is_experiment_file(const fs::path& path);
/// PTX, and the languages that compile to it.
bool launches_a_grid(Language language);

}  // namespace wattlab::lab
