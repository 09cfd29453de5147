#pragma once

#include "core/jit/ptx/translate/lanes.h"

// The .approx functions on floats, as series that stay in the vector unit.

namespace wattlab::jit::simt {

Lanes power_of_two(const Lanes& x);
Lanes binary_logarithm(const Lanes& x);
Lanes sine(const Lanes& x);
Lanes cosine(const Lanes& x);
Lanes hyperbolic_tangent(const Lanes& x);

}  // namespace wattlab::jit::simt
