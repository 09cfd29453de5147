#pragma once

// What the engine's compiler takes, and how a compiled program reads and writes memory. Apple
// documents next to none of it, so each rule names the public report that it comes from.

#include <span>

#include "core/mil/program.h"

namespace wattlab::stand_in {

/// An entry of `LiveInputList` or `LiveOutputList`. The strides are in bytes.
struct LiveTensor {
  std::string variable;
  mil::Type type;
  std::size_t batches = 1, channels = 1, depth = 1, height = 1, width = 1;
  std::size_t batch_stride = 0, plane_stride = 0, depth_stride = 0, row_stride = 0;

  std::size_t bytes() const { return batches * batch_stride; }
};

struct CompiledProgram {
  mil::Program program;
  /// In the order in which a request's indices count them.
  std::vector<LiveTensor> inputs;
  std::vector<LiveTensor> outputs;
  /// The latest run, so that timing does not mean interpreting the same thing again.
  std::vector<std::string> last_inputs;
  std::vector<Tensor> last_outputs;
};

/// Fails with the reason that the real compiler would keep to itself.
Result<CompiledProgram> compile_program(mil::Program program, std::string_view chip);

/// The memory of a surface for each live input and output.
Status run_program(CompiledProgram& compiled, std::span<std::string* const> inputs,
                   std::span<std::string* const> outputs);

}  // namespace wattlab::stand_in
