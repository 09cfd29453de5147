#include "core/language/cuda_cpp/compile.h"

#include <algorithm>
#include <cstdlib>
#include <mutex>

#include "core/base/recent.h"
#include "core/base/text.h"
#include "core/experiment/resolve.h"
#include "core/experiment/substitution.h"
#include "core/language/cuda_cpp/architecture.h"
#include "core/language/cuda_cpp/attempts.h"
#include "core/language/cuda_cpp/declarations.h"
#include "core/language/cuda_cpp/names.h"
#include "core/language/cuda_cpp/types.h"
#include "core/language/ptx/module_variables.h"
#include "core/language/ptx/origins.h"
#include "core/ptx/parse.h"

namespace wattlab::lab {
namespace {

bool mentions(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }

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

/// `--maxrregcount` is the assembler's, so the PTX has to carry it. Launch bounds override it.
void limit_registers(std::string& ptx, int count) {
  for (std::size_t at = 0; (at = ptx.find(".entry ", at)) != ptx.npos;) {
    const std::size_t start = std::exchange(at, ptx.find_first_of("{;", at));
    if (at == ptx.npos) break;
    if (ptx[at] == '{' && !mentions(std::string_view(ptx).substr(start, at - start), ".maxn"))
      ptx.insert(at, fmt::format(".maxnreg {}\n", count));
  }
}

/// Whether the compiler can be asked for it. Anything else is looked for among the kernels' names.
bool names_an_instance(std::string_view entry) {
  return entry.ends_with('>') && entry.find_first_of("\r\n;{}#\"\\") == entry.npos &&
         !mentions(entry, "//") && !mentions(entry, "/*");
}

/// `files` are the source and then its headers.
std::optional<std::string> find_file(std::span<const Source> files, const std::string& path) {
  auto file = std::ranges::find(files, full_path(path),
                                [](const Source& one) { return full_path(one.path); });
  // The compilers escape some letters in the names of folders.
  const std::string name = fs::path(path).filename();
  if (file == files.end() && path.find_first_of("\\'") != path.npos) {
    file = std::ranges::find(
        files, name, [](const Source& one) { return fs::path(one.path).filename().string(); });
  }
  if (name == input_name(files.front()) && (file == files.end() || name == path))
    return files.front().path;
  if (file == files.end()) return std::nullopt;
  return file->path;
}

std::vector<CudaKernel> list_kernels(const ptx::Module& module, const Origins& origins,
                                     std::span<const Source> files) {
  const Declarations declarations(files);
  std::vector<CudaKernel> kernels;
  std::map<std::string, int> overloads;
  for (const ptx::Function& function : module.functions) {
    if (!function.is_entry || !function.defined) continue;
    const std::string symbol(function.name);
    CudaKernel kernel{.symbol = symbol,
                      .name = plain_name(symbol),
                      .place = origins.of(function),
                      .parameter_types = parameter_types(full_name(symbol))};
    if (kernel.place)
      kernel.parameter_names = declarations.parameter_names(bare_name(kernel.name), *kernel.place);
    ++overloads[kernel.name];
    kernels.push_back(std::move(kernel));
  }
  for (CudaKernel& kernel : kernels) {
    if (overloads[kernel.name] > 1) kernel.name = full_name(kernel.symbol);
  }
  return kernels;
}

/// Null unless it is one kernel's symbol or name, or the start of that name.
CudaKernel* find_kernel(const std::string& entry, const Compilation& result,
                        std::vector<CudaKernel>& kernels) {
  const auto known = result.symbols.find(entry);
  const std::string& symbol = known == result.symbols.end() ? entry : known->second;
  std::vector<CudaKernel*> near;
  for (CudaKernel& kernel : kernels) {
    if (kernel.symbol == symbol || is_same_name(kernel.name, entry) ||
        is_same_name(full_name(kernel.symbol), entry))
      return &kernel;
    if (kernel.name.starts_with(entry + '<')) near.push_back(&kernel);
  }
  return near.size() == 1 ? near.front() : nullptr;
}

/// A symbol lacks the types of `extern "C"`, and leaves `typename T::type` as it is.
bool hides_types(const CudaKernel& kernel) {
  return kernel.symbol == kernel.name ||
         (kernel.name.ends_with('>') &&
          std::ranges::any_of(kernel.parameter_types, [](const std::string& type) {
            return mentions(type, ">::") || mentions(type, "decltype");
          }));
}

void probe_types(const Attempt& attempt, const ptx::Module& module, CompiledCudaCpp& compiled) {
  std::vector<std::string> names;
  for (const CudaKernel& kernel : compiled.kernels) {
    if (kernel.place && hides_types(kernel)) names.push_back(kernel.name);
  }
  for (const auto& [name, declaration] : name_variables(module)) {
    const bool is_local = declaration->name.starts_with("_ZZ");
    if (!is_local && !is_library_name(name) &&
        kind_of(declaration->type) != ptx::TypeKind::floating)
      names.push_back(name);
  }
  if (names.empty()) return;
  CompilerInput input = attempt.input;
  std::ranges::transform(names, std::back_inserter(input.kernels), type_probe);
  const Compilation probed =
      compile_with(attempt.compiler, std::move(input)).value_or(Compilation());
  for (const std::string& name : names) {
    const auto symbol = probed.symbols.find(type_probe(name));
    if (symbol == probed.symbols.end()) continue;
    const std::string instance = plain_name(symbol->second);
    const std::size_t open = instance.find('<');
    const std::string type = instance.substr(open + 1, instance.size() - open - 2);
    const auto kernel = std::ranges::find(compiled.kernels, name, &CudaKernel::name);
    if (kernel != compiled.kernels.end()) {
      kernel->parameter_types = parameter_types(type);
    } else {
      compiled.variable_types[name] = type;
    }
  }
}

CompiledCudaCpp read_result(const Attempt& attempt, const ProgramInput& input,
                            const Headers& headers, Detail detail) {
  const Compilation& result = attempt.result;
  CompiledCudaCpp compiled{.ptx = {input.source.path + ".ptx", result.ptx},
                           .warnings = result.diagnostics,
                           .compiler = result.compiler};
  mend_file_names(compiled.ptx.text);
  if (const int most = attempt.input.options.max_registers; most > 0)
    limit_registers(compiled.ptx.text, most);

  const std::vector<Source> files = all_files(input.source, headers);
  const ptx::Module module = ptx::parse(compiled.ptx).module;
  const Origins origins(module, input.source.path, std::bind_front(find_file, std::span(files)));
  compiled.lines = origins.map(compiled.ptx.text);
  compiled.kernels = list_kernels(module, origins, files);
  for (const std::string& entry : std::set(input.entries.begin(), input.entries.end())) {
    if (CudaKernel* kernel = find_kernel(entry, result, compiled.kernels)) {
      kernel->asked_as.push_back(entry);
    } else if (result.refusals.contains(entry)) {
      compiled.refusals.push_back(
          {{},
           Severity::error,
           fmt::format("the entry {} cannot be made: {}", entry, result.refusals.at(entry))});
    }
  }
  if (detail == Detail::with_types) probe_types(attempt, module, compiled);
  return compiled;
}

Result<CompiledCudaCpp> compile_anew(const ProgramInput& input, CompilerInput wanted,
                                     const Headers& headers, Detail detail, int architecture) {
  const bool is_chosen = !wanted.options.architecture.empty();
  if (!is_chosen)
    wanted.options.architecture = architecture == 90 ? "90a" : std::to_string(architecture);
  Attempt attempt = TRY(find_way_to_compile(wanted, headers));
  Compilation& result = attempt.result;
  if (wanted.options.warnings_are_errors) {
    for (Diagnostic& diagnostic : result.diagnostics) {
      if (diagnostic.severity == Severity::warning) diagnostic.severity = Severity::error;
    }
  }
  if (has_errors(result.diagnostics)) return failed(std::move(result.diagnostics));
  if (!result.ptx.empty()) return read_result(attempt, input, headers, detail);
  // A GPU that is newer than the compiler still runs older PTX.
  if (!is_chosen && architecture > default_architecture && mentions(result.log, "arch")) {
    wanted.options.architecture.clear();
    return compile_anew(input, std::move(wanted), headers, detail, default_architecture);
  }
  return fail(input.source.at({}), "{} failed for sm_{}: {}", result.compiler,
              wanted.options.architecture, trim(result.log));
}

/// All that a result depends on, apart from the files of the toolkit and the system.
struct CacheKey {
  std::vector<std::string> texts;
  CompilerOptions options;
  int architecture = 0;
  Detail detail = Detail::ptx_alone;

