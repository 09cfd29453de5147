#include <mlir/Dialect/GPU/IR/GPUDialect.h>
#include <mlir/IR/IRMapping.h>

#include "core/jit/mlir/gpu/gpu.h"
#include "core/jit/mlir/gpu/schedules.h"
#include "core/jit/mlir/memory/accesses.h"

namespace wattlab::jit {
namespace {

using mlir::linalg::LinalgOp;

/// True for a short function of numbers that calls no other, such as an activation.
bool is_formula(mlir::func::FuncOp function) {
  constexpr std::size_t most_operations = 256;
  return function && function.getBody().hasOneBlock() &&
         llvm::none_of(function.getArgumentTypes(), llvm::IsaPred<mlir::ShapedType>) &&
         llvm::none_of(function.getResultTypes(), llvm::IsaPred<mlir::ShapedType>) &&
         llvm::all_of(function.front(),
                      [](mlir::Operation& inner) { return mlir::isMemoryEffectFree(&inner); }) &&
         collect<mlir::Operation*>(function).size() <= most_operations;
}

/// A kernel cannot call the host's functions. Upstream's inliner would also join a model's layers.
void inline_formulas(mlir::ModuleOp module) {
  const mlir::SymbolTable symbols(module);
  for (bool changed = true; std::exchange(changed, false);) {
    for (auto call : collect<mlir::func::CallOp>(module)) {
      auto callee = symbols.lookup<mlir::func::FuncOp>(call.getCallee());
      if (!is_formula(callee)) continue;
      mlir::OpBuilder builder(call);
      mlir::IRMapping mapping;
      mapping.map(callee.getArguments(), call.getOperands());
      for (mlir::Operation& inner : callee.front().without_terminator()) {
        builder.clone(inner, mapping);
      }
      for (auto [result, value] :
           llvm::zip(call->getResults(), callee.front().back().getOperands())) {
        result.replaceAllUsesWith(mapping.lookup(value));
      }
      call.erase();
      changed = true;
    }
  }
}

void note_reordering(const grids::Fusion& fusion) {
  for (const grids::Step& step : fusion.steps) {
    if (llvm::any_of(step.combiners, llvm::IsaPred<mlir::arith::AddFOp, mlir::arith::MulFOp>)) {
      mlir::emitRemark(step.operation.getLoc())
          << "summed in another order on the GPU; -O1 keeps the written order";
    }
  }
}

void write_kernel(const grids::Fusion& fusion, int architecture) {
  // All operands are defined there.
  Code code(fusion.steps.back().operation);
  code.setLoc(fusion.steps[fusion.seed].operation.getLoc());
  const grids::Space space(code, fusion);
  if (fusion.contraction) return grids::write_product(code, fusion, space, architecture >= ampere);
  if (fusion.reduces()) return grids::write_reduction(code, fusion, space);
  grids::write_map(code, fusion, space);
}

}  // namespace

bool indexes_by_hand(mlir::ModuleOp module) {
  constexpr std::array prefixes{"affine.",        "memref.load",   "memref.store",
                                "memref.subview", "memref.atomic", "memref.reinterpret_cast",
                                "tensor.extract", "tensor.insert", "vector."};
  return llvm::any_of(prefixes, [&](const char* prefix) { return contains(module, prefix); });
}

void prepare_for_grids(Passes& passes) {
  if (passes.has("func.call")) passes.apply("wattlab-inline-formulas", inline_formulas);
  if (passes.has("linalg.fill")) passes.apply("wattlab-separate-fills", grids::separate_fills);
}

void tune_grids(Passes& passes, int architecture) {
  if (!passes.has("linalg.") && !passes.has("memref.copy")) return;
  for (const char* dialect : {"gpu", "nvgpu"})
    passes.module().getContext()->getOrLoadDialect(dialect);
  passes.apply("wattlab-tune-grids", [&](mlir::ModuleOp module) {
    copies_to_linalg(module);
    llvm::SetVector<mlir::Operation*> replaced;
    for (const LinalgOp first : collect<LinalgOp>(module)) {
      if (replaced.contains(first) || is_on_device(first)) continue;
      const auto fusion = grids::fuse_from(first);
      if (!fusion) continue;
      if (llvm::any_of(fusion->streams,
                       [](const auto& stream) { return stream.stored.has_value(); })) {
        write_kernel(*fusion, architecture);
        note_reordering(*fusion);
      }
      for (const grids::Step& step : fusion->steps) replaced.insert(step.operation);
    }
    for (mlir::Operation* operation : replaced) operation->erase();
  });
  passes.verify();
  passes.run("canonicalize");
}

}  // namespace wattlab::jit
