#pragma once

#include "core/jit/mil/print_formula.h"

namespace wattlab::jit {

/// Prints a Compute node as a `linalg.generic` of `formula`, and gives the name of the result.
std::string print_generic(MlirText& out, const FormulaPrinter::Names& tensors,
                          const mil::ir::Node& node, const mil::ir::Scalar& formula,
                          const std::string& destination);

}  // namespace wattlab::jit
