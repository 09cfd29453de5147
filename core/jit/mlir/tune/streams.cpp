#include "core/jit/mlir/tune/streams.h"

#include <mlir/Dialect/MemRef/IR/MemRef.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

namespace wattlab::jit {
namespace {

constexpr std::int64_t chunk = 128;
constexpr std::int64_t line_bytes = 64;
/// A smaller output may still be in the last cache when the next operation wants it.
constexpr std::int64_t least_bypassing_lines = (std::int64_t{32} << 20) / line_bytes;

std::int64_t elements_in_a_line(mlir::Value memory) {
  const mlir::Type element = mlir::getElementTypeOrSelf(memory);
  const std::int64_t bits = element.isIndex() ? 64 : element.getIntOrFloatBitWidth();
  return std::max<std::int64_t>(line_bytes * 8 / bits, 1);
}

}  // namespace

void write_in_chunks(Code& code, Nest& nest, llvm::function_ref<void(Index, Index)> meanwhile) {
  const Loop whole = nest.loops.front();
  const Point start = nest.origin;
  const bool is_even = whole.extent.known().value_or(1) % chunk == 0;
  code.loop(code.index(0), whole.extent, code.index(chunk), [&](Index at) {
    const Index count = is_even ? code.index(chunk) : (whole.extent - at).at_most(chunk);
    meanwhile(at, count);
    nest.origin = start.advanced(whole, at);
    nest.loops.front().extent = count;
    nest.write(code.index(1));
  });
}

void write_prefetch(Code& code, const Stream& stream, Index first) {
  for (std::int64_t i = 0; i < chunk; i += elements_in_a_line(stream.memory)) {
    mlir::memref::PrefetchOp::create(code, stream.memory, mlir::Value(stream.start + first + i),
                                     false, 3, true);
  }
}

bool can_bypass_caches(mlir::Value output, std::int64_t length) {
  auto allocation = output.getDefiningOp<mlir::memref::AllocOp>();
  if (!allocation || allocation.getAlignment().value_or(0) < line_bytes) return false;
  const mlir::MemRefType type = allocation.getType();
  const mlir::Type element = type.getElementType();
  return (element.isF64() || element.isF32() || element.isF16() || element.isBF16()) &&
         type.hasStaticShape() && type.getLayout().isIdentity() &&
         length % elements_in_a_line(output) == 0 &&
         type.getNumElements() / elements_in_a_line(output) >= least_bypassing_lines;
}

void write_past_caches(Code& code, mlir::Value row, const Stream& to, Index first, Index count) {
  const std::int64_t lanes = elements_in_a_line(row);
  code.loop(code.index(0), count, code.index(lanes), [&](Index i) {
    auto store = mlir::vector::StoreOp::create(code, code.load_vector(lanes, row, first + i),
                                               to.memory, mlir::Value(to.start + first + i));
    store.setNontemporal(true);
    store->setAttr("alignment", code.getI64IntegerAttr(line_bytes));
  });
}

}  // namespace wattlab::jit
