#pragma once

#include <string>
#include <vector>

#include "core/jit/mlir/compiler.h"

namespace wattlab::testing {

/// A request for the default entry of `source`, with `data` as its arguments in order.
Result<CompileRequest> request_for(jit::MlirCompiler& compiler, const Source& source,
                                   const std::vector<Tensor>& data, const CompileOptions& options);

/// Compiles `text` as k.mlir and binds `data`.
Result<std::unique_ptr<Kernel>> prepare_mlir(jit::MlirCompiler& compiler, const std::string& text,
                                             const std::vector<Tensor>& data,
                                             const CompileOptions& options = {});

/// The buffers and then the results after one launch.
Result<std::vector<Tensor>> launch_once(Kernel& kernel);

Result<std::vector<Tensor>> run_mlir(jit::MlirCompiler& compiler, const std::string& text,
                                     const std::vector<Tensor>& data,
                                     const CompileOptions& options = {});

/// Whole numbers from -4 to 4, so that sums are exact in any order.
Tensor small_integers(ElementType type, const Shape& shape, unsigned seed);

}  // namespace wattlab::testing
