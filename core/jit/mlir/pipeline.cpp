#include "core/jit/mlir/pipeline.h"

#include <fmt/ranges.h>
#include <mlir/AsmParser/AsmParser.h>
#include <mlir/Dialect/Arith/Utils/Utils.h>
#include <mlir/Dialect/Bufferization/IR/Bufferization.h>
#include <mlir/Dialect/ControlFlow/IR/ControlFlowOps.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/Linalg/Transforms/Transforms.h>
#include <mlir/Dialect/Transform/Transforms/TransformInterpreterUtils.h>
#include <mlir/Dialect/Vector/Transforms/LoweringPatterns.h>
#include <mlir/Pass/PassManager.h>
#include <mlir/Pass/PassRegistry.h>
#include <mlir/Target/LLVMIR/LLVMTranslationInterface.h>
#include <mlir/Transforms/GreedyPatternRewriteDriver.h>

#include "core/base/text.h"
#include "core/jit/mlir/constants.h"
#include "core/jit/mlir/host/runtime.h"
#include "core/jit/mlir/memory/partial_writes.h"
#include "core/jit/mlir/memory/unwritten.h"
#include "core/jit/mlir/narrow_floats.h"
#include "core/jit/mlir/narrow_index.h"
#include "core/jit/mlir/odd_widths.h"
#include "core/jit/mlir/outline.h"
#include "core/jit/mlir/sanitize.h"
#include "core/jit/mlir/tensors.h"
#include "core/jit/mlir/threads.h"
#include "core/jit/mlir/tune/nest.h"
#include "core/kernel/pipeline_listing.h"

