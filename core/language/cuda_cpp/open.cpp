#include <map>

#include "core/backend/cuda/cuda_backend.h"
#include "core/backend/devices.h"
#include "core/language/cuda_cpp/compile.h"
#include "core/language/cuda_cpp/names.h"

namespace wattlab::lab {
namespace {

/// PTX whose entries and parameters go by their names in C++.
class CudaCppProgram final : public PtxProgram {
 public:
  CudaCppProgram(PtxProgram program, const ProgramInput& input)
      : PtxProgram(std::move(program)), source_(input.source), purpose_(input.purpose) {
    for (const ptx::Function& function : module().functions) {
      const std::string symbol(function.name);
      if (function.is_entry && function.defined) symbols_.emplace(plain_name(symbol), symbol);
    }
  }

  Description describe() override {
    Description description = PtxProgram::describe();
    for (Signature& entry : description.entries) {
      // Overloads keep their mangled names, which tell them apart.
      const std::string name = plain_name(entry.name);
      if (symbols_.count(name) != 1) continue;
      entry.name = name;
      read_declaration(source_.text, entry);
    }
    // A run says the same in its error.
    if (description.entries.empty() && purpose_ == Purpose::check) {
      description.report.diagnostics.push_back(
          {source_.at({}), Severity::warning,
           "there is no kernel here: no function is __global__, or no template is instantiated"});
    }
    return description;
  }

  Result<std::unique_ptr<Kernel>> compile(Backend& backend,
                                          const CompileRequest& request) override {
    CompileRequest mangled = request;
    for (GridLaunch& launch : mangled.launches) {
      if (symbols_.count(launch.entry) == 1) launch.entry = symbols_.find(launch.entry)->second;
    }
    return PtxProgram::compile(backend, mangled);
  }

 private:
  Source source_;
  Purpose purpose_;
  std::multimap<std::string, std::string> symbols_;
};

}  // namespace

OpenedProgram open_cuda_cpp(const ProgramInput& input, Backend& backend) {
  const std::string device = backend.id();
  const int architecture =
      is_native(device, Form::ptx) ? TRY(cuda::architecture_of(device)) : default_architecture;
  CompiledCudaCpp compiled = TRY(compile_cuda_cpp(input.source, architecture));
  PtxProgram program = TRY(PtxProgram::create({.ptx = std::move(compiled.ptx),
                                               .lines = std::move(compiled.lines),
                                               .diagnostics = std::move(compiled.warnings)},
                                              input.purpose));
  return std::make_unique<CudaCppProgram>(std::move(program), input);
}

}  // namespace wattlab::lab
