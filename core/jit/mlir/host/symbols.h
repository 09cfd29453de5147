#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/base/result.h"

namespace wattlab::jit {

using HostFunctions = std::map<std::string, void*, std::less<>>;

/// Finds external functions: among the host's, in the user's libraries, in MLIR's run-time
/// libraries, then in the process. The user's libraries stay loaded for as long as this lives.
class Symbols {
 public:
  static Result<Symbols> open(HostFunctions host, const std::vector<std::string>& libraries);

  /// Null if there is none.
  void* find(const std::string& name);
  /// What a linker would need to find the same symbols.
  const std::vector<std::string>& linked() const { return linked_; }

 private:
  struct Loaded {
    std::string path;
    std::shared_ptr<void> handle;
  };

  HostFunctions host_;
  std::vector<Loaded> libraries_;
  std::vector<std::string> linked_{"-lm"};
};

/// Loads the OpenMP library. Without it kernels run on one thread.
bool load_thread_library();

}  // namespace wattlab::jit
