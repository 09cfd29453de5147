#include "core/jit/mlir/passes.h"

#include <mlir/IR/Verifier.h>
#include <mlir/Pass/Pass.h>
#include <mlir/Pass/PassInstrumentation.h>
#include <mlir/Pass/PassManager.h>
#include <mlir/Pass/PassRegistry.h>

#include "core/base/text.h"
#include "core/jit/mlir/listings.h"

namespace wattlab::jit {
namespace {

constexpr std::size_t max_trace_bytes = std::size_t{64} << 20;
constexpr std::size_t max_failed_ir_bytes = std::size_t{16} << 10;

/// `mlir-opt` wants the pipeline inside `builtin.module(…)`; here that is optional.
std::string_view without_anchor(std::string_view pipeline) {
  constexpr std::string_view anchor = "builtin.module(";
  pipeline = trim(pipeline);
  if (!pipeline.starts_with(anchor) || !pipeline.ends_with(')')) return pipeline;
  return trim(pipeline.substr(anchor.size(), pipeline.size() - anchor.size() - 1));
}

/// The parser of pipelines writes a line of text, the pipeline and a caret for each error.
std::string first_complaint(std::string_view complaints) {
  std::string_view line = split(complaints, '\n').front();
  constexpr std::string_view label = "error: ";
  if (const std::size_t start = line.find(label); start != std::string::npos) {
    line.remove_prefix(start + label.size());
  }
  return std::string(line);
}

/// A pass that runs on each function in turn is listed once, after the last.
bool is_last_of_its_kind(mlir::Operation* operation) {
  if (operation->getBlock() == nullptr) return true;
  for (auto* next = operation->getNextNode(); next != nullptr; next = next->getNextNode()) {
    if (next->getName() == operation->getName()) return false;
  }
  return true;
}

}  // namespace

class Passes::Watcher final : public mlir::PassInstrumentation {
 public:
  explicit Watcher(Passes& passes) : passes_(passes) {}

  void runBeforePass(mlir::Pass*, mlir::Operation*) override { starts_.push_back(Clock::now()); }

  void runAfterPass(mlir::Pass* pass, mlir::Operation* operation) override {
    Seconds& time = times_[pass];
    time += elapsed_since(starts_.pop_back_val());
    if (pass->getArgument().empty() || !is_last_of_its_kind(operation)) return;
    passes_.finished(pass->getArgument().str(), std::exchange(time, {}));
  }

  void runAfterPassFailed(mlir::Pass* pass, mlir::Operation* operation) override {
    starts_.pop_back();
    if (!pass->getArgument().empty()) passes_.failed_on(pass->getArgument().str(), operation);
  }

 private:
  Passes& passes_;
  llvm::SmallVector<Instant> starts_;
  llvm::DenseMap<mlir::Pass*, Seconds> times_;
};

Passes::Passes(mlir::ModuleOp module, Messages& messages, std::vector<Listing>* trace)
    : module_(module), messages_(messages), trace_(trace) {}

void Passes::run_for(std::string_view prefix, std::string_view pipeline) {
  if (has(prefix)) run(pipeline);
}

void Passes::run_pipeline(std::string_view pipeline, bool verify_each) {
  if (!ok()) return;
  mlir::PassManager manager(module_.getContext(), mlir::ModuleOp::getOperationName());
  std::string complaints;
  llvm::raw_string_ostream stream(complaints);
  if (mlir::failed(mlir::parsePassPipeline(without_anchor(pipeline), manager, stream))) {
    module_.emitError("the pipeline is not valid: " + first_complaint(complaints));
    failed_pass_ = "the pipeline";
    return;
  }
  manager.enableVerifier(verify_each);
  manager.addInstrumentation(std::make_unique<Watcher>(*this));
  if (mlir::failed(manager.run(module_)) && ok()) failed_pass_ = "the pipeline";
}

void Passes::apply(const std::string& name, llvm::function_ref<void(mlir::ModuleOp)> rewrite) {
  if (!ok()) return;
  bool erred = false;
  const mlir::ScopedDiagnosticHandler notice(module_.getContext(), [&](mlir::Diagnostic& said) {
    erred = erred || said.getSeverity() == mlir::DiagnosticSeverity::Error;
    return mlir::failure();
  });
  const Instant start = Clock::now();
  rewrite(module_);
  if (erred) {
    failed_on(name, module_);
  } else {
    finished(name, elapsed_since(start));
  }
}

void Passes::verify() {
  if (ok() && mlir::failed(mlir::verify(module_))) failed_on(latest_pass_, module_);
}

void Passes::finished(const std::string& name, Seconds time) {
  latest_pass_ = name;
  if (trace_ == nullptr) return;
  Listing listing =
      traced_bytes_ < max_trace_bytes
          ? list_mlir(name, module_, messages_)
          : Listing{name, "// Left out: the trace is over " + format_bytes(max_trace_bytes) + "\n"};
  listing.pass_time = time;
  traced_bytes_ += listing.text.size();
  trace_->push_back(std::move(listing));
}

void Passes::failed_on(const std::string& name, mlir::Operation* operation) {
  if (!ok()) return;
  failed_pass_ = name;
  failed_ir_ = print(operation);
  if (failed_ir_.size() > max_failed_ir_bytes) {
    failed_ir_.resize(failed_ir_.rfind('\n', max_failed_ir_bytes) + 1);
    failed_ir_ += "…";
  }
}

Status Passes::status() {
  if (ok()) return {};
  if (!failed_ir_.empty()) {
    messages_.add({{messages_.place(module_.getLoc()).file, {}},
                   Severity::note,
                   fmt::format("{} failed on this IR:\n{}", failed_pass_, trim(failed_ir_))});
  }
  return messages_.failure(failed_pass_ + " failed");
}

}  // namespace wattlab::jit
