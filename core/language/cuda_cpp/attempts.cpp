#include "core/language/cuda_cpp/attempts.h"

#include <algorithm>

#include "core/backend/cuda/toolkit.h"
#include "core/language/cuda_cpp/host_code.h"
#include "core/language/cuda_cpp/tokens.h"

namespace wattlab::lab {
namespace {

bool mentions(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }

bool is_error(const Diagnostic& diagnostic) { return diagnostic.severity == Severity::error; }

bool works(const Result<Attempt>& attempt) {
  return attempt && !attempt->result.ptx.empty() && attempt->result.refusals.empty();
}

/// An nvcc that cannot work, for want of a host compiler say, has no place to point at.
bool has_verdict(const Result<Attempt>& attempt) {
  return attempt && (!attempt->result.ptx.empty() || has_errors(attempt->result.diagnostics));
}

std::string first_error(const Compilation& result) {
  const auto found = std::ranges::find_if(result.diagnostics, is_error);
  if (found != result.diagnostics.end()) return found->message;
  return result.refusals.empty() ? "" : result.refusals.begin()->second;
}

/// The header that an error is about, or nothing.
std::string missing_header(std::string_view message) {
  constexpr std::string_view by_nvcc = ": No such file or directory";
  if (message.ends_with(by_nvcc))
    return std::string(message.substr(0, message.size() - by_nvcc.size()));
  if (!mentions(message, "open source file \"")) return {};
  message.remove_prefix(message.find('"') + 1);
  return std::string(message.substr(0, message.find('"')));
}

Result<Attempt> attempt(Compiler compiler, CompilerInput input) {
  Compilation result = TRY(compile_with(compiler, input));
  return Attempt{compiler, std::move(input), std::move(result)};
}

std::size_t count_problems(const Compilation& result) {
  return result.refusals.size() + 2 * std::ranges::count_if(result.diagnostics, is_error);
}

/// C++20 takes names that older code may use, and nvcc's own default is C++17.
Result<Attempt> in_either_standard(const std::function<Result<Attempt>(CompilerInput)>& compile,
                                   CompilerInput input) {
  if (!input.options.standard.empty()) return compile(std::move(input));
  input.options.standard = "c++20";
  Result<Attempt> newer = compile(input);
  if (!newer || works(newer)) return newer;
  const std::string error = first_error(newer->result);
  if (!missing_header(error).empty() || error.ends_with("is undefined") ||
      mentions(error, "JIT mode"))
    return newer;
  input.options.standard = "c++17";
  Result<Attempt> older = compile(std::move(input));
  const bool is_better =
      has_verdict(older) &&
      (!has_verdict(newer) || count_problems(older->result) < count_problems(newer->result));
  return is_better ? older : newer;
}

Result<Attempt> through_nvrtc(CompilerInput input) {
  input.stand_ins = c_library();
  Result<Attempt> bare = attempt(run_nvrtc, input);
  // Code that is written for NVRTC may declare these names itself.
  if (!bare || !first_error(bare->result).ends_with("is undefined")) return bare;
  input.options.macros += implicit_headers;
  input.options.macros += "#include <stdint.h>\n";
  Result<Attempt> fuller = attempt(run_nvrtc, std::move(input));
  return works(fuller) ? fuller : bare;
}

Result<Attempt> through_nvcc(CompilerInput input) { return attempt(run_nvcc, std::move(input)); }

/// `load_inline` includes PyTorch for the source.
bool uses_pytorch(const Source& source) {
  return mentions(source.text, "torch::") || mentions(source.text, "at::Tensor");
}

Result<Attempt> device_code_alone(Compiler compiler, CompilerInput input, const Headers& headers) {
  constexpr int max_rounds = 40;
  std::set<std::string> foreign = headers.foreign;
  foreign.emplace(pytorch_header);
  input.stand_ins = host_libraries(foreign);
  if (compiler == run_nvrtc) {
    input.stand_ins.merge(system_headers(foreign));
    input.options.macros += implicit_headers;
    input.options.macros +=
        "#if __has_include(<cuda_runtime.h>)\n#include <cuda_runtime.h>\n#endif\n";
  }
  if (uses_pytorch(input.source))
    input.options.macros += fmt::format("#include <{}>\n", pytorch_header);
  input.options.relaxed_constexpr = true;
  // What only host code used would be reported as unused.
  input.options.flags.emplace_back("--diag-suppress=177,550");

  DeviceCode code(all_files(input.source, headers));
  for (int round = 1;; ++round) {
    input.source = code.files().front();
    input.edited_headers.assign(code.files().begin() + 1, code.files().end());
    Attempt made = TRY(attempt(compiler, input));
    Diagnostics& diagnostics = made.result.diagnostics;
    if (!made.result.ptx.empty()) return made;
    if (round < max_rounds && code.drop(diagnostics)) continue;
    std::ranges::move(code.explain(diagnostics), std::back_inserter(diagnostics));
    return made;
  }
}

bool has_a_launch(const Source& source) {
  const std::vector<CppToken> tokens = tokenize_cpp(source.text);
  return !std::ranges::search_n(tokens, 3, std::string_view("<"), {}, &CppToken::text).empty();
}

/// Where nothing is included and the text does not parse, a slower compiler would say the same.
bool is_final(const Attempt& attempt) {
  const std::string& text = attempt.input.source.text;
  return first_error(attempt.result).starts_with("expected") && !mentions(text, "#include") &&
         !mentions(text, "({") && !uses_pytorch(attempt.input.source);
}

Failed no_compiler() {
#ifdef __APPLE__
  const std::string cure =
      "NVIDIA makes neither for macOS, so run it on another machine with --via";
#else
  const std::string cure = fmt::format(
      "this installs NVRTC:\n\n    {}\n\nIf you have a CUDA toolkit, set CUDA_HOME to "
      "its folder",
      cuda::nvrtc_install_command);
#endif
  return fail(FailureKind::unavailable, "CUDA C++ needs NVRTC or nvcc, and neither was found; {}",
              cure);
}

Result<Attempt> search(const CompilerInput& input, const Headers& headers) {
  // NVRTC can take seconds over the headers before it gets to a launch and refuses it.
  const bool nvcc_first = has_a_launch(input.source);
  Result<Attempt> first = in_either_standard(nvcc_first ? through_nvcc : through_nvrtc, input);
  if (works(first) || (first && !nvcc_first && is_final(*first))) return first;
  Result<Attempt> second = in_either_standard(nvcc_first ? through_nvrtc : through_nvcc, input);
  if (works(second)) return second;
  const Result<Attempt>& quick = nvcc_first ? second : first;
  const Result<Attempt>& full = nvcc_first ? first : second;
  if (!full && full.error().kind != FailureKind::unavailable) return full;
  if (!quick && !full) return no_compiler();
  if (!has_verdict(quick) && !has_verdict(full)) return quick ? quick : full;

  const bool has_nvcc = has_verdict(full);
  const std::string missing = has_nvcc ? missing_header(first_error(full->result)) : "";
  const auto alone = [&](Compiler compiler) {
    return in_either_standard(
        [&](CompilerInput one) { return device_code_alone(compiler, std::move(one), headers); },
        input);
  };
  if (has_nvcc && !is_host_library(missing) && !uses_pytorch(input.source)) {
    // Host code that is written for another version of CUDA need not stop the kernels.
    const Diagnostics& errors = full->result.diagnostics;
    if (!missing.empty() || !has_errors(errors) ||
        !DeviceCode(all_files(input.source, headers)).spares(errors))
      return full;
    Result<Attempt> rest = alone(run_nvcc);
    if (!rest || rest->result.ptx.empty()) return full;
    for (const Diagnostic& error : errors) {
      if (is_error(error))
        rest->result.diagnostics.push_back({error.location, Severity::warning,
                                            "in host code, which is left out: " + error.message});
    }
    return rest;
  }
  Result<Attempt> part = quick ? alone(run_nvrtc) : quick;
  if (!works(part) && has_nvcc) part = alone(run_nvcc);
  if (part && part->result.ptx.empty()) {
    part->result.diagnostics.push_back(
        {input.source.at({}), Severity::note,
         fmt::format(
             "host code and its headers were left out, since {} is not installed",
             !has_nvcc ? "nvcc or its host compiler" : (missing.empty() ? "PyTorch" : missing))});
  }
  return part;
}

}  // namespace

std::vector<Source> all_files(const Source& source, const Headers& headers) {
  std::vector<Source> files{source};
  files.insert(files.end(), headers.found.begin(), headers.found.end());
  return files;
}

Result<Attempt> find_way_to_compile(const CompilerInput& input, const Headers& headers) {
  Attempt found = TRY(at(input.source.at({}), search(input, headers)));
  for (Diagnostic& diagnostic : found.result.diagnostics) {
    if (const std::string header = missing_header(diagnostic.message); !header.empty()) {
      diagnostic.message = fmt::format(
          "{} is not found; name its folder in the experiment, as [cuda] include = [\"folder\"]",
          header);
    }
  }
  return found;
}

}  // namespace wattlab::lab