  bool operator==(const CacheKey&) const = default;
};

std::vector<std::string> texts_of(const ProgramInput& input, const CompilerInput& wanted,
                                  const Headers& headers) {
  std::vector<std::string> texts{input.source.path, hash_of_bytes(input.source.text)};
  for (const char* variable : {"WATTLAB_NVRTC_LIBRARY", "WATTLAB_CUDA_TOOLS", "CUDA_HOME"}) {
    const char* value = std::getenv(variable);
    texts.emplace_back(value == nullptr ? "unset" : value);
  }
  for (const std::string& entry : input.entries) texts.push_back("entry " + entry);
  for (const fs::path& folder : wanted.folders) texts.push_back("folder " + folder.string());
  for (const Source& header : headers.found)
    texts.push_back(hash_of_bytes(header.text) + header.path);
  return texts;
}

struct Cache {
  std::mutex mutex;
  Recent<CacheKey, CompiledCudaCpp> recent;
};

}  // namespace

Result<CompiledCudaCpp> compile_cuda_cpp(const ProgramInput& input, Detail detail,
                                         std::optional<int> of_gpu) {
  CompilerInput wanted{.source = input.source,
                       .folders = {full_path(input.source.path).parent_path()},
                       .options = TRY(read_compiler_options(input.cuda, input.params))};
  std::vector<fs::path> folders;
  for (const std::string& folder : input.cuda.include) {
    folders.emplace_back(TRY(substitute(folder, input.cuda.location, input.params)));
    wanted.folders.push_back(full_path(folders.back()));
  }
  std::ranges::copy_if(input.entries, std::back_inserter(wanted.kernels),
                       [](const std::string& entry) { return names_an_instance(trim(entry)); });
  const Headers headers = find_headers(input.source, folders);
  const bool needs_hopper = !of_gpu && uses_hopper(input.source, headers.found);
  const int architecture = of_gpu.value_or(needs_hopper ? 90 : default_architecture);
  CacheKey key{texts_of(input, wanted, headers), wanted.options, architecture, detail};

  // Never destroyed, since a compile cannot be stopped and may outlast main.
  static Cache& cache = *new Cache;
  if (const std::scoped_lock lock(cache.mutex);
      const auto* kept = cache.recent.find(key, [](const auto&) { return true; })) {
    return *kept;
  }
  Result<CompiledCudaCpp> first = compile_anew(input, wanted, headers, detail, architecture);
  // Only their arguments tell Hopper's atomics, such as that of a float4, from the older ones.
  if (!first && !of_gpu && architecture < 90 && mentions(first.error().message(), "atomic")) {
    if (auto newer = compile_anew(input, wanted, headers, detail, 90)) first = std::move(newer);
  }
  CompiledCudaCpp compiled = TRY(std::move(first));
  // A header may have been saved while the compiler ran.
  if (headers.is_complete &&
      key.texts == texts_of(input, wanted, find_headers(input.source, folders))) {
    const std::scoped_lock lock(cache.mutex);
    cache.recent.keep(std::move(key), compiled, compiled.ptx.text.size());
  }
  return compiled;
}

}  // namespace wattlab::lab