namespace wattlab::jit {
namespace {

namespace linalg = mlir::linalg;
namespace memref = mlir::memref;
namespace scf = mlir::scf;
using mlir::func::FuncOp;

constexpr llvm::StringLiteral script_entry = "__transform_main";
/// Upstream's deallocation leaves alone what has this attribute.
constexpr llvm::StringLiteral manual = "bufferization.manual_deallocation";

mlir::Operation* find_script_entry(mlir::ModuleOp module) {
  for (auto symbol : collect<mlir::SymbolOpInterface>(module)) {
    if (symbol.getName() == script_entry) return symbol;
  }
  return nullptr;
}

/// Takes a script out of the module that it is written in, so that it cannot match itself.
OwnedModule extract_script(mlir::ModuleOp module) {
  OwnedModule script = mlir::ModuleOp::create(module.getLoc());
  script.get()->setAttr("transform.with_named_sequence", mlir::UnitAttr::get(module.getContext()));
  for (mlir::Operation& operation : llvm::make_early_inc_range(*module.getBody())) {
    if (operation.getName().getDialectNamespace() == "transform" ||
        operation.hasAttr("transform.with_named_sequence")) {
      operation.moveBefore(script->getBody(), script->getBody()->end());
    }
  }
  return script;
}

void interpret(mlir::ModuleOp script, mlir::ModuleOp payload) {
  mlir::Operation* entry = find_script_entry(script);
  if (entry == nullptr) {
    script.emitError("the script has no transform.named_sequence @") << script_entry;
  } else if (mlir::failed(mlir::transform::applyTransformNamedSequence(
                 payload, entry, nullptr, mlir::transform::TransformOptions()))) {
    entry->emitError("stopped");
  }
}

/// Upstream expands a softmax only on tensors. The result is copied, so it may replace the input.
linalg::SoftmaxOp on_tensors(mlir::IRRewriter& rewriter, linalg::SoftmaxOp softmax) {
  namespace bufferization = mlir::bufferization;
  const mlir::Location at = softmax.getLoc();
  const mlir::Value from = softmax.getInput();
  const mlir::Value to = softmax.getOutput();
  const mlir::Value input = bufferization::ToTensorOp::create(
      rewriter, at, memref::getTensorTypeFromMemRefType(from.getType()), from, true, false);
  const mlir::Value space = mlir::tensor::EmptyOp::create(
      rewriter, at, memref::getMixedSizes(rewriter, at, to), mlir::getElementTypeOrSelf(to));
  auto result = linalg::SoftmaxOp::create(rewriter, at, space.getType(), input, space,
                                          softmax.getDimension());
  bufferization::MaterializeInDestinationOp::create(rewriter, at, mlir::Type(),
                                                    result->getResult(0), to, false, true);
  rewriter.eraseOp(softmax);
  rewriter.setInsertionPoint(result);
  return result;
}

/// LLVM aborts on them where the processor has none.
void refuse_scalable_vectors(Passes& passes) {
  const auto is_scalable = [](mlir::Type type) {
    const auto vector = mlir::dyn_cast<mlir::VectorType>(type);
    return vector && vector.isScalable();
  };
  passes.module().walk<mlir::WalkOrder::PreOrder>([&](mlir::Operation* operation) {
    if (llvm::none_of(operation->getResultTypes(), is_scalable) &&
        !operation->getName().getStringRef().ends_with(".vscale")) {
      return mlir::WalkResult::advance();
    }
    passes.apply("wattlab-check-vector-sizes", [&](mlir::ModuleOp) {
      operation->emitError("scalable vectors are not supported; give the vector a fixed size");
    });
    return mlir::WalkResult::interrupt();
  });
}

/// Upstream starts a softmax's maximum from NaN, which makes each step slower. A row of NaN gives
/// NaN either way.
void start_from_minus_infinity(mlir::Operation* first, mlir::Operation* end) {
  for (mlir::Operation& operation : llvm::make_range(first->getIterator(), end->getIterator())) {
    auto constant = mlir::dyn_cast<mlir::arith::ConstantFloatOp>(operation);
    if (!constant || !constant.value().isNaN()) continue;
    const llvm::fltSemantics& format = constant.value().getSemantics();
    if (!llvm::APFloat::semanticsHasInf(format)) continue;
    constant.setValueAttr(
        mlir::FloatAttr::get(constant.getType(), llvm::APFloat::getInf(format, true)));
  }
}

/// Expands the linalg operations that have no lowering of their own.
void decompose(mlir::ModuleOp module) {
  mlir::IRRewriter rewriter(module.getContext());
  for (auto softmax : collect<linalg::SoftmaxOp>(module)) {
    rewriter.setInsertionPoint(softmax);
    if (softmax.hasPureBufferSemantics()) softmax = on_tensors(rewriter, softmax);
    mlir::Operation* before = softmax->getPrevNode();
    if (!softmax.hasPureTensorSemantics()) {
      softmax.emitError("linalg.softmax needs two tensors or two memrefs");
    } else if (const auto values = softmax.decomposeOperation(rewriter); mlir::succeeded(values)) {
      start_from_minus_infinity(before ? before->getNextNode() : &softmax->getBlock()->front(),
                                softmax);
      rewriter.replaceOp(softmax, *values);
    }
  }
  for (auto pack : collect<linalg::PackOp>(module)) {
    rewriter.setInsertionPoint(pack);
    (void)linalg::lowerPack(rewriter, pack);
  }
  for (auto unpack : collect<linalg::UnPackOp>(module)) {
    rewriter.setInsertionPoint(unpack);
    (void)linalg::lowerUnPack(rewriter, unpack);
  }
}

void keep_only_entry_public(mlir::ModuleOp module, const std::string& entry) {
  for (auto function : module.getOps<FuncOp>()) {
    if (function.getName() == entry) {
      function.setPublic();
    } else {
      function.setPrivate();
    }
  }
}

/// The last operation of the buffer's block that uses it or a view of it; null if it escapes.
mlir::Operation* last_use(memref::AllocOp allocation) {
  mlir::Operation* last = allocation;
  llvm::SmallVector<mlir::Value> aliases{allocation};
  llvm::DenseSet<mlir::Value> seen;
  while (!aliases.empty()) {
    const mlir::Value alias = aliases.pop_back_val();
    for (mlir::Operation* user : alias.getUsers()) {
      mlir::Operation* ancestor = allocation->getBlock()->findAncestorOpInBlock(*user);
      auto store = mlir::dyn_cast<memref::StoreOp>(user);
      if (ancestor == nullptr || user->hasTrait<mlir::OpTrait::IsTerminator>() ||
          mlir::isa<memref::DeallocOp, memref::ExtractAlignedPointerAsIndexOp>(user) ||
          (store && store.getValue() == alias)) {
        return nullptr;
      }
      if (last->isBeforeInBlock(ancestor)) last = ancestor;
      for (const mlir::Value result : user->getResults()) {
        if (mlir::isa<mlir::BaseMemRefType>(result.getType()) && seen.insert(result).second) {
          aliases.push_back(result);
        }
      }
    }
  }
  return last;
}

/// Frees each temporary after its last use. True if others are left that could pile up in a loop.
bool free_temporaries(mlir::ModuleOp module) {
  bool piles_up = false;
  // The arrays of a sparse tensor grow in loops and calls, and that frees their old memory.
  const bool arrays_grow = contains(module, "memref.realloc");
  for (auto allocation : collect<memref::AllocOp>(module)) {
    if (allocation->hasAttr(manual)) continue;
    if (arrays_grow && allocation.getType().getRank() == 1) continue;
    if (mlir::Operation* last = last_use(allocation)) {
      mlir::OpBuilder builder(module.getContext());
      builder.setInsertionPointAfter(last);
      memref::DeallocOp::create(builder, allocation.getLoc(), allocation)
          ->setAttr(manual, builder.getUnitAttr());
      allocation->setAttr(manual, builder.getUnitAttr());
    } else {
      auto function = mlir::dyn_cast<FuncOp>(allocation->getParentOp());
      piles_up = piles_up || !function || function.isPrivate();
    }
  }
  return piles_up;
}

/// Upstream's deallocation refuses branches that loop, and operations of unknown effect.
bool can_track_ownership(mlir::ModuleOp module) {
  OwnedModule trial = module.clone();
  const mlir::ScopedDiagnosticHandler quiet(module.getContext(), [](mlir::Diagnostic&) {});
  mlir::PassManager manager(module.getContext());
  return mlir::succeeded(mlir::parsePassPipeline("ownership-based-buffer-deallocation", manager)) &&
         mlir::succeeded(manager.run(*trial));
}

/// Upstream's lowering of `expand_shape` crashes where one dimension becomes several dynamic ones.
void split_dimensions(mlir::ModuleOp module) {
  for (auto expand : collect<memref::ExpandShapeOp>(module)) {
    const mlir::MemRefType type = expand.getResultType();
    if (type.getNumDynamicDims() <= expand.getSrcType().getNumDynamicDims()) continue;
    mlir::ImplicitLocOpBuilder code(expand.getLoc(), expand);
    const auto as_typed = [&](std::int64_t fixed, mlir::Value computed) -> mlir::OpFoldResult {
      if (mlir::ShapedType::isDynamic(fixed)) return computed;
      return code.getIndexAttr(fixed);
    };
    auto source = memref::ExtractStridedMetadataOp::create(code, expand.getSrc());
    const auto [fixed_strides, fixed_offset] = type.getStridesAndOffset();
    auto sizes = expand.getMixedOutputShape();
    llvm::SmallVector<mlir::OpFoldResult> strides(sizes.size());
    for (const auto [from, group] : llvm::enumerate(expand.getReassociationIndices())) {
      mlir::Value stride = source.getStrides()[from];
      for (const std::int64_t axis : llvm::reverse(group)) {
        const mlir::Value size =
            mlir::getValueOrCreateConstantIndexOp(code, code.getLoc(), sizes[axis]);
        sizes[axis] = as_typed(type.getDimSize(axis), size);
        strides[axis] = as_typed(fixed_strides[axis], stride);
        stride = mlir::arith::MulIOp::create(code, stride, size);
      }
    }
    expand->replaceAllUsesWith(memref::ReinterpretCastOp::create(
        code, type, source.getBaseBuffer(), as_typed(fixed_offset, source.getOffset()), sizes,
        strides));
    expand.erase();
  }
}

/// Upstream's own assertions print and abort. These stop the launch and name the line.
Diagnostics number_checks(mlir::ModuleOp module, const Messages& messages) {
  auto builder = mlir::OpBuilder::atBlockEnd(module.getBody());
  auto handler = FuncOp::create(builder, module.getLoc(), failed_check_function,
                                builder.getFunctionType({builder.getI64Type()}, {}));
  handler.setPrivate();
  Diagnostics checks;
  for (auto check : collect<mlir::cf::AssertOp>(module)) {
    const mlir::Location at = check.getLoc();
    builder.setInsertionPoint(check);
    auto branch = scf::IfOp::create(builder, at, check.getArg(), true);
    builder.setInsertionPointToStart(branch.elseBlock());
    const mlir::Value number =
        mlir::arith::ConstantOp::create(builder, at, builder.getI64IntegerAttr(std::ssize(checks)));
    mlir::func::CallOp::create(builder, at, handler, number);
    checks.push_back({messages.place(at), Severity::error, check.getMsg().str()});
    check.erase();
  }
  return checks;
}

/// Upstream's pass for vectors always converts with a 64-bit index, so this does its first half.
void simplify_vectors(mlir::ModuleOp module) {
  namespace vector = mlir::vector;
  mlir::RewritePatternSet patterns(module.getContext());
  vector::populateVectorBitCastLoweringPatterns(patterns);
  vector::populateVectorBroadcastLoweringPatterns(patterns);
  vector::populateVectorContractLoweringPatterns(patterns, vector::VectorContractLowering::Dot);
  vector::populateVectorMaskOpLoweringPatterns(patterns);
  vector::populateVectorShapeCastLoweringPatterns(patterns);
  vector::populateVectorInterleaveLoweringPatterns(patterns);
  vector::populateVectorTransposeLoweringPatterns(patterns,
                                                  vector::VectorTransposeLowering::EltWise);
  vector::populateVectorTransferLoweringPatterns(patterns, 1);
  vector::populateVectorMaskMaterializationPatterns(patterns, true);
  vector::populateVectorInsertExtractStridedSliceTransforms(patterns);
  vector::populateVectorRankReducingFMAPattern(patterns);
  vector::populateVectorGatherLoweringPatterns(patterns);
  (void)mlir::applyPatternsGreedily(module, std::move(patterns));
}

void expand_scans(mlir::ModuleOp module) {
  mlir::RewritePatternSet patterns(module.getContext());
  mlir::vector::populateVectorScanLoweringPatterns(patterns);
  (void)mlir::applyPatternsGreedily(module, std::move(patterns));
}

/// MLIR's runner utilities would read a descriptor of 32-bit sizes as one of 64-bit sizes.
void refuse_printing_of_memrefs(mlir::ModuleOp module) {
  for (auto function : module.getOps<FuncOp>()) {
    if (!function.isExternal() || !function.getName().starts_with("printMemref")) continue;
    function.emitError() << function.getName() << " needs a 64-bit index";
  }
}

bool is_translatable(mlir::Operation* operation) {
  mlir::Dialect* dialect = operation->getDialect();
  return dialect != nullptr && mlir::isa<mlir::LLVMTranslationDialectInterface>(dialect);
}

/// The translation would blame a cast next to the operation that is left, and name no line.
void refuse_leftovers(mlir::ModuleOp module) {
  const auto all = collect<mlir::Operation*>(module);
  if (const auto* left = llvm::find_if_not(all, is_translatable); left != all.end()) {
    (*left)->emitError() << "the default pipeline cannot lower this "
                         << (*left)->getName().getStringRef()
                         << "; lower it with a pipeline of your own";
  } else if (const auto* cast = llvm::find_if(all, llvm::IsaPred<mlir::UnrealizedConversionCastOp>);
             cast != all.end()) {
    (*cast)->emitError() << "the default pipeline cannot convert this "
                         << (*cast)->getOperandTypes() << " to " << (*cast)->getResultTypes();
  }
}

}  // namespace

Schedule apply_schedule(Passes& passes, const MlirOptions& options) {
  OwnedModule script = extract_script(passes.module());
  const bool has_file = !options.transform.text.empty();
  const bool has_script = has_file || find_script_entry(*script) != nullptr;
  if (has_script) {
    passes.apply("transform-interpreter", [&](mlir::ModuleOp module) {
      if (has_file) {
        auto parsed = parse(options.transform, *module.getContext(), passes.messages());
        if (!parsed) {
          for (const Diagnostic& said : parsed.error().diagnostics) passes.messages().add(said);
          module.emitError("the transform script is not valid");
          return;
        }
        script = std::move(*parsed);
      }
      interpret(*script, module);
    });
    passes.verify();
  }
  const bool has_pipeline = !trim(options.pipeline).empty();
  if (has_pipeline) passes.run_verified(options.pipeline);
  return {has_script, has_pipeline};
}

void lower_to_linalg(Passes& passes, const Plan& plan) {
  if (!plan.entry.empty()) keep_only_entry_public(passes.module(), plan.entry);
  passes.run("symbol-dce");
  refuse_scalable_vectors(passes);
  passes.run_for("tosa.",
                 "func.func(tosa-to-scf,tosa-to-linalg-named,tosa-to-linalg,tosa-to-tensor,"
                 "tosa-to-arith{include-apply-rescale})");
  passes.run_for("shape.",
                 "func.func(shape-to-shape-lowering),convert-shape-constraints,canonicalize,"
                 "convert-shape-to-std");
  passes.run_for("quant.", "func.func(lower-quant-ops),strip-func-quant-types,canonicalize");
  if (passes.has("linalg.softmax") || passes.has("linalg.pack") || passes.has("linalg.unpack")) {
    passes.apply("wattlab-decompose", decompose);
  }
  passes.run_for("tensor.pad", "convert-tensor-to-linalg");
  passes.run("convert-elementwise-to-linalg");
  pin_inits(passes.module());
  // Before anything is folded, which could hide an access that is out of bounds.
  if (plan.sanitize) add_bounds_checks(passes);
  passes.run("canonicalize");
}

void bufferize(Passes& passes) {
  if (!passes.ok()) return;
  // The user's own allocations are the user's to free.
  passes.module().walk([](mlir::Operation* operation) {
    if (mlir::isa<memref::AllocOp, memref::DeallocOp>(operation)) {
      operation->setAttr(manual, mlir::UnitAttr::get(operation->getContext()));
    }
  });
  if (!uses_tensors(passes.module())) return;
  fill_large_splats(passes);
  separate_empty_tensors(passes.module());
  give_tensors_memory(passes);
  unpin_inits(passes.module());
  passes.run("canonicalize,cse,canonicalize");
  passes.run_for("scf.", "func.func(buffer-loop-hoisting)");
}

void lower_to_loops(Passes& passes) {
  bool piles_up = false;
  // A task may use memory after the operation that started it.
  if (passes.has("memref.alloc") && !passes.has("async.")) {
    passes.apply("wattlab-free-temporaries",
                 [&](mlir::ModuleOp module) { piles_up = free_temporaries(module); });
  }
  if (piles_up && can_track_ownership(passes.module())) passes.run("buffer-deallocation-pipeline");
  passes.run_for("bufferization.", "convert-bufferization-to-memref");
  passes.run_for("linalg.", "convert-linalg-to-loops");
  if (passes.has("memref.expand_shape")) passes.apply("wattlab-split-dimensions", split_dimensions);
  lower_narrow_floats(passes);
}

Diagnostics lower_to_llvm(Passes& passes, const Plan& plan) {
  if (plan.index_bits == 32) passes.apply("wattlab-check-printing", refuse_printing_of_memrefs);
  widen_contractions(passes);
  passes.run_for("vector.mask", "func.func(lower-vector-mask)");
  passes.run_for("vector.multi_reduction", "func.func(lower-vector-multi-reduction)");
  lower_odd_widths(passes);
  if (passes.has("vector.scan")) passes.apply("wattlab-expand-scans", expand_scans);
  if (passes.has("vector.transfer") || passes.has("vector.print")) {
    passes.run("convert-vector-to-scf{full-unroll}");
  }
  passes.run_for("memref.realloc", "expand-realloc");
  passes.run_for("memref.reshape", "memref-expand");
  // Upstream's function for strided copies reads 64-bit descriptors, and counts no steps.
  if ((plan.index_bits == 32 || plan.limits_steps) && passes.has("memref.copy")) {
    passes.apply("wattlab-copies-to-linalg", copies_to_linalg);
    passes.run("convert-linalg-to-loops");
  }
  passes.run("expand-strided-metadata,lower-affine");
  if (passes.has("async.")) {
    // A task that never waits gets a block that nothing reaches, and the conversion would skip it.
    passes.run(
        "async-func-to-async-runtime,async-to-async-runtime,canonicalize,"
        "async-runtime-ref-counting,async-runtime-ref-counting-opt,convert-async-to-llvm");
  }

  Diagnostics checks;
  if (passes.has("cf.assert")) {
    passes.apply("wattlab-number-checks",
                 [&](mlir::ModuleOp module) { checks = number_checks(module, passes.messages()); });
  }
  if (plan.limits_steps) passes.apply("wattlab-count-steps", count_steps);
  split_long_functions(passes);
  passes.run_for("scf.forall", "scf-forall-to-parallel");
  // A check can stop only the thread that launched the kernel.
  if (plan.threads > 1 && checks.empty()) share_among_threads(passes, plan.threads);
  passes.run_for("complex.", "convert-complex-to-standard");
  passes.run_for("math.", "convert-math-to-llvm");
  passes.run_for("math.", "convert-math-to-funcs,convert-math-to-libm");
  if (plan.index_bits == 32) {
    if (passes.has("vector.")) passes.apply("wattlab-simplify-vectors", simplify_vectors);
  } else {
    passes.run_for("vector.", "convert-vector-to-llvm");
  }
  // Memrefs go first: the scope of an alloca cannot hold branches.
  passes.run(fmt::format("finalize-memref-to-llvm{{use-aligned-alloc={} index-bitwidth={}}}",
                         !plan.exact_allocations, plan.index_bits));
  passes.run_for("scf.", "convert-scf-to-cf");
  if (plan.index_bits == 32) {
    passes.apply("wattlab-convert-to-llvm", convert_to_llvm_with_32_bit_index);
  } else {
    passes.run("convert-to-llvm{dynamic}");
  }
  passes.run("reconcile-unrealized-casts");
  passes.apply("wattlab-check-lowering", refuse_leftovers);
  passes.verify();
  return checks;
}

Listing describe_pipeline(const Plan& plan, const MlirOptions& options, bool fell_back,
                          bool has_grids) {
  std::vector<std::string> steps;
  if (plan.schedule.script) {
    const fs::path file = options.transform.path;
    steps.push_back(options.transform.text.empty() ? "the source's transform script"
                                                   : "the script " + file.filename().string());
  }
  if (plan.schedule.pipeline) steps.emplace_back("your passes");
  steps.emplace_back(plan.tuned ? "the tuned pipeline" : "the plain pipeline");
  std::string sentence =
      fmt::format("Compiled by {} at -O{}", fmt::join(steps, ", then "), options.opt_level);
  if (has_grids) {
    sentence += ", to grid kernels";
  } else {
    sentence +=
        plan.threads > 1 ? fmt::format(", for up to {} threads", plan.threads) : ", for one thread";
  }
  if (plan.sanitize) sentence += ", with the sanitizer";
  if (fell_back) sentence += ", since the tuning failed";
  return {std::string(pipeline_listing), sentence + "."};
}

}  // namespace wattlab::jit
