#pragma once

#include <optional>
#include <string>

#include "core/base/recent.h"
#include "core/jit/mlir/host/kernel.h"

namespace wattlab::jit {

/// The latest entries that were compiled, so that a sweep or a comparison compiles each once.
class CodeCache {
 public:
  /// All that decides the code and its report. Empty for a request that must be compiled afresh:
  /// one that asks to see the compiler at work, or loads libraries that may have changed.
  static std::optional<std::string> key_for(const Source& source, const CompileRequest& request);

  /// Null if it is not here, or if a kernel is still using it.
  std::shared_ptr<CompiledEntry> find(const std::string& key);
  void keep(std::string key, std::shared_ptr<CompiledEntry> entry);
  void clear() { entries_.clear(); }

 private:
  Recent<std::string, std::shared_ptr<CompiledEntry>> entries_;
};

}  // namespace wattlab::jit
