#include "core/language/cuda_cpp/options.h"

#include <algorithm>
#include <array>
#include <regex>

#include "core/base/text.h"
#include "core/experiment/substitution.h"

namespace wattlab::lab {
namespace {

enum class Effect {
  /// It bears only on host code, linking or reports.
  none,
  passed_on,
  define,
  undefine,
  standard,
  architecture,
  max_registers,
  relaxed_constexpr,
  extended_lambda,
  strict,
};

struct Flag {
  std::string_view name;
  std::string_view short_name;
  Effect effect = Effect::none;
  /// A pattern for its value; null if it takes none.
  const char* values = nullptr;
};

constexpr const char* anything = ".+";
constexpr const char* truth = "true|false";
constexpr const char* number = "[0-9]{1,3}";
constexpr const char* architectures = "native|(sm|compute)_[0-9]{2,3}[af]?";

constexpr auto known_flags = std::to_array<Flag>({
    {"--define-macro", "-D", Effect::define, R"([A-Za-z_]\w*(\([\w, .]*\))?(=.*)?)"},
    {"--undefine-macro", "-U", Effect::undefine, R"([A-Za-z_]\w*)"},
    {"--std", "-std", Effect::standard, R"(c\+\+(03|11|14|17|20|23))"},
    {"--gpu-architecture", "-arch", Effect::architecture, architectures},
    {"--generate-code", "-gencode", Effect::architecture, "arch=compute_[0-9]{2,3}[af]?,code=.+"},
    {"--maxrregcount", "-maxrregcount", Effect::max_registers, number},
    {"--expt-relaxed-constexpr", "-expt-relaxed-constexpr", Effect::relaxed_constexpr},
    {"--extended-lambda", "-extended-lambda", Effect::extended_lambda},
    {"--expt-extended-lambda", "-expt-extended-lambda", Effect::extended_lambda},
    {"--Werror", "-Werror", Effect::strict, "[a-z,-]+"},
    {"--use_fast_math", "-use_fast_math", Effect::passed_on},
    {"--ftz", "-ftz", Effect::passed_on, truth},
    {"--prec-div", "-prec-div", Effect::passed_on, truth},
    {"--prec-sqrt", "-prec-sqrt", Effect::passed_on, truth},
    {"--fmad", "-fmad", Effect::passed_on, truth},
    {"--restrict", "-restrict", Effect::passed_on},
    {"--extra-device-vectorization", "-extra-device-vectorization", Effect::passed_on},
    {"--device-debug", "-G", Effect::passed_on},
    {"--relocatable-device-code", "-rdc", Effect::passed_on, truth},
    {"--disable-warnings", "-w", Effect::passed_on},
    {"--diag-suppress", "-diag-suppress", Effect::passed_on, "[0-9,]+"},
    {"--diag-error", "-diag-error", Effect::passed_on, "[0-9,]+"},
    {"--diag-warn", "-diag-warn", Effect::passed_on, "[0-9,]+"},
    {"--optimize", "-O", Effect::none, number},
    {"--debug", "-g"},
    {"--generate-line-info", "-lineinfo"},
    {"--compile", "-c"},
    {"--ptx", "-ptx"},
    {"--m64", "-m64"},
    {"--resource-usage", "-res-usage"},
    {"--Wno-deprecated-gpu-targets", "-Wno-deprecated-gpu-targets"},
    {"--Wno-deprecated-declarations", "-Wno-deprecated-declarations"},
    {"--forward-unknown-to-host-compiler", "-forward-unknown-to-host-compiler"},
    {"--threads", "-t", Effect::none, number},
    {"--gpu-code", "-code", Effect::none, anything},
    {"--library", "-l", Effect::none, anything},
    {"--library-path", "-L", Effect::none, anything},
    {"--compiler-options", "-Xcompiler", Effect::none,
     R"(((-O\w?|-g|-W[\w=-]+|-f(PI[CE]|pi[ce]|openmp|fast-math|no-strict-aliasing)|-march=[\w-]+|-pthread)([, ]|$))+)"},
    {"--ptxas-options", "-Xptxas", Effect::none, "((-v|--verbose|-O3|--?warn-[a-z-]+)([, ]|$))+"},
});

/// The standard library matches by recursion.
constexpr std::size_t max_flag_length = 1000;

bool matches(const std::string& text, const char* pattern) {
  return text.size() <= max_flag_length && std::regex_match(text, std::regex(pattern));
}

struct Use {
  const Flag* flag = nullptr;
  /// Empty if it is the next word.
  std::string value;
};

/// Reads "-ftz", "-ftz=true", "-ftz true" and "-DN=4".
Use find_flag(std::string_view word) {
  const std::size_t end = std::min(word.find_first_of("= "), word.size());
  for (const Flag& flag : known_flags) {
    if (word.substr(0, end) == flag.name || word.substr(0, end) == flag.short_name) {
      return {&flag, std::string(trim(word.substr(std::min(end + 1, word.size()))))};
    }
  }
  for (const Flag& flag : known_flags) {
    if (flag.values != nullptr && flag.short_name.size() == 2 && word.starts_with(flag.short_name))
      return {&flag, std::string(word.substr(2))};
  }
  return {};
}

Failed unknown_flag(const std::string& word) {
  std::vector<std::string_view> names;
  for (const Flag& flag : known_flags) names.insert(names.end(), {flag.name, flag.short_name});
  const std::string hint = did_you_mean(word.substr(0, word.find('=')), names);
  return fail("[cuda] flags cannot have '{}'{}", word,
              hint.empty() ? "; it takes nvcc's flags for device code, one in each string, and "
                             "none that names a program or a file"
                           : hint);
}

/// "90a" of "sm_90a" or "arch=compute_90a,code=sm_90a".
std::string architecture_in(const std::string& value) {
  const std::string first = value.substr(0, value.find(','));
  return first == "native" ? "" : first.substr(first.find('_') + 1);
}

Status add_macro(std::string_view name, std::string_view value, CompilerOptions& options) {
  if (value.find_first_of("\r\n") != value.npos || trim(value).ends_with('\\')) {
    return fail("the value of the macro {} must be one line", name);
  }
  options.macros +=
      fmt::format("#undef {}\n#define {} {}\n", name.substr(0, name.find('(')), name, value);
  return {};
}

Status apply(const Flag& flag, const std::string& value, CompilerOptions& options) {
  switch (flag.effect) {
    case Effect::none:
      break;
    case Effect::define:
      // As a flag it reaches the headers that nvcc includes first, but it also meets a shell.
      if (!matches(value, R"([\w=.+-]+)")) {
        const std::size_t equals = value.find('=');
        return add_macro(value.substr(0, equals),
                         equals == value.npos ? "1" : value.substr(equals + 1), options);
      }
      [[fallthrough]];
    case Effect::undefine:
    case Effect::passed_on:
      options.flags.push_back(fmt::format("{}{}{}", flag.name, value.empty() ? "" : "=", value));
      break;
    case Effect::standard:
      options.standard = value;
      break;
    case Effect::architecture:
      // Of several, the first is by custom the oldest, which the most devices run.
      if (options.architecture.empty()) options.architecture = architecture_in(value);
      break;
    case Effect::max_registers:
      options.max_registers = parse_integer<int>(value).value_or(0);
      break;
    case Effect::relaxed_constexpr:
      options.relaxed_constexpr = true;
      break;
    case Effect::extended_lambda:
      options.extended_lambda = true;
      break;
    case Effect::strict:
      options.warnings_are_errors |= value.find("all-warnings") != value.npos;
      break;
  }
  return {};
}

Status read_flags(const CudaSpec& spec, const Params& params, CompilerOptions& options) {
  for (std::size_t i = 0; i < spec.flags.size(); ++i) {
    const std::string word = TRY(substitute(spec.flags[i], spec.location, params));
    auto [flag, value] = find_flag(trim(word));
    if (flag == nullptr) return unknown_flag(word);
    if (flag->values != nullptr && value.empty()) {
      if (++i == spec.flags.size()) return fail("the flag {} needs a value", word);
      value = TRY(substitute(spec.flags[i], spec.location, params));
    }
    if (flag->values == nullptr ? !value.empty() : !matches(value, flag->values)) {
      return fail("[cuda] flags cannot give {} the value '{}'", flag->short_name, value);
    }
    TRY(apply(*flag, value, options));
  }
  return {};
}

Result<CompilerOptions> read_unplaced(const CudaSpec& spec, const Params& params) {
  CompilerOptions options;
  if (const std::string arch = TRY(substitute(spec.arch, spec.location, params)); !arch.empty()) {
    if (!matches(arch, architectures))
      return fail("arch is '{}', but must be one such as sm_80 or sm_90a", arch);
    options.architecture = architecture_in(arch);
  }
  TRY(read_flags(spec, params, options));
  for (const std::string& name : spec.defines) {
    const auto param = params.find(name);
    if (param == params.end() || !matches(name, R"([A-Za-z_]\w*)")) {
      return fail(
          "defines lists names from [params], and '{}' is not one; a fixed macro is "
          "flags = [\"-DNAME=1\"]",
          name);
    }
    TRY(add_macro(name, to_string(param->second), options));
  }
  return options;
}

}  // namespace

Result<CompilerOptions> read_compiler_options(const CudaSpec& spec, const Params& params) {
  return at(spec.location, read_unplaced(spec, params));
}

}  // namespace wattlab::lab
