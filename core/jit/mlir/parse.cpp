#include "core/jit/mlir/parse.h"

#include <llvm/Support/SourceMgr.h>
#include <mlir/AsmParser/AsmParser.h>
#include <mlir/AsmParser/AsmParserState.h>
#include <mlir/Parser/Parser.h>

#include "core/jit/mlir/constants.h"
#include "core/jit/mlir/foreign_dialects.h"
#include "core/jit/mlir/nesting.h"
#include "core/jit/mlir/tensors.h"

namespace wattlab::jit {
namespace {

bool is_bytecode(const Source& source) { return source.text.starts_with("ML\xefR"); }

/// Exporters place each operation in the Python that it came from, or nowhere.
OwnedModule parse_with_own_lines(const Source& source, mlir::MLIRContext& context) {
  llvm::SourceMgr buffers;
  buffers.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(source.text, source.path), {});
  mlir::Block block;
  mlir::AsmParserState state;
  if (mlir::failed(mlir::parseAsmSourceFile(buffers, &block, &context, &state))) return {};
  for (const auto& definition : state.getOpDefs()) {
    const auto [line, column] = buffers.getLineAndColumn(definition.loc.Start);
    definition.op->setLoc(mlir::FileLineColLoc::get(&context, source.path, line, column));
  }
  return mlir::detail::constructContainerOpForParserIfNecessary<mlir::ModuleOp>(
      &block, &context, mlir::FileLineColLoc::get(&context, source.path, 0, 0));
}

/// The body of a named operation, such as `linalg.add`, is written nowhere.
void place_implied_operations(mlir::ModuleOp module) {
  module.walk<mlir::WalkOrder::PreOrder>([](mlir::Operation* operation) {
    if (mlir::isa<mlir::UnknownLoc>(operation->getLoc()) && operation->getParentOp() != nullptr) {
      operation->setLoc(operation->getParentOp()->getLoc());
    }
  });
}

Result<OwnedModule> read(const Source& source, mlir::MLIRContext& context, Messages& messages,
                         bool keeps_locations) {
  if (!is_bytecode(source)) TRY(check_nesting(source));
  OwnedModule module =
      keeps_locations || is_bytecode(source) || source.text.find(" loc(") == std::string::npos
          ? mlir::parseSourceString<mlir::ModuleOp>(source.text, &context, source.path)
          : parse_with_own_lines(source, context);
  if (!module) {
    Failed failure = messages.failure("this is not MLIR");
    explain_foreign_dialect(source, failure.value().diagnostics);
    return failure;
  }
  place_implied_operations(*module);
  return module;
}

bool is_declaration(mlir::Operation* symbol) {
  auto function = mlir::dyn_cast<mlir::FunctionOpInterface>(symbol);
  return function && function.isExternal();
}

bool holds_functions(mlir::ModuleOp module) {
  return contains(module, "func.func") || contains(module, "llvm.func") ||
         contains(module, "gpu.func");
}

/// Moves all that `inner` holds in front of it. A name that is taken gets a number, unless one of
/// the two only declares the other.
void merge(mlir::ModuleOp inner, mlir::SymbolTable& outer) {
  mlir::SymbolTable own(inner);
  for (auto symbol : llvm::to_vector(inner.getOps<mlir::SymbolOpInterface>())) {
    mlir::Operation* rival = symbol.getNameAttr() ? outer.lookup(symbol.getNameAttr()) : nullptr;
    if (rival == nullptr) continue;
    const bool are_alike = rival->getName() == symbol->getName() &&
                           rival->getAttr("function_type") == symbol->getAttr("function_type");
    if (are_alike && is_declaration(symbol)) {
      own.erase(symbol);
    } else if (are_alike && is_declaration(rival)) {
      outer.erase(rival);
    } else {
      std::string name = symbol.getName().str();
      for (int number = 2; outer.lookup(name) != nullptr || own.lookup(name) != nullptr; ++number) {
        name = fmt::format("{}_{}", symbol.getName().str(), number);
      }
      (void)own.rename(symbol, name);
    }
  }
  for (mlir::Operation& operation : llvm::make_early_inc_range(*inner.getBody())) {
    operation.moveBefore(inner);
    if (operation.hasAttr(mlir::SymbolTable::getSymbolAttrName())) outer.insert(&operation);
  }
  for (const mlir::NamedAttribute attribute : inner->getDiscardableAttrs()) {
    outer.getOp()->setAttr(attribute.getName(), attribute.getValue());
  }
  inner.erase();
}

void flatten(mlir::ModuleOp module) {
  auto inners = llvm::to_vector(module.getOps<mlir::ModuleOp>());
  llvm::erase_if(inners, std::not_fn(holds_functions));
  if (inners.empty()) return;
  for (mlir::ModuleOp inner : inners) inner.removeSymNameAttr();
  mlir::SymbolTable symbols(module);
  for (const mlir::ModuleOp inner : inners) {
    flatten(inner);
    merge(inner, symbols);
  }
}

}  // namespace

Result<OwnedModule> parse(const Source& source, mlir::MLIRContext& context, Messages& messages) {
  return read(source, context, messages, true);
}

Result<OwnedModule> parse_kernel(const Source& source, mlir::MLIRContext& context,
                                 Messages& messages) {
  OwnedModule module = TRY(read(source, context, messages, false));
  TRY(check_constants(*module, messages));
  flatten(*module);
  make_entries_dense(*module);
  return module;
}

}  // namespace wattlab::jit
