#include "core/jit/mlir/sanitize.h"

#include <llvm/Config/llvm-config.h>
#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Arith/Utils/Utils.h>
#include <mlir/Dialect/ControlFlow/IR/ControlFlowOps.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/Linalg/IR/Linalg.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

#include "core/jit/mlir/host/runtime.h"
#include "core/jit/mlir/memory/accesses.h"

namespace wattlab::jit {
namespace {

namespace arith = mlir::arith;
namespace vector = mlir::vector;
using mlir::Value;
using Predicate = arith::CmpIPredicate;

/// What a vector access does along one dimension of its memref or tensor.
struct Reach {
  Value start;
  /// Empty if the vector does not lie along this dimension.
  std::optional<std::int64_t> lanes;
  /// Whether the operation itself leaves out the lanes past the end.
  bool is_clipped = false;
};

struct Access {
  Value base;
  llvm::SmallVector<Reach> reaches;
  /// Null, or with a dimension for each reach that has lanes.
  Value mask;
};

Access access_at(Value base, mlir::ValueRange indices, Value mask) {
  Access access{.base = base, .mask = mask};
  for (const Value index : indices) access.reaches.push_back({.start = index});
  return access;
}

template <typename Op>
Access plain_access(Op operation, Value mask = {}) {
  Access access = access_at(operation.getBase(), operation.getIndices(), mask);
  if (mlir::isa<mlir::VectorType>(operation.getMemRefType().getElementType())) return access;
  const llvm::ArrayRef<std::int64_t> shape = operation.getVectorType().getShape();
  for (const auto [reach, lanes] : llvm::zip(llvm::reverse(access.reaches), llvm::reverse(shape))) {
    reach.lanes = lanes;
  }
  return access;
}

std::optional<Access> access_of(mlir::Operation* operation) {
  if (auto load = mlir::dyn_cast<vector::LoadOp>(operation)) return plain_access(load);
  if (auto store = mlir::dyn_cast<vector::StoreOp>(operation)) return plain_access(store);
  if (auto load = mlir::dyn_cast<vector::MaskedLoadOp>(operation)) {
    return plain_access(load, load.getMask());
  }
  if (auto store = mlir::dyn_cast<vector::MaskedStoreOp>(operation)) {
    return plain_access(store, store.getMask());
  }
  auto transfer = mlir::dyn_cast<mlir::VectorTransferOpInterface>(operation);
  if (!transfer) return std::nullopt;
  Access access = access_at(transfer.getBase(), transfer.getIndices(), transfer.getMask());
  for (const auto [axis, index] : llvm::enumerate(transfer.getPermutationMap().getResults())) {
    if (const auto dimension = mlir::dyn_cast<mlir::AffineDimExpr>(index)) {
      Reach& reach = access.reaches[dimension.getPosition()];
      reach.lanes = transfer.getVectorType().getDimSize(axis);
      reach.is_clipped = !transfer.isDimInBounds(axis);
    }
  }
  return access;
}

/// Writes the test of one access. A masked one is tested lane by lane; any other at its corners.
class BoundsTest {
 public:
  BoundsTest(mlir::ImplicitLocOpBuilder& code, const Access& access)
      : code_(code), access_(access) {}

  Value passes() {
    Value inside = spread(arith::ConstantOp::create(code_, code_.getBoolAttr(true)));
    const auto require = [&](Predicate predicate, Value a, Value b) {
      inside = arith::AndIOp::create(code_, inside, arith::CmpIOp::create(code_, predicate, a, b));
    };
    std::size_t mask_axis = 0;
    for (const auto [axis, reach] : llvm::enumerate(access_.reaches)) {
      Value first = spread(wide(reach.start));
      if (access_.mask && reach.lanes) {
        first = arith::AddIOp::create(code_, first, lane_numbers(mask_axis++));
      }
      require(Predicate::sge, first, spread(constant(0)));
      if (reach.is_clipped) continue;
      const Value size = wide(mlir::linalg::createOrFoldDimOp(code_, code_.getLoc(), access_.base,
                                                              static_cast<std::int64_t>(axis)));
      const Value length = constant(access_.mask ? 1 : reach.lanes.value_or(1));
      require(Predicate::sle, first, spread(arith::SubIOp::create(code_, size, length)));
    }
    if (!access_.mask) return inside;
    const Value yes = spread(arith::ConstantOp::create(code_, code_.getBoolAttr(true)));
    const Value harmless = arith::SelectOp::create(code_, access_.mask, inside, yes);
    const auto flat = mlir::VectorType::get({mask_type().getNumElements()}, code_.getI1Type());
    return vector::ReductionOp::create(code_, vector::CombiningKind::AND,
                                       vector::ShapeCastOp::create(code_, flat, harmless));
  }

 private:
  mlir::VectorType mask_type() const {
    return mlir::cast<mlir::VectorType>(access_.mask.getType());
  }
  Value constant(std::int64_t number) {
    return arith::ConstantOp::create(code_, code_.getI64IntegerAttr(number));
  }
  Value wide(Value index) { return arith::IndexCastOp::create(code_, code_.getI64Type(), index); }

  Value spread(Value scalar) {
    if (!access_.mask) return scalar;
    return vector::BroadcastOp::create(code_, mask_type().clone(scalar.getType()), scalar);
  }

