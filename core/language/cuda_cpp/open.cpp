#include <algorithm>

#include "core/backend/cuda/cuda_backend.h"
#include "core/backend/devices.h"
#include "core/base/text.h"
#include "core/language/cuda_cpp/compile.h"
#include "core/language/cuda_cpp/compilers.h"
#include "core/language/cuda_cpp/names.h"
#include "core/language/cuda_cpp/types.h"

namespace wattlab::lab {
namespace {

std::string parameter_name(const CudaKernel& kernel, std::size_t index) {
  const bool is_read = kernel.parameter_names.size() == kernel.parameter_types.size() ||
                       kernel.parameter_types.empty();
  return is_read && index < kernel.parameter_names.size() && !kernel.parameter_names[index].empty()
             ? kernel.parameter_names[index]
             : fmt::format("param_{}", index);
}

std::string name_of(const std::string& symbol, const std::vector<CudaKernel>& kernels) {
  for (const CudaKernel& kernel : kernels) {
    if (symbol == kernel.symbol) return kernel.name;
    const std::string start = kernel.symbol + "_param_";
    if (!symbol.starts_with(start)) continue;
    return parameter_name(kernel,
                          parse_integer<std::size_t>(symbol.substr(start.size())).value_or(0));
  }
  return plain_name(symbol);
}

/// PTX whose entries, parameters and variables go by their names and types in C++.
class CudaCppProgram final : public PtxProgram {
 public:
  CudaCppProgram(PtxProgram program, CompiledCudaCpp compiled, const ProgramInput& input)
      : PtxProgram(std::move(program)),
        kernels_(std::move(compiled.kernels)),
        variable_types_(std::move(compiled.variable_types)),
        path_(input.source.path),
        purpose_(input.purpose) {}

  Description describe() override {
    Description description = PtxProgram::describe();
    for (Signature& entry : std::exchange(description.entries, {}))
      add(std::move(entry), description);
    const auto is_own = [&](const Signature& entry) {
      return entry.location.file == path_ && entry.location.position.line != 0;
    };
    if (description.entries.size() > 1 && std::ranges::count_if(description.entries, is_own) == 1)
      description.default_entry = std::ranges::find_if(description.entries, is_own)->name;

    std::erase_if(description.report.facts,
                  [](const Fact& fact) { return is_library_name(fact.key); });
    std::erase_if(description.variables, [](const VariableDeclaration& variable) {
      return is_library_name(variable.name);
    });
    for (VariableDeclaration& variable : description.variables) {
      const auto type = variable_types_.find(variable.name);
      if (type == variable_types_.end()) continue;
      if (const auto element = element_type_of(type->second)) variable.type = element;
    }
    // A run says the same in its error.
    if (description.entries.empty() && purpose_ == Purpose::check) {
      description.report.diagnostics.push_back(
          {{path_},
           Severity::warning,
           "there is no kernel here: no function is __global__, or no entry names an instance of a "
           "template"});
    }
    return description;
  }

  Result<std::unique_ptr<Kernel>> compile(Backend& backend,
                                          const CompileRequest& request) override {
    CompileRequest mangled = request;
    for (GridLaunch& launch : mangled.launches) {
      const auto kernel = std::ranges::find_if(kernels_, [&](const CudaKernel& one) {
        return one.name == launch.entry || std::ranges::count(one.asked_as, launch.entry) > 0;
      });
      if (kernel != kernels_.end()) launch.entry = kernel->symbol;
    }
    return PtxProgram::compile(backend, mangled);
  }

 private:
  void add(Signature entry, Description& description) const {
    const CudaKernel& kernel = *std::ranges::find(kernels_, entry.name, &CudaKernel::symbol);
    const bool has_types = kernel.parameter_types.size() == entry.parameters.size();
    for (std::size_t i = 0; i < entry.parameters.size(); ++i) {
      entry.parameters[i].name = parameter_name(kernel, i);
      if (has_types) apply_type(kernel.parameter_types[i], entry.parameters[i]);
    }
    std::vector<std::string> names = kernel.asked_as;
    if (names.empty() && !is_library_name(kernel.name)) names.push_back(kernel.name);
    for (std::string& name : names) {
      entry.name = std::move(name);
      description.entries.push_back(entry);
    }
  }

  std::vector<CudaKernel> kernels_;
  std::map<std::string, std::string> variable_types_;
  std::string path_;
  Purpose purpose_;
};

}  // namespace

OpenedProgram open_cuda_cpp(const ProgramInput& input, Backend& backend) {
  const std::string device = backend.id();
  std::optional<int> architecture;
  if (is_native(device, Form::ptx)) architecture = TRY(cuda::architecture_of(device));
  CompiledCudaCpp compiled = TRY(compile_cuda_cpp(input, Detail::with_types, architecture));
  if (!compiled.refusals.empty()) return failed(std::move(compiled.refusals));
  const auto rename = [kernels = compiled.kernels, seen = input_name(input.source),
                       real =
                           fs::path(input.source.path).filename().string()](std::string_view text) {
    // A failed assertion names the file that the compiler saw.
    return replace_symbols(replaced(text, " at " + seen + ':', " at " + real + ':'),
                           [&](const std::string& symbol) { return name_of(symbol, kernels); });
  };
  PtxProgram program = TRY(PtxProgram::create({.ptx = std::move(compiled.ptx),
                                               .lines = std::move(compiled.lines),
                                               .diagnostics = std::move(compiled.warnings),
                                               .rename = rename},
                                              input.purpose));
  return std::make_unique<CudaCppProgram>(std::move(program), std::move(compiled), input);
}

}  // namespace wattlab::lab
