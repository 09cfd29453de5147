#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/base/diagnostic.h"
#include "core/base/units.h"

namespace wattlab {

/// What one op of a model did in a profiled run.
struct Layer {
  /// Of its output.
  std::string name;
  std::string op;
  Seconds time{};
};

struct LayerProfile {
  std::vector<Layer> layers;
};

}  // namespace wattlab
