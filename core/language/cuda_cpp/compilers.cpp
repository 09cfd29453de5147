#include "core/language/cuda_cpp/compilers.h"

#include <algorithm>

#include "core/base/temporary.h"
#include "core/base/text.h"
#include "core/ptx/parser/lexer.h"

namespace wattlab::lab {
namespace {

/// Reads "k.cu(12)", "k.cu:12:3" and "k.cu:12".
std::optional<Location> read_place(std::string_view text) {
  const auto take_number = [&text](char separator) -> std::optional<int> {
    const std::size_t at = text.rfind(separator);
    const auto number =
        at == std::string_view::npos ? std::nullopt : parse_integer<int>(text.substr(at + 1));
    if (number) text = text.substr(0, at);
    return number;
  };
  const bool bracketed = text.ends_with(')');
  if (bracketed) text.remove_suffix(1);
  const auto last = take_number(bracketed ? '(' : ':');
  if (!last) return std::nullopt;
  const auto line = bracketed ? std::nullopt : take_number(':');
  return Location{std::string(text), line ? Position{*line, *last} : Position{*last, 0}};
}

/// Reads "place: error: why", where the kind may also be "warning #177-D" or "fatal error".
std::optional<Diagnostic> read_line(std::string_view line) {
  if (line.starts_with(' ')) return std::nullopt;
  for (std::size_t at = 0; (at = line.find(": ", at)) != std::string_view::npos; at += 2) {
    const std::size_t end = line.find(": ", at + 2);
    if (end == std::string_view::npos) break;
    const std::string_view kind = line.substr(at + 2, end - at - 2);
    const bool error = kind.starts_with("error") || kind.ends_with("error");
    const auto place = read_place(line.substr(0, at));
    if (place && (error || kind.starts_with("warning"))) {
      return Diagnostic{*place, error ? Severity::error : Severity::warning,
                        std::string(line.substr(end + 2))};
    }
  }
  return std::nullopt;
}

/// The caret is under a copy of the line, which is indented by two. nvcc's has macros replaced.
int column_in(std::string_view before, std::size_t caret) {
  std::string written(before);
  for (const char* qualifier : {"global", "device", "host", "shared", "constant"}) {
    written = replaced(written, fmt::format("__attribute__(({}))", qualifier),
                       fmt::format("__{}__", qualifier));
  }
  return std::max(static_cast<int>(caret - (before.size() - written.size())) - 1, 1);
}

// Each kernel that is asked for gets a variable with its address, on a line of its own in a file of
// this name. The variable's initializer in the PTX is then the kernel's symbol.
constexpr std::string_view list_file = "wattlab-kernels";
constexpr std::string_view address_name = "wattlab_kernel_";

std::string whole_text(const CompilerInput& input) {
  std::string text = input.options.macros;
  if (!text.empty()) text += "#line 1\n";
  text += input.source.text;
  if (input.kernels.empty()) return text;
  text += fmt::format(
      "\n\n#line 1 \"{}\"\n"
      "template <class> __global__ void wattlab_type() {{}}\n",
      list_file);
  for (std::size_t i = 0; i < input.kernels.size(); ++i) {
    text += fmt::format("__device__ auto {}{} = {};\n", address_name, i, input.kernels[i]);
  }
  return text;
}

/// Takes the variables of `whole_text` out of the PTX.
void take_symbols(const std::vector<std::string>& kernels, Compilation& result) {
  std::string& ptx = result.ptx;
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    const std::string mark = fmt::format(" {}{} = ", address_name, i);
    const std::size_t at = ptx.find(mark);
    if (at == ptx.npos) continue;
    const std::size_t start = ptx.rfind('\n', at);
    const std::size_t end = ptx.find(';', at);
    result.symbols[kernels[i]] = ptx.substr(at + mark.size(), end - at - mark.size());
    ptx.erase(start, end + 1 - start);
  }
}

/// Edited headers go into a copy of their folders, so that they find each other as before.
Result<CompilerOutput> run_on_copy(Compiler compiler, CompilerInput input) {
  if (input.edited_headers.empty()) return compiler(input);
  const TemporaryFolder copy = TRY(TemporaryFolder::create());
  for (const Source& header : input.edited_headers)
    TRY(write_under(copy.path(), full_path(header.path).relative_path(), header.text));
  for (fs::path& folder : input.folders) {
    folder = copy.path() / folder.relative_path();
    std::error_code ignored;
    fs::create_directories(folder, ignored);
  }
  CompilerOutput output = TRY(compiler(input));
  for (std::string* text : {&output.ptx, &output.log})
    *text = replaced(*text, copy.path().string(), "");
  return output;
}

/// A `.cuh` is compiled as a main file, and the toolkit defines some of the stand-ins' macros
/// again.
bool is_of_our_making(const Diagnostic& diagnostic, const CompilerInput& input) {
  const std::string& message = diagnostic.message;
  const auto names_it = [&](const auto& stand_in) {
    return message.ends_with(" of " + stand_in.first + ")");
  };
  return diagnostic.severity == Severity::warning &&
         (message.starts_with("#pragma once in main file") ||
          std::ranges::any_of(input.stand_ins, names_it));
}

Result<Compilation> compile_once(Compiler compiler, CompilerInput input) {
  input.source.text = whole_text(input);
  Compilation result{TRY(run_on_copy(compiler, input))};
  take_symbols(input.kernels, result);
  for (Diagnostic& diagnostic : read_compiler_log(result.log, input.source)) {
    if (!diagnostic.location.file.ends_with(list_file)) {
      if (!is_of_our_making(diagnostic, input)) result.diagnostics.push_back(std::move(diagnostic));
    } else if (diagnostic.severity == Severity::error) {
      // An error on the list's first line is that of a source that leaves a bracket open.
      const int index = diagnostic.location.position.line - 2;
      for (int i = 0; i < std::ssize(input.kernels); ++i) {
        if (index == i || index < 0) result.refusals.emplace(input.kernels[i], diagnostic.message);
      }
    }
  }
  return result;
}

}  // namespace

