#include "core/jit/mlir/sizes.h"

#include <mlir/Dialect/Bufferization/IR/Bufferization.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/Linalg/IR/Linalg.h>
#include <mlir/Dialect/MemRef/IR/MemRef.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/Dialect/Tensor/IR/Tensor.h>

namespace wattlab::jit {
namespace {

namespace memref = mlir::memref;
using mlir::Value;
using mlir::func::FuncOp;

constexpr std::int64_t unknown = mlir::ShapedType::kDynamic;
constexpr int deepest_call = 32;
constexpr int most_calls = 4096;

/// What is known of a value before the launch.
struct Known {
  std::optional<Shape> shape;
  mlir::IntegerAttr number;
};
using Knowns = std::vector<Known>;

bool is_open(mlir::Type type) {
  return mlir::isa<mlir::TensorType, mlir::BaseMemRefType>(type) &&
         !mlir::cast<mlir::ShapedType>(type).hasStaticShape();
}

bool agree(const Known& a, const Known& b) {
  return !a.shape || !b.shape || mlir::succeeded(mlir::verifyCompatibleShape(*a.shape, *b.shape));
}

Known known_of(mlir::Type type) {
  const auto shaped = mlir::dyn_cast<mlir::ShapedType>(type);
  if (!shaped || !shaped.hasRank()) return {};
  return {.shape = Shape(shaped.getShape().begin(), shaped.getShape().end())};
}

std::string spell_shape(const Known& known) {
  Shape shape = known.shape.value_or(Shape());
  std::ranges::replace(shape, unknown, dynamic_size);
  return format_shape(shape);
}

/// Where `index` points at the last turn of the loops, if their ranges tell.
std::optional<std::int64_t> last_index(mlir::AffineExpr index, const Shape& ranges) {
  llvm::SmallVector<mlir::AffineExpr> last;
  for (const std::int64_t range : ranges) {
    last.push_back(range == unknown ? mlir::getAffineDimExpr(last.size(), index.getContext())
                                    : mlir::getAffineConstantExpr(range - 1, index.getContext()));
  }
  const auto constant = mlir::dyn_cast<mlir::AffineConstantExpr>(index.replaceDims(last));
  return constant ? std::optional(constant.getValue()) : std::nullopt;
}

/// Why the operands do not fit the operation's loops; empty if they do.
std::string find_misfit(mlir::linalg::LinalgOp operation, const Knowns& operands) {
  struct Axis {
    mlir::AffineExpr index;
    std::int64_t size;
    std::string name;
  };
  std::vector<Axis> axes;
  for (const auto [operand, map] : llvm::enumerate(operation.getIndexingMapsArray())) {
    const Shape shape = operands[operand].shape.value_or(Shape());
    for (const auto [axis, size] : llvm::enumerate(shape)) {
      if (size == unknown) continue;
      axes.push_back({map.getResult(axis), size,
                      fmt::format("dimension {} of operand {}, {},", axis, operand,
                                  spell_shape(operands[operand]))});
    }
  }
  Shape ranges(operation.getNumLoops(), unknown);
  std::vector<std::string> origins(ranges.size());
  for (const Axis& axis : axes) {
    const auto dimension = mlir::dyn_cast<mlir::AffineDimExpr>(axis.index);
    if (!dimension) continue;
    const unsigned loop = dimension.getPosition();
    if (ranges[loop] == unknown) {
      ranges[loop] = axis.size;
      origins[loop] = axis.name;
    } else if (ranges[loop] != axis.size) {
      return fmt::format("{} is {}, but {} is {}", origins[loop], ranges[loop], axis.name,
                         axis.size);
    }
  }
  if (llvm::is_contained(ranges, 0)) return {};
  for (const Axis& axis : axes) {
    if (const auto last = last_index(axis.index, ranges); last && *last >= axis.size) {
      return fmt::format("{} is {}, but must be at least {}", axis.name, axis.size, *last + 1);
    }
  }
  return {};
}

/// One call of a function, run on sizes alone. It adds operations to the function.
class Call {
 public:
  Call(const Messages& messages, int depth, int& calls)
      : messages_(messages), depth_(depth), calls_(calls) {}

  /// Gives what the block's terminator passes on.
  Result<Knowns> run(mlir::Block& block, mlir::ValueRange parameters, const Knowns& arguments) {
    learn(parameters, arguments);
    for (mlir::Operation& operation : block) {
      TRY(check(operation));
      learn(operation.getResults(), TRY(results_of(operation)));
    }
    return block.hasNoSuccessors() ? known(block.back().getOperands()) : Knowns();
  }

