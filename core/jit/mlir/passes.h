#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/jit/mlir/ir.h"
#include "core/kernel/report.h"

namespace wattlab::jit {

/// Runs passes over a module one after another. After one has failed, the rest do nothing.
class Passes {
 public:
  /// The IR after each pass is added to `trace`, unless that is null.
  Passes(mlir::ModuleOp module, Messages& messages, std::vector<Listing>* trace);
  /// For another module, with the same messages and trace.
  Passes on(mlir::ModuleOp module) const { return {module, messages_, trace_}; }

  mlir::ModuleOp module() const { return module_; }
  Messages& messages() const { return messages_; }
  bool has(std::string_view prefix) const { return ok() && contains(module_, prefix); }

  /// `pipeline` is in MLIR's textual form.
  void run(std::string_view pipeline) { run_pipeline(pipeline, false); }
  /// Runs `pipeline` only if the name of some operation starts with `prefix`.
  void run_for(std::string_view prefix, std::string_view pipeline);
  /// Verifies the IR after each pass, as one should for a pipeline that is new.
  void run_verified(std::string_view pipeline) { run_pipeline(pipeline, true); }
  /// Runs one of Wattlab's own rewrites. It fails by emitting an error.
  void apply(const std::string& name, llvm::function_ref<void(mlir::ModuleOp)> rewrite);
  /// Counts the IR against the latest pass if it is not valid.
  void verify();

  bool ok() const { return failed_pass_.empty(); }
  /// A failure ends with a note that holds the IR that the pass failed on.
  Status status();

 private:
  class Watcher;

  void run_pipeline(std::string_view pipeline, bool verify_each);
  void finished(const std::string& name, Seconds time);
  void failed_on(const std::string& name, mlir::Operation* operation);

  mlir::ModuleOp module_;
  Messages& messages_;
  std::vector<Listing>* trace_;
  std::size_t traced_bytes_ = 0;
  std::string latest_pass_ = "parse";
  std::string failed_pass_;
  std::string failed_ir_;
};

}  // namespace wattlab::jit
