#pragma once

#include <cstdlib>
#include <string>

namespace wattlab {

/// The user's Python, for references and Triton.
inline std::string python_interpreter() {
  const char* chosen = std::getenv("WATTLAB_PYTHON");
  return chosen != nullptr && *chosen != '\0' ? chosen : "python3";
}

}  // namespace wattlab