 private:
  /// Adds to what the values' types say.
  void learn(mlir::ValueRange values, const Knowns& news) {
    for (const auto [value, learnt] : llvm::zip(values, news)) {
      Known sum = known_of(value.getType());
      if (!sum.shape) {
        sum = learnt;
      } else if (learnt.shape && agree(sum, learnt)) {
        for (const auto [size, other] : llvm::zip(*sum.shape, *learnt.shape)) {
          if (size == unknown) size = other;
        }
      }
      known_[value] = std::move(sum);
    }
  }

  Known known(Value value) const {
    const auto found = known_.find(value);
    return found == known_.end() ? known_of(value.getType()) : found->second;
  }

  Knowns known(mlir::ValueRange values) const {
    Knowns all;
    for (const Value value : values) all.push_back(known(value));
    return all;
  }

  std::int64_t number(mlir::OpFoldResult size) const {
    if (const auto value = mlir::dyn_cast_if_present<Value>(size)) size = known(value).number;
    return size ? mlir::getConstantIntValue(size).value_or(unknown) : unknown;
  }

  Known shape_of(llvm::ArrayRef<mlir::OpFoldResult> sizes) const {
    Shape shape;
    for (const mlir::OpFoldResult size : sizes) {
      shape.push_back(number(size) < 0 ? unknown : number(size));
    }
    return {.shape = std::move(shape)};
  }

  Status check(mlir::Operation& operation) const {
    std::string misfit;
    const auto compare = [&](const Known& from, const Known& to) {
      if (agree(from, to)) return;
      misfit = fmt::format("it has {} where it needs {}", spell_shape(from), spell_shape(to));
    };
    if (auto structured = mlir::dyn_cast<mlir::linalg::LinalgOp>(operation)) {
      misfit = find_misfit(structured, known(operation.getOperands()));
    } else if (mlir::isa<mlir::tensor::CastOp, memref::CastOp>(operation)) {
      compare(known(operation.getOperand(0)), known_of(operation.getResult(0).getType()));
    } else if (mlir::isa<memref::CopyOp, mlir::bufferization::MaterializeInDestinationOp,
                         mlir::linalg::SoftmaxOp>(operation)) {
      compare(known(operation.getOperand(0)), known(operation.getOperand(1)));
    }
    if (misfit.empty()) return {};
    return fail(messages_.place(operation.getLoc()), "the sizes disagree in {}: {}",
                operation.getName().getStringRef().str(), misfit);
  }

  Result<Knowns> results_of(mlir::Operation& operation) {
    if (auto call = mlir::dyn_cast<mlir::func::CallOp>(operation)) return follow_call(call);
    if (auto branch = mlir::dyn_cast<mlir::scf::IfOp>(operation)) return follow_branch(branch);
    if (auto loop = mlir::dyn_cast<mlir::LoopLikeOpInterface>(operation)) return follow_loop(loop);
    if (llvm::any_of(operation.getResultTypes(), is_open)) return shapes_of(operation);
    if (auto dimension = mlir::dyn_cast<mlir::ShapedDimOpInterface>(operation)) {
      const Shape shape = known(dimension.getShapedValue()).shape.value_or(Shape());
      const std::int64_t axis = number(dimension.getDimension());
      if (axis < 0 || axis >= std::ssize(shape) || shape[axis] == unknown) return Knowns();
      return Knowns{{.number = mlir::Builder(operation.getContext()).getIndexAttr(shape[axis])}};
    }
    return fold(operation);
  }

  Result<Knowns> follow_call(mlir::func::CallOp call) {
    auto callee = mlir::SymbolTable::lookupNearestSymbolFrom<FuncOp>(call, call.getCalleeAttr());
    if (!callee || callee.isExternal() || depth_ == deepest_call || ++calls_ > most_calls ||
        callee->isAncestor(call)) {
      return Knowns();
    }
    return Call(messages_, depth_ + 1, calls_)
        .run(callee.front(), callee.getArguments(), known(call.getOperands()));
  }

  /// A branch that may not be taken is not held against the kernel.
  Result<Knowns> follow_branch(mlir::scf::IfOp branch) {
    const mlir::IntegerAttr condition = known(branch.getCondition()).number;
    if (!condition) return Knowns();
    mlir::Block* taken = condition.getValue().isZero() ? branch.elseBlock() : branch.thenBlock();
    return taken == nullptr ? Knowns() : run(*taken, {}, {});
  }

  /// Runs one turn. If that changes no shape, no later turn does.
  Result<Knowns> follow_loop(mlir::LoopLikeOpInterface loop) {
    const auto lower = loop.getLoopLowerBounds();
    const auto upper = loop.getLoopUpperBounds();
    Knowns before = known(mlir::ValueRange(loop.getInits()));
    for (Known& carried : before) carried.number = {};
    if (mlir::isa<mlir::scf::WhileOp>(loop) || loop->getNumRegions() != 1) return Knowns();
    if (lower && upper) {
      for (const auto [from, to] : llvm::zip(*lower, *upper)) {
        if (number(to) != unknown && number(from) >= number(to)) return before;
      }
    }
    const Knowns after = TRY(run(loop->getRegion(0).front(), loop.getRegionIterArgs(), before));
    const bool is_steady = mlir::isa<mlir::scf::ForallOp>(loop) ||
                           std::ranges::equal(before, after, {}, &Known::shape, &Known::shape);
    return is_steady ? before : Knowns();
  }

