#pragma once

#include <memory>

#include "core/backend/backend.h"

namespace wattlab::lab {

/// Pushes a kernel's data out of a device's caches, by reading a larger buffer on every core.
class CacheFlusher {
 public:
  static Result<CacheFlusher> create(Backend& backend);

  Status flush() const;

 private:
  std::shared_ptr<LoadedModule> module_;
  LaunchShape shape_;
  ParameterBytes parameters_;
};

}  // namespace wattlab::lab
