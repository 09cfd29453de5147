#include "core/jit/mlir/tune/nest.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/MemRef/IR/MemRef.h>
#include <mlir/IR/IRMapping.h>

#include "core/jit/mlir/ir.h"

namespace wattlab::jit {
namespace {

namespace linalg = mlir::linalg;
namespace memref = mlir::memref;

/// A reduction of no more turns than this, such as a 3×3 window, is written out in full.
constexpr std::int64_t max_unrolled_turns = 16;
constexpr std::int64_t long_loop = 128;

/// Adds `scale` × `expression` to `terms`: a factor for each loop, then a constant. False if the
/// expression is not linear.
bool add_terms(mlir::AffineExpr expression, std::int64_t scale,
               llvm::MutableArrayRef<std::int64_t> terms) {
  if (const auto dimension = mlir::dyn_cast<mlir::AffineDimExpr>(expression)) {
    terms[dimension.getPosition()] += scale;
    return true;
  }
  if (const auto constant = mlir::dyn_cast<mlir::AffineConstantExpr>(expression)) {
    terms.back() += scale * constant.getValue();
    return true;
  }
  const auto pair = mlir::dyn_cast<mlir::AffineBinaryOpExpr>(expression);
  if (expression.getKind() == mlir::AffineExprKind::Add) {
    return add_terms(pair.getLHS(), scale, terms) && add_terms(pair.getRHS(), scale, terms);
  }
  if (expression.getKind() != mlir::AffineExprKind::Mul) return false;
  const auto factor = mlir::dyn_cast<mlir::AffineConstantExpr>(pair.getRHS());
  return factor && add_terms(pair.getLHS(), scale * factor.getValue(), terms);
}

bool is_regular_operand(linalg::LinalgOp operation, mlir::OpOperand& operand) {
  const mlir::Type type = operand.get().getType();
  if (type.isIntOrIndexOrFloat()) return true;
  auto buffer = mlir::dyn_cast<mlir::MemRefType>(type);
  if (!buffer || !buffer.isStrided() || buffer.getMemorySpace() ||
      !buffer.getElementType().isIntOrIndexOrFloat()) {
    return false;
  }
  const mlir::AffineMap map = operation.getMatchingIndexingMap(&operand);
  llvm::SmallVector<std::int64_t> terms(map.getNumDims() + 1);
  for (const mlir::AffineExpr result : map.getResults()) {
    if (!add_terms(result, 1, terms)) return false;
  }
  if (!operation.isDpsInit(&operand)) return true;
  for (const auto [dimension, kind] : llvm::enumerate(operation.getIteratorTypesArray())) {
    if (map.isFunctionOfDim(dimension) != (kind == mlir::utils::IteratorType::parallel))
      return false;
  }
  return map.isProjectedPermutation(true);
}

bool continues(const Loop& outer, const Loop& inner) {
  const auto extent = inner.extent.known();
  if (outer.parallel != inner.parallel || !extent) return false;
  return llvm::all_of(llvm::zip(outer.strides, inner.strides), [&](const auto& strides) {
    const auto step = std::get<1>(strides).known();
    return step && std::get<0>(strides).is(*step * *extent);
  });
}

bool is_contiguous(const Loop& loop) {
  return llvm::all_of(loop.strides, [](Index stride) { return stride.is(0) || stride.is(1); });
}

double cost_of_a_turn(linalg::LinalgOp operation) {
  double cost = 0;
  for (mlir::Operation& inner : *operation.getBlock()) {
    cost += inner.getName().getDialectNamespace() == "math" ? 10 : 1;
  }
  return cost;
}

/// Several vectors at once overlap the dependent steps of a polynomial, and spread the loop's own
/// cost in a short body.
LoopHint innermost_hint(linalg::LinalgOp operation, const Loop& loop) {
  constexpr double worth_the_code = 1e6;
  const bool has_math = contains(operation, "math.");
  const bool pays = cost_of(operation) >= (has_math ? 1 : 10) * worth_the_code &&
                    loop.extent.known().value_or(has_math ? long_loop : 0) >= long_loop;
  return pays ? LoopHint::vectorize_and_interleave : LoopHint::vectorize;
}

}  // namespace

bool is_regular(linalg::LinalgOp operation) {
  if (!operation.hasPureBufferSemantics() || operation.getNumDpsInits() == 0) return false;
  bool writes = false;
  operation.getBlock()->walk([&](mlir::Operation* inner) {
    writes = writes || (inner->getNumRegions() == 0 && !mlir::isa<memref::LoadOp>(inner) &&
                        !mlir::isMemoryEffectFree(inner));
  });
  return !writes && llvm::all_of(operation->getOpOperands(), [&](mlir::OpOperand& operand) {
    return is_regular_operand(operation, operand);
  });
}

void copies_to_linalg(mlir::ModuleOp module) {
  for (auto copy : collect<memref::CopyOp>(module)) {
    if (!llvm::all_of(copy->getOperandTypes(), llvm::IsaPred<mlir::MemRefType>)) continue;
    Code code(copy);
    linalg::CopyOp::create(code, copy.getSource(), copy.getTarget());
    copy.erase();
  }
}

double cost_of(linalg::LinalgOp operation) {
  constexpr double unknown_extent = 1e6;
  double cost = cost_of_a_turn(operation);
  for (const std::int64_t extent : operation.getStaticLoopRanges()) {
    cost *= mlir::ShapedType::isDynamic(extent) ? unknown_extent : static_cast<double>(extent);
  }
  return cost;
}

Index shares_in(Code& code, llvm::ArrayRef<linalg::LinalgOp> operations, double share, int most) {
  namespace arith = mlir::arith;
  if (most == 1) return code.index(1);
  // In floating point, since the cost may fit no index.
  const auto number = [&](double value) -> mlir::Value {
    return arith::ConstantOp::create(code, code.getF64FloatAttr(value));
  };
  mlir::Value shares = number(0);
  for (linalg::LinalgOp operation : operations) {
    mlir::Value own = number(cost_of_a_turn(operation) / share);
    for (const mlir::Range& range : operation.createLoopRanges(code, code.getLoc())) {
      const mlir::Value extent =
          code.createOrFold<arith::IndexCastOp>(code.getI64Type(), code.index(range.size));
      own = code.createOrFold<arith::MulFOp>(
          own, code.createOrFold<arith::SIToFPOp>(code.getF64Type(), extent));
    }
    shares = code.createOrFold<arith::AddFOp>(shares, own);
  }
  shares = code.createOrFold<arith::MinimumFOp>(shares, number(most));
  shares = code.createOrFold<arith::FPToSIOp>(code.getI64Type(), shares);
  return Index(code, code.createOrFold<arith::IndexCastOp>(code.getIndexType(), shares))
      .at_least(1);
}

Index turns_of(Code& code, llvm::ArrayRef<Loop> loops) {
  Index turns = code.index(1);
  for (const Loop& loop : loops) turns = turns * loop.extent;
  return turns;
}

Point Point::advanced(const Loop& loop, Index turns) const {
  Point next = *this;
  for (auto [offset, stride] : llvm::zip(next.offsets, loop.strides)) {
    offset = offset + turns * stride;
  }
  next.counters[loop.dimension] = counters[loop.dimension] + turns;
  return next;
}

Point Point::advanced(llvm::ArrayRef<Loop> loops, Index turn) const {
  if (loops.empty()) return *this;
  if (loops.size() == 1) return advanced(loops.front(), turn);
  const Loop& last = loops.back();
  return advanced(loops.drop_back(), turn / last.extent).advanced(last, turn % last.extent);
}

Nest::Nest(Code& code, linalg::LinalgOp operation, const RowBuffers& rows)
    : code_(code), operation_(operation) {
  const auto kinds = operation.getIteratorTypesArray();
  const auto ranges = operation.createLoopRanges(code, code.getLoc());
  for (unsigned dimension = 0; dimension < kinds.size(); ++dimension) {
    loops.push_back({dimension, code.index(ranges[dimension].size),
                     kinds[dimension] == mlir::utils::IteratorType::parallel});
  }
  origin.counters.assign(kinds.size(), code.index(0));
  for (mlir::OpOperand& operand : operation->getOpOperands()) add_operand(operand, rows);
}

void Nest::add_operand(mlir::OpOperand& operand, const RowBuffers& rows) {
  Index& offset = origin.offsets.emplace_back(code_.index(0));
  for (Loop& loop : loops) loop.strides.push_back(code_.index(0));
  const auto type = mlir::dyn_cast<mlir::MemRefType>(operand.get().getType());
  if (!type) {
    memory.push_back(operand.get());
    return;
  }

  llvm::SmallVector<Index> strides(type.getRank(), code_.index(0));
  if (const mlir::Value row = rows.memory.lookup(operand.get())) {
    memory.push_back(row);
    Index stride = code_.index(1);
    for (std::int64_t axis = type.getRank() - 1; axis >= rows.row_rank; --axis) {
      strides[axis] = stride;
      stride = stride * code_.index(code_.createOrFold<memref::DimOp>(operand.get(), axis));
    }
  } else {
    auto layout = memref::ExtractStridedMetadataOp::create(code_, operand.get());
    offset = code_.index(layout.getConstifiedMixedOffset());
    llvm::transform(layout.getConstifiedMixedStrides(), strides.begin(),
                    [&](mlir::OpFoldResult stride) { return code_.index(stride); });
    // The view's length is never read: the loops keep within the operand.
    const mlir::OpFoldResult length = mlir::Value(code_.index(std::numeric_limits<int>::max()));
    memory.push_back(memref::ReinterpretCastOp::create(
        code_, flat_type(type.getElementType()), layout.getBaseBuffer(), code_.getIndexAttr(0),
        length, mlir::OpFoldResult(code_.getIndexAttr(1))));
  }

  const mlir::AffineMap map = operation_.getMatchingIndexingMap(&operand);
  for (const auto [result, stride] : llvm::zip(map.getResults(), strides)) {
    llvm::SmallVector<std::int64_t> terms(loops.size() + 1);
    add_terms(result, 1, terms);
    offset = offset + stride * terms.back();
    for (auto [loop, factor] : llvm::zip(loops, terms)) {
      if (factor != 0) loop.strides.back() = loop.strides.back() + stride * factor;
    }
  }
}

void Nest::simplify() {
  llvm::erase_if(loops, [](const Loop& loop) { return loop.extent.is(1); });
  const mlir::AffineMap written = operation_.getIndexingMapsArray().back();
  const auto rank = [&](const Loop& loop) {
    const auto axis = written.getResultPosition(code_.getAffineDimExpr(loop.dimension));
    return axis.value_or(written.getNumResults() + loop.dimension);
  };
  llvm::sort(loops, [&](const Loop& a, const Loop& b) { return rank(a) < rank(b); });
  if (operation_.hasIndexSemantics()) return;
  for (std::size_t inner = loops.size(); inner-- > 1;) {
    if (!continues(loops[inner - 1], loops[inner])) continue;
    loops[inner].extent = loops[inner].extent * loops[inner - 1].extent;
    loops.erase(&loops[inner - 1]);
  }
}

llvm::ArrayRef<Loop> Nest::parallel_loops() const {
  return llvm::ArrayRef(loops).take_while([](const Loop& loop) { return loop.parallel; });
}

llvm::ArrayRef<Loop> Nest::reduction_loops() const {
  return llvm::ArrayRef(loops).drop_front(parallel_loops().size());
}

bool Nest::has_short_reduction() const {
  std::int64_t turns = 1;
  for (const Loop& loop : reduction_loops()) {
    turns *= loop.extent.known().value_or(max_unrolled_turns + 1);
    if (turns > max_unrolled_turns) return false;
  }
  return true;
}

bool Nest::reduces_across_rows() const {
  if (has_short_reduction() || parallel_loops().empty()) return false;
  const Loop& last = loops.back();
  const bool is_long = last.extent.known().value_or(max_unrolled_turns) >= max_unrolled_turns;
  return is_contiguous(parallel_loops().back()) && !(is_contiguous(last) && is_long);
}

bool Nest::allow_reordering() {
  namespace arith = mlir::arith;
  if (has_short_reduction() || reduces_across_rows()) return false;
  bool changed = false;
  for (const auto [total, next] :
       llvm::zip(operation_.getRegionOutputArgs(), operation_.getBlock()->back().getOperands())) {
    mlir::Operation* combiner = next.getDefiningOp();
    if (!mlir::isa_and_present<arith::AddFOp, arith::MulFOp>(combiner) || !total.hasOneUse() ||
        *total.user_begin() != combiner) {
      continue;
    }
    const auto flags = combiner->getAttrOfType<arith::FastMathFlagsAttr>("fastmath").getValue();
    const auto wanted = flags | arith::FastMathFlags::reassoc;
    combiner->setAttr("fastmath", arith::FastMathFlagsAttr::get(code_.getContext(), wanted));
    changed = changed || wanted != flags;
  }
  return changed;
}

void Nest::write(Index tasks) {
  const llvm::ArrayRef<Loop> parallel = parallel_loops();
  if (tasks.is(1) || parallel.empty()) {
    write_parallel(origin, parallel);
    return;
  }
  if (parallel.size() == 1) {
    // Shares begin at multiples of a cache line.
    const Loop& only = parallel.front();
    const Index share = only.extent.ceil_div(tasks * 16) * 16;
    code_.tasks(tasks, [&](Index task) {
      const Index begin = (task * share).at_most(only.extent);
      Loop part = only;
      part.extent = (only.extent - begin).at_most(share);

      write_parallel(origin.advanced(only, begin), part);
    });
    return;
  }
  // Enough of the outer loops are taken together to share them evenly.
  std::size_t shared = 1;
  while (shared + 1 < parallel.size() &&
         turns_of(code_, parallel.take_front(shared)).known().value_or(0) <
             8 * tasks.known().value_or(1)) {
    ++shared;
  }
  const Index turns = turns_of(code_, parallel.take_front(shared));
  code_.tasks(tasks, [&](Index task) {
    code_.loop(turns * task / tasks, turns * (task + 1) / tasks, code_.index(1), [&](Index turn) {
      write_parallel(origin.advanced(parallel.take_front(shared), turn),
                     parallel.drop_front(shared));
    });
  });
}

void Nest::write_parallel(const Point& point, llvm::ArrayRef<Loop> rest) const {
  if (rest.empty()) {
    write_element(point);
  } else if (rest.size() == 1 && reduces_across_rows()) {
    write_across_rows(point, reduction_loops(), rest.front());
  } else {
    const bool is_innermost = rest.size() == 1 && has_short_reduction();
    code_.loop(
        rest.front().extent,
        [&](Index i) { write_parallel(point.advanced(rest.front(), i), rest.drop_front()); },
        is_innermost ? innermost_hint(operation_, rest.front()) : LoopHint::leave);
  }
}

void Nest::write_across_rows(const Point& point, llvm::ArrayRef<Loop> reductions,
                             const Loop& innermost) const {
  if (!reductions.empty()) {
    code_.loop(reductions.front().extent, [&](Index i) {
      write_across_rows(point.advanced(reductions.front(), i), reductions.drop_front(), innermost);
    });
    return;
  }
  const auto step = [&](Index i) {
    const Point here = point.advanced(innermost, i);
    store_outputs(here, write_body(here, load_outputs(here)));
  };
  code_.loop(innermost.extent, step, LoopHint::vectorize);
}

void Nest::write_element(const Point& point) const {
  store_outputs(point, write_reduction(point, reduction_loops(), load_outputs(point)));
}

Values Nest::write_reduction(const Point& point, llvm::ArrayRef<Loop> rest,
                             const Values& totals) const {
  if (rest.empty()) return write_body(point, totals);
  const auto step = [&](Index i, const Values& so_far) {
    return write_reduction(point.advanced(rest.front(), i), rest.drop_front(), so_far);
  };
  const auto turns = rest.front().extent.known();
  if (!turns ||
      !has_short_reduction()) {  // Several totals at once hide the wait for each addition.
    const LoopHint hint = turns.value_or(long_loop) >= long_loop
                              ? LoopHint::vectorize_and_interleave
                              : LoopHint::vectorize;
    return code_.fold(rest.front().extent, totals, step, rest.size() == 1 ? hint : LoopHint::leave);
  }
  Values so_far = totals;
  for (std::int64_t i = 0; i < *turns; ++i) so_far = step(code_.index(i), so_far);
  return so_far;
}

Values Nest::write_body(const Point& point, const Values& outputs) const {
  mlir::IRMapping mapping;
  for (mlir::OpOperand* operand : operation_.getOpOperandsMatchingBBargs()) {
    const mlir::BlockArgument argument = operation_.getMatchingBlockArgument(operand);
    const unsigned number = operand->getOperandNumber();
    if (operation_.isDpsInit(operand)) {
      mapping.map(argument, outputs[number - operation_.getNumDpsInputs()]);
    } else if (!mlir::isa<mlir::MemRefType>(memory[number].getType())) {
      mapping.map(argument, memory[number]);
    } else if (!argument.use_empty()) {
      mapping.map(argument, code_.load(memory[number], point.offsets[number]));
    }
  }
  for (mlir::Operation& inner : operation_.getBlock()->without_terminator()) {
    if (auto counter = mlir::dyn_cast<linalg::IndexOp>(inner)) {
      mapping.map(counter.getResult(), mlir::Value(point.counters[counter.getDim()]));
      continue;
    }
    code_.clone(inner, mapping)->walk([&](linalg::IndexOp counter) {
      counter.getResult().replaceAllUsesWith(point.counters[counter.getDim()]);
      counter.erase();
    });
  }
  return llvm::map_to_vector(operation_.getBlock()->back().getOperands(),
                             [&](mlir::Value value) { return mapping.lookupOrDefault(value); });
}

Values Nest::load_outputs(const Point& point) const {
  Values values;
  for (std::size_t number = operation_.getNumDpsInputs(); number < memory.size(); ++number) {
    values.push_back(code_.load(memory[number], point.offsets[number]));
  }
  return values;
}

void Nest::store_outputs(const Point& point, const Values& values) const {
  const std::size_t first = operation_.getNumDpsInputs();
  for (std::size_t i = 0; i < values.size(); ++i) {
    code_.store(values[i], memory[first + i], point.offsets[first + i]);
  }
}

}  // namespace wattlab::jit