Result<Compilation> compile_with(Compiler compiler, CompilerInput input) {
  Compilation first = TRY(compile_once(compiler, input));
  if (first.refusals.empty() || has_errors(first.diagnostics)) return first;
  std::erase_if(input.kernels,
                [&](const std::string& name) { return first.refusals.contains(name); });
  Compilation second = TRY(compile_once(compiler, std::move(input)));
  second.refusals.merge(first.refusals);
  return second;
}

std::string type_probe(std::string_view expression) {
  return fmt::format("wattlab_type<decltype({})>", expression);
}

fs::path full_path(const fs::path& path) {
  std::error_code ignored;
  return fs::absolute(path, ignored).lexically_normal();
}

Status write_under(const fs::path& folder, const fs::path& name, std::string_view text) {
  std::error_code ignored;
  fs::create_directories((folder / name).parent_path(), ignored);
  return write_file(folder / name, text);
}

std::string replaced(std::string_view text, std::string_view old_part, std::string_view new_part) {
  std::string result;
  for (std::size_t at = 0; (at = text.find(old_part)) != std::string_view::npos;) {
    result.append(text.substr(0, at)).append(new_part);
    text.remove_prefix(at + old_part.size());
  }
  return result.append(text);
}

std::string input_name(const Source& source) {
  std::string stem = fs::path(source.path).stem().string().substr(0, 64);
  std::ranges::replace_if(stem, [](char c) { return !ptx::is_name_character(c) || c == '$'; }, '_');
  return (stem.empty() ? "kernel" : stem) + ".cu";
}

Diagnostics read_compiler_log(std::string_view log, const Source& source) {
  const std::string input = input_name(source);
  Diagnostics diagnostics;
  std::string_view previous;
  for (const std::string_view line : split(log, '\n')) {
    if (constexpr std::string_view at_end = "At end of source: error: "; line.starts_with(at_end)) {
      diagnostics.push_back({source.at({}), Severity::error,
                             fmt::format("{} at the end", line.substr(at_end.size()))});
    } else if (auto diagnostic = read_line(line)) {
      if (diagnostic->location.file == input) diagnostic->location.file = source.path;
      diagnostics.push_back(std::move(*diagnostic));
    } else if (trim(line) == "^" && !diagnostics.empty()) {
      int& column = diagnostics.back().location.position.column;
      if (column == 0) column = column_in(previous.substr(0, line.find('^')), line.find('^'));
    }
    previous = line;
  }
  return diagnostics;
}

}  // namespace wattlab::lab