  /// Each lane's position along one dimension of the mask.
  Value lane_numbers(std::size_t axis) {
    const llvm::ArrayRef<std::int64_t> shape = mask_type().getShape();
    const std::int64_t stride = mlir::ShapedType::getNumElements(shape.drop_front(axis + 1));
    llvm::SmallVector<std::int64_t> numbers;
    for (std::int64_t lane = 0; lane < mask_type().getNumElements(); ++lane) {
      numbers.push_back(lane / stride % shape[axis]);
    }
    const auto type = mlir::VectorType::get(shape, code_.getI64Type());
    return arith::ConstantOp::create(code_,
                                     mlir::DenseElementsAttr::get(type, llvm::ArrayRef(numbers)));
  }

  mlir::ImplicitLocOpBuilder& code_;
  const Access& access_;
};

void check_vector_accesses(mlir::ModuleOp module) {
  module.getContext()->getOrLoadDialect<mlir::cf::ControlFlowDialect>();
  module.walk([](mlir::Operation* operation) {
    std::optional<Access> access = access_of(operation);
    if (!access) return;
    mlir::ImplicitLocOpBuilder code(operation->getLoc(), operation);
    if (auto masking = mlir::dyn_cast<vector::MaskOp>(operation->getParentOp())) {
      access->mask = masking.getMask();
      code.setInsertionPoint(masking);
    }
    mlir::cf::AssertOp::create(code, BoundsTest(code, *access).passes(), "out-of-bounds access");
  });
}

/// A generated message is a heading, "^ cause" and the location. Only the cause is kept.
void shorten_checks(mlir::ModuleOp module) {
  for (auto check : collect<mlir::cf::AssertOp>(module)) {
    if (check.getMsg().starts_with("ERROR: Runtime op verification failed")) {
      check.setMsg(check.getMsg().split("^ ").second.split('\n').first);
    }
  }
}

#if LLVM_VERSION_MAJOR < 22
/// MLIR 21 checks the last turn of each loop, and so faults on a loop that has none.
void skip_empty_loops(mlir::ModuleOp module) {
  for (auto operation : collect<mlir::linalg::LinalgOp>(module)) {
    if (llvm::all_of(operation.getStaticLoopRanges(), [](std::int64_t turns) { return turns > 0; }))
      continue;
    mlir::ImplicitLocOpBuilder code(operation.getLoc(), operation);
    const Value zero = arith::ConstantOp::create(code, code.getIndexAttr(0));
    Value has_turns = arith::ConstantOp::create(code, code.getBoolAttr(true));
    for (const mlir::Range& loop : operation.createLoopRanges(code, code.getLoc())) {
      const Value turns = mlir::getValueOrCreateConstantIndexOp(code, code.getLoc(), loop.size);
      has_turns = arith::AndIOp::create(code, has_turns,
                                        arith::CmpIOp::create(code, Predicate::sgt, turns, zero));
    }
    const bool has_results = operation->getNumResults() > 0;
    auto branch =
        mlir::scf::IfOp::create(code, operation->getResultTypes(), has_turns, has_results);
    operation->replaceAllUsesWith(branch);
    operation->moveBefore(branch.thenBlock(), branch.thenBlock()->begin());
    if (!has_results) continue;
    code.setInsertionPointToEnd(branch.thenBlock());
    mlir::scf::YieldOp::create(code, operation->getResults());
    code.setInsertionPointToEnd(branch.elseBlock());
    mlir::scf::YieldOp::create(code, operation.getDpsInits());
  }
}
#endif

}  // namespace

void add_bounds_checks(Passes& passes) {
  // Upstream has checks for neither affine nor vector accesses.
  passes.run_for("affine.", "lower-affine");
#if LLVM_VERSION_MAJOR >= 22
  passes.run("generate-runtime-verification{verbose-level=0}");
#else
  passes.apply("wattlab-skip-empty-loops", skip_empty_loops);
  passes.run("generate-runtime-verification");
#endif
  shorten_checks(passes.module());
  if (passes.has("vector.")) passes.apply("wattlab-check-vectors", check_vector_accesses);
}

void count_steps(mlir::ModuleOp module) {
  // Only the thread that launched a kernel can leave it, so one with threads gives up at once.
  const bool has_threads = contains(module, "omp.");
  auto builder = mlir::OpBuilder::atBlockEnd(module.getBody());
  auto runtime = mlir::func::FuncOp::create(builder, module.getLoc(), step_function,
                                            builder.getFunctionType({builder.getI64Type()}, {}));
  runtime.setPrivate();
  module.walk([&](mlir::Block* block) {
    mlir::Operation* owner = block->getParentOp();
    const bool is_call = mlir::isa<mlir::FunctionOpInterface>(owner) && block->isEntryBlock();
    const bool may_repeat = mlir::isa<mlir::LoopLikeOpInterface>(owner) || !block->isEntryBlock();
    if (!is_call && (has_threads || !may_repeat)) return;
    const std::int64_t accesses = llvm::count_if(*block, [](mlir::Operation& operation) {
      return llvm::any_of(operation.getOperands(), is_memref) &&
             !mlir::isMemoryEffectFree(&operation);
    });
    const std::int64_t steps = has_threads ? std::numeric_limits<std::int64_t>::max()
                                           : std::max<std::int64_t>(accesses, 1);
    auto code = mlir::ImplicitLocOpBuilder::atBlockBegin(owner->getLoc(), block);
    mlir::func::CallOp::create(
        code, runtime, Value(arith::ConstantOp::create(code, code.getI64IntegerAttr(steps))));
  });
}

}  // namespace wattlab::jit
