#pragma once

#include "core/mil/ops/ir/interpret.h"
#include "core/mil/program.h"

namespace wattlab::jit {

/// Weights as places in a few blocks of bytes. LLVM takes minutes over a function with thousands
/// of parameters, so a large model is passed the blocks.
struct WeightPools {
  struct Place {
    std::size_t pool = 0;
    std::size_t offset = 0;
  };

  std::vector<Tensor> pools;
  std::unordered_map<const mil::ir::Node*, Place> places;
};

/// Weights that lie in one of the program's mapped files stay there. The others move to one new
/// block, and `known` then refers to that. Empty where there are only a few.
WeightPools pool_weights(std::span<const mil::ir::Node* const> given, mil::ir::Known& known,
                         const mil::Program& program);

}  // namespace wattlab::jit
