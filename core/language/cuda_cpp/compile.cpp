#include "core/language/cuda_cpp/compile.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/language/cuda_cpp/compilers.h"
#include "core/ptx/parse.h"

namespace wattlab::lab {
namespace {

bool mentions(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

Result<CompilerRun> run_either(const Source& source, int architecture) {
  auto quick = run_nvrtc(source, architecture);
  if (quick && !quick->ptx.empty()) return quick;
  // NVRTC has no host code and few headers, so its refusal of either is not the last word.
  if (quick && !mentions(source.text, "#include") && !mentions(quick->log, "host") &&
      !mentions(quick->log, "builtins")) {
    return quick;
  }
  auto full = run_nvcc(source, architecture);
  if (full || full.error().kind != FailureKind::unavailable) {
    // An nvcc that cannot work, for want of a host compiler say, has no place to point at.
    const bool useful =
        !full || !full->ptx.empty() || has_errors(read_compiler_log(full->log, source));
    if (useful || !quick) return full;
  }
  if (quick) return quick;
  return failed(FailureKind::unavailable, source.at({}),
                "CUDA C++ needs NVRTC or nvcc, and neither was found; install the CUDA toolkit, or "
                "set CUDA_HOME to its folder. PTX and Lua need neither");
}

/// The compilers copy paths into `.file` lines, and PTX has no way to escape a quote in one.
void mend_file_names(std::string& ptx) {
  constexpr std::string_view directive = "\n\t.file";
  for (std::size_t at = 0; (at = ptx.find(directive, at)) != std::string::npos;) {
    at += directive.size();
    const std::string_view line = std::string_view(ptx).substr(at, ptx.find('\n', at) - at);
    const std::size_t first = line.find('"');
    if (first == line.rfind('"')) continue;
    std::replace(&ptx[at + first + 1], &ptx[at + line.rfind('"')], '"', '\'');
  }
}

/// Gives each line the innermost place in the user's file that `.loc` shows for it.
void map_function(const ptx::Function& function, int file, std::vector<Position>& origins) {
  int next_line = function.position.line;
  Position origin;
  const auto fill_before = [&](int line) {
    for (; next_line < line; ++next_line) origins[next_line - 1] = origin;
  };
  for (const ptx::Statement& statement : function.body) {
    const auto* mark = std::get_if<ptx::SourceMark>(&statement);
    if (mark == nullptr || (mark->file != file && mark->inlined_file != file)) continue;
    const Position place = mark->file == file ? mark->source : mark->inlined_at;
    if (place.line == 0) continue;
    if (origin.line != 0) fill_before(mark->position.line);
    origin = place;
    fill_before(mark->position.line);
  }
  fill_before(function.end.line + 1);
}

LineMap map_lines(const Source& generated, const Source& source) {
  LineMap map{source.path, std::vector<Position>(std::ranges::count(generated.text, '\n') + 1)};
  const ptx::Module module = ptx::parse(generated).module;
  const auto file = std::ranges::find(
      module.files, input_name(source),
      [](const ptx::SourceFile& entry) { return fs::path(entry.path).filename().string(); });
  if (file == module.files.end()) return map;
  for (const ptx::Function& function : module.functions) {
    if (function.defined) map_function(function, file->number, map.origins);
  }
  return map;
}

}  // namespace

Result<CompiledCudaCpp> compile_cuda_cpp(const Source& source, int architecture) {
  CompilerRun run = TRY(run_either(source, architecture));
  Diagnostics diagnostics = read_compiler_log(run.log, source);
  if (run.ptx.empty()) {
    if (has_errors(diagnostics)) return failed(std::move(diagnostics));
    // A card that is newer than the compiler still runs older PTX.
    if (architecture > default_architecture && mentions(run.log, "arch"))
      return compile_cuda_cpp(source);
    return fail(source.at({}), "{} failed: {}", run.compiler, trim(run.log));
  }
  mend_file_names(run.ptx);
  Source generated{source.path + ".ptx", std::move(run.ptx)};
  LineMap lines = map_lines(generated, source);
  return CompiledCudaCpp{std::move(generated), std::move(lines), std::move(diagnostics),
                         run.compiler};
}

}  // namespace wattlab::lab
