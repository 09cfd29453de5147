#pragma once

#include <map>
#include <string>

#include "core/base/source.h"
#include "core/language/cuda_cpp/options.h"
#include "core/language/cuda_cpp/stand_ins.h"

namespace wattlab::lab {

struct CompilerInput {
  Source source;
  /// Where headers are, as full paths. The first is the source's own.
  std::vector<fs::path> folders;
  /// With an architecture and a standard.
  CompilerOptions options;
  StandIns stand_ins;
  /// If there are any, they are read in place of all the user's headers.
  std::vector<Source> edited_headers;
  /// C++ names of kernels, which the compiler instantiates and finds the symbols of.
  std::vector<std::string> kernels;
};

/// For `CompilerInput::kernels`: a kernel whose symbol spells out the type of an expression.
std::string type_probe(std::string_view expression);

struct CompilerOutput {
  std::string compiler;
  /// Empty if it failed.
  std::string ptx;
  /// With headers named by their real paths, and the source by input_name.
  std::string log;
};

/// Compiles `source`, and ignores `edited_headers`, `kernels` and the options' `macros`. It fails
/// only where the compiler cannot be started.
using Compiler = Result<CompilerOutput> (*)(const CompilerInput& input);
Result<CompilerOutput> run_nvrtc(const CompilerInput& input);
Result<CompilerOutput> run_nvcc(const CompilerInput& input);

struct Compilation : CompilerOutput {
  Diagnostics diagnostics;
  /// Each of the input's `kernels` has a symbol, or the reason why not.
  std::map<std::string, std::string> symbols;
  std::map<std::string, std::string> refusals;
};

Result<Compilation> compile_with(Compiler compiler, CompilerInput input);

/// The file name that the compilers see, which is safe in a shell: nvcc runs its parts through one.
std::string input_name(const Source& source);
fs::path full_path(const fs::path& path);
/// Makes the folders that it needs.
Status write_under(const fs::path& folder, const fs::path& name, std::string_view text);
std::string replaced(std::string_view text, std::string_view old_part, std::string_view new_part);

/// The errors and warnings in a compiler's log.
Diagnostics read_compiler_log(std::string_view log, const Source& source);

}  // namespace wattlab::lab
