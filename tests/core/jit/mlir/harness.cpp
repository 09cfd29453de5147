#include "tests/core/jit/mlir/harness.h"

#include <random>

namespace wattlab::testing {

Result<CompileRequest> request_for(jit::MlirCompiler& compiler, const Source& source,
                                   const std::vector<Tensor>& data, const CompileOptions& options) {
  const Description description = TRY(compiler.describe(source));
  CompileRequest request{.entry = description.entries.front(), .options = options};
  for (const Signature& entry : description.entries) {
    if (entry.name == description.default_entry) request.entry = entry;
  }
  for (std::size_t i = 0; i < data.size(); ++i) {
    const Parameter& parameter = request.entry.parameters.at(i);
    request.arguments.push_back({parameter.name, parameter.passing, data[i]});
  }
  return request;
}

Result<std::unique_ptr<Kernel>> prepare_mlir(jit::MlirCompiler& compiler, const std::string& text,
                                             const std::vector<Tensor>& data,
                                             const CompileOptions& options) {
  const Source source{"k.mlir", text};
  const CompileRequest request = TRY(request_for(compiler, source, data, options));
  std::unique_ptr<Kernel> kernel = TRY(compiler.compile(source, request));
  TRY(kernel->bind(request.arguments));
  return kernel;
}

Result<std::vector<Tensor>> launch_once(Kernel& kernel) {
  TRY(kernel.launch(1));
  const Outputs outputs = TRY(kernel.read());
  std::vector<Tensor> tensors;
  tensors.reserve(outputs.buffers.size() + outputs.results.size());
  for (const NamedTensor& buffer : outputs.buffers) tensors.push_back(buffer.tensor);
  for (const NamedTensor& result : outputs.results) tensors.push_back(result.tensor);
  return tensors;
}

Result<std::vector<Tensor>> run_mlir(jit::MlirCompiler& compiler, const std::string& text,
                                     const std::vector<Tensor>& data,
                                     const CompileOptions& options) {
  const std::unique_ptr<Kernel> kernel = TRY(prepare_mlir(compiler, text, data, options));
  return launch_once(*kernel);
}

Tensor small_integers(ElementType type, const Shape& shape, unsigned seed) {
  Tensor tensor = Tensor::zeros(type, shape).value();
  std::minstd_rand random(seed + 1);
  for (std::size_t i = 0; i < tensor.size(); ++i) {
    tensor.set(i, static_cast<std::int64_t>(random() % 9) - 4);
  }
  return tensor;
}

}  // namespace wattlab::testing