  Result<Knowns> shapes_of(mlir::Operation& operation) {
    if (mlir::isa<mlir::tensor::CastOp, memref::CastOp, mlir::bufferization::ToTensorOp,
                  mlir::bufferization::ToBufferOp>(operation)) {
      return Knowns{known(operation.getOperand(0))};
    }
    if (auto filled = mlir::dyn_cast<mlir::DestinationStyleOpInterface>(operation)) {
      return known(mlir::ValueRange(filled.getDpsInits()));
    }
    mlir::OpBuilder builder(&operation);
    if (mlir::isa<memref::AllocOp, memref::AllocaOp>(operation)) {
      const auto type = mlir::cast<mlir::MemRefType>(operation.getResult(0).getType());
      const auto sizes = operation.getOperands().take_front(type.getNumDynamicDims());
      return Knowns{shape_of(mlir::getMixedValues(type.getShape(), sizes, builder))};
    }
    if (auto view = mlir::dyn_cast<memref::SubViewOp>(operation)) {
      const llvm::SmallBitVector dropped = view.getDroppedDims();
      llvm::SmallVector<mlir::OpFoldResult> kept;
      for (const auto [axis, size] : llvm::enumerate(view.getMixedSizes())) {
        if (!dropped[axis]) kept.push_back(size);
      }
      return Knowns{shape_of(kept)};
    }

    // Other operations can write out the arithmetic of their sizes.
    mlir::Operation* previous = operation.getPrevNode();
    mlir::ReifiedRankedShapedTypeDims sizes;
    if (mlir::failed(mlir::reifyResultShapes(builder, &operation, sizes))) return Knowns();
    for (mlir::Operation* added = previous ? previous->getNextNode()
                                           : &operation.getBlock()->front();
         added != &operation; added = added->getNextNode()) {
      learn(added->getResults(), TRY(results_of(*added)));
    }
    Knowns shapes;
    for (const auto& result : sizes) shapes.push_back(shape_of(result));
    return shapes;
  }

  /// Does integer arithmetic whose operands are all known.
  Knowns fold(mlir::Operation& operation) const {
    if (operation.getNumResults() != 1 || operation.getNumRegions() != 0 ||
        !operation.getResult(0).getType().isIntOrIndex()) {
      return {};
    }
    llvm::SmallVector<mlir::Attribute> operands;
    for (const Value operand : operation.getOperands()) operands.push_back(known(operand).number);
    if (llvm::is_contained(operands, nullptr)) return {};
    // Folding may rewrite the operation, which other calls share.
    const mlir::OwningOpRef<mlir::Operation*> copy = operation.clone();
    llvm::SmallVector<mlir::OpFoldResult> folded;
    if (mlir::failed(copy.get()->fold(operands, folded)) || folded.empty()) return {};
    if (const auto value = mlir::dyn_cast<Value>(folded.front())) return {known(value)};
    return {{.number = mlir::dyn_cast<mlir::IntegerAttr>(mlir::cast<mlir::Attribute>(folded[0]))}};
  }

  const Messages& messages_;
  int depth_;
  int& calls_;
  llvm::DenseMap<Value, Known> known_;
};

}  // namespace

Status check_sizes(mlir::ModuleOp module, const std::string& entry,
                   std::span<const Argument> arguments, const Messages& messages) {
  auto function = module.lookupSymbol<FuncOp>(entry);
  if (!function || function.isExternal() || function.getNumArguments() != arguments.size()) {
    return {};
  }
  const auto find_open = [](mlir::Operation* operation) {
    return llvm::any_of(operation->getOperandTypes(), is_open) ? mlir::WalkResult::interrupt()
                                                               : mlir::WalkResult::advance();
  };
  if (!module.walk(find_open).wasInterrupted()) return {};

  // The values of scalars stay unknown: code is reused for any run with the same shapes.
  Knowns shapes(arguments.size());
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (is_open(function.getArgumentTypes()[i])) shapes[i].shape = arguments[i].data.shape();
  }
  OwnedModule copy = module.clone();
  function = copy->lookupSymbol<FuncOp>(entry);
  int calls = 0;
  TRY(Call(messages, 0, calls).run(function.front(), function.getArguments(), shapes));
  return {};
}

}  // namespace wattlab::jit
