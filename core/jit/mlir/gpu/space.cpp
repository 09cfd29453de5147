#include "core/jit/mlir/gpu/space.h"

#include "core/jit/mlir/gpu/thread.h"

namespace wattlab::jit::grids {
namespace {

namespace arith = mlir::arith;
using mlir::Value;

bool is_multiple(Value number, std::int64_t factor) {
  if (const auto known = mlir::getConstantIntValue(number)) return *known % factor == 0;
  auto product = number.getDefiningOp<arith::MulIOp>();
  return product &&
         (is_multiple(product.getLhs(), factor) || is_multiple(product.getRhs(), factor));
}

bool fills_vectors(mlir::Type element) {
  return element.isF16() || element.isBF16() || element.isF32() || element.isF64() ||
         (element.isInteger() && element.getIntOrFloatBitWidth() == 8 * bytes_of(element));
}

std::size_t count_dimensions(const Stream& stream) {
  std::size_t count = 0;
  for (const mlir::AffineExpr index : stream.indices) {
    index.walk([&](mlir::AffineExpr part) { count += mlir::isa<mlir::AffineDimExpr>(part); });
  }
  return count;
}

}  // namespace

bool Assumptions::divides(std::int64_t factor, Index number) {
  if (is_multiple(number, factor)) return true;
  if (number.known()) return false;
  multiples_.emplace_back(factor, number);
  return true;
}

Value Assumptions::condition(Code& code) const {
  Value all;
  for (const auto& [factor, number] : multiples_) all = both(code, all, number % factor <= 0);
  return all;
}

Space::Space(Code& code, const Fusion& fusion) : fusion_(fusion) {
  const Step& seed = fusion.steps[fusion.seed];
  Loops all = Nest(code, seed.operation).loops;
  for (Loop& loop : all) loop.strides.assign(fusion.streams.size(), code.index(0));
  origin.counters.assign(all.size(), code.index(0));
  for (const auto [number, stream] : llvm::enumerate(fusion.streams)) {
    const Step& step = fusion.steps[stream.step];
    const Nest nest(code, step.operation);
    origin.offsets.push_back(nest.origin.offsets[stream.operand]);
    for (const auto [loop, dimension] : llvm::zip(nest.loops, step.dimensions)) {
      if (dimension) all[*dimension].strides[number] = loop.strides[stream.operand];
    }
  }
  for (const Loop& loop : all) {
    if (seed.dimensions[loop.dimension]) (loop.parallel ? rows : columns).push_back(loop);
  }

  sort_by(rows, seed.operation.getIndexingMapsArray().back().getResults());
  if (fusion.streams.empty()) return;
  sort_by(columns, std::ranges::max_element(fusion.streams, {}, count_dimensions)->indices);
  if (llvm::any_of(fusion.steps,
                   [](const Step& step) { return step.operation.hasIndexSemantics(); })) {
    return;
  }
  const Numbers every = streams_where([](const Stream&) { return true; });
  rows = joined(rows, every);
  columns = joined(columns, every);
}

void Space::sort_by(Loops& loops, llvm::ArrayRef<mlir::AffineExpr> indices) const {
  std::ranges::sort(loops, {}, [&](const Loop& loop) {
    auto axis = std::ssize(indices) - 1;
    while (axis >= 0 && !indices[axis].isFunctionOfDim(loop.dimension)) --axis;
    return std::pair(axis, loop.dimension);
  });
}

bool Space::continues(const Loop& outer, const Loop& inner, unsigned stream) const {
  const auto stride = inner.strides[stream].known();
  const auto extent = inner.extent.known();
  if (stride == 0) return outer.strides[stream].is(0);
  if (stride && extent && outer.strides[stream].is(*stride * *extent)) return true;
  // Neighbouring axes of a dense buffer are contiguous whatever their sizes.
  const auto& [buffer, indices] =
      std::tie(fusion_.streams[stream].buffer, fusion_.streams[stream].indices);
  const auto uses = llvm::count_if(indices, [&](mlir::AffineExpr index) {
    return index.isFunctionOfDim(outer.dimension) || index.isFunctionOfDim(inner.dimension);
  });
  const std::array pair{mlir::getAffineDimExpr(outer.dimension, buffer.getContext()),
                        mlir::getAffineDimExpr(inner.dimension, buffer.getContext())};
  return mlir::cast<mlir::MemRefType>(buffer.getType()).getLayout().isIdentity() && uses == 2 &&
         !std::ranges::search(indices, pair).empty();
}

Loops Space::joined(llvm::ArrayRef<Loop> loops, llvm::ArrayRef<unsigned> streams) const {
  Loops result;
  for (std::size_t i = 0; i < loops.size(); ++i) {
    Loop loop = loops[i];
    if (i > 0 && llvm::all_of(streams, [&](unsigned stream) {
          return continues(loops[i - 1], loops[i], stream);
        })) {
      loop.extent = result.pop_back_val().extent * loop.extent;
    }
    result.push_back(loop);
  }
  return result;
}

int Space::vector_width(llvm::ArrayRef<unsigned> streams, llvm::ArrayRef<Loop> loops, int most,
                        Assumptions* assumed) const {
  if (loops.empty()) return 1;
  llvm::SmallVector<Index> multiples{loops.back().extent};
  for (const unsigned stream : streams) {
    const mlir::Type element = fusion_.streams[stream].element();
    if (loops.back().strides[stream].is(0)) continue;
    if (!loops.back().strides[stream].is(1) || !fills_vectors(element)) return 1;
    most = std::min<int>(most, widest_access / bytes_of(element));
    multiples.push_back(origin.offsets[stream]);
    for (const Loop& loop : loops.drop_back()) multiples.push_back(loop.strides[stream]);
  }
  for (int width = most; width > 1; width /= 2) {
    Assumptions trial = assumed != nullptr ? *assumed : Assumptions();
    const bool fits = llvm::all_of(multiples, [&](Index number) {
      return assumed != nullptr ? trial.divides(width, number) : is_multiple(number, width);
    });
    if (!fits) continue;
    if (assumed != nullptr) *assumed = trial;
    return width;
  }
  return 1;
}

Numbers Space::streams_where(llvm::function_ref<bool(const Stream&)> holds) const {
  Numbers numbers;
  for (const auto [number, stream] : llvm::enumerate(fusion_.streams)) {
    if (holds(stream)) numbers.push_back(number);
  }
  return numbers;
}

llvm::SmallVector<Index> unravel(Code& code, llvm::ArrayRef<Loop> loops, Index turn) {
  double count = 1;
  for (const Loop& loop : loops) count *= double(loop.extent.known().value_or(INT64_MAX));
  // A GPU divides 32 bits several times faster. Turns past the end are not used.
  const bool is_narrow = count <= INT32_MAX;
  const auto narrowed = [&](Value value) {
    return code.createOrFold<arith::IndexCastUIOp>(code.getI32Type(), value);
  };
  llvm::SmallVector<Index> turns(loops.size());
  for (std::size_t i = loops.size(); i-- > 1;) {
    const Index extent = loops[i].extent.at_least(1);
    const Index rest =
        is_narrow ? Index(code, code.createOrFold<arith::IndexCastUIOp>(
                                    code.getIndexType(), code.createOrFold<arith::DivUIOp>(
                                                             narrowed(turn), narrowed(extent))))
                  : turn / extent;
    turns[i] = turn - rest * extent;
    turn = rest;
  }
  if (!loops.empty()) turns.front() = turn;
  return turns;
}

Point advance(Code& code, Point point, llvm::ArrayRef<Loop> loops, Index turn) {
  const auto turns = unravel(code, loops, turn);
  for (const auto [loop, each] : llvm::zip(loops, turns)) point = point.advanced(loop, each);
  return point;
}

std::int64_t bytes_of(mlir::Type element) {
  if (element.isIndex()) return sizeof(std::int64_t);
  return llvm::PowerOf2Ceil((element.getIntOrFloatBitWidth() + 7) / 8);
}

}  // namespace wattlab::jit::grids
