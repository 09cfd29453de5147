#include "core/jit/mlir/ir.h"

#include <mlir/InitAllDialects.h>
#include <mlir/InitAllExtensions.h>
#include <mlir/InitAllPasses.h>
#include <mlir/Target/LLVMIR/Dialect/All.h>

#include <mutex>

namespace wattlab::jit {
namespace {

constexpr std::size_t max_diagnostics = 100;
constexpr std::int64_t max_printed_elements = 64;

Severity severity_of(const mlir::Diagnostic& diagnostic) {
  switch (diagnostic.getSeverity()) {
    case mlir::DiagnosticSeverity::Error:
      return Severity::error;
    case mlir::DiagnosticSeverity::Warning:
      return Severity::warning;
    default:
      return Severity::note;
  }
}

}  // namespace

std::unique_ptr<mlir::MLIRContext> make_context() {
  static std::once_flag registered;
  std::call_once(registered, mlir::registerAllPasses);
  mlir::DialectRegistry registry;
  mlir::registerAllDialects(registry);
  mlir::registerAllExtensions(registry);
  mlir::registerAllToLLVMIRTranslations(registry);
  auto context =
      std::make_unique<mlir::MLIRContext>(registry, mlir::MLIRContext::Threading::DISABLED);
  context->printOpOnDiagnostic(false);
  // Wattlab's own rewrites make operations of these dialects outside any pass.
  for (const char* name : {"affine", "arith", "bufferization", "func", "linalg", "llvm", "math",
                           "memref", "scf", "tensor", "vector"}) {
    context->getOrLoadDialect(name);
  }
  return context;
}

Messages::Messages(mlir::MLIRContext& context, std::string path)
    : path_(std::move(path)),
      handler_(&context, [this](mlir::Diagnostic& diagnostic) { collect(diagnostic); }) {}

void Messages::collect(mlir::Diagnostic& diagnostic) {
  const Severity severity = severity_of(diagnostic);
  if (diagnostics_.size() >= max_diagnostics &&
      (severity != Severity::error || has_errors(diagnostics_))) {
    return;
  }
  add({place(diagnostic.getLocation()), severity, diagnostic.str()});
  for (const mlir::Diagnostic& note : diagnostic.getNotes()) {
    add({place(note.getLocation()), Severity::note, note.str()});
  }
}

Location Messages::place(mlir::Location location) const {
  const auto found = location->findInstanceOf<mlir::FileLineColRange>();
  if (!found) return {path_, {}};
  return {found.getFilename().str(),
          {static_cast<int>(found.getStartLine()), static_cast<int>(found.getStartColumn())}};
}

int Messages::line_of(mlir::Location location) const {
  const auto found = location->findInstanceOf<mlir::FileLineColRange>();
  return found && found.getFilename() == path_ ? static_cast<int>(found.getStartLine()) : 0;
}

Failed Messages::failure(std::string_view otherwise) {
  if (!has_errors(diagnostics_)) {
    diagnostics_.insert(diagnostics_.begin(),
                        {{path_, {}}, Severity::error, std::string(otherwise)});
  }
  return failed(take());
}

std::string print(mlir::Operation* operation, mlir::AsmState::LocationMap* places) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  mlir::AsmState state(operation,
                       mlir::OpPrintingFlags()
                           .elideLargeElementsAttrs(max_printed_elements)
                           .elideLargeResourceString(max_printed_elements),
                       places);
  operation->print(stream, state);
  return text;
}

mlir::Type with_element(mlir::Type type, mlir::Type element) {
  auto shaped = mlir::dyn_cast<mlir::ShapedType>(type);
  return shaped ? shaped.clone(element) : element;
}

bool contains(mlir::Operation* root, std::string_view prefix) {
  return root
      ->walk([&](mlir::Operation* operation) {
        return operation->getName().getStringRef().starts_with(prefix)
                   ? mlir::WalkResult::interrupt()
                   : mlir::WalkResult::advance();
      })
      .wasInterrupted();
}

}  // namespace wattlab::jit
