#include "core/jit/mlir/gpu/thread.h"

#include <mlir/Dialect/Vector/IR/VectorOps.h>
#include <mlir/IR/Matchers.h>

#include "core/jit/mlir/gpu/space.h"

namespace wattlab::jit::grids {
namespace {

namespace arith = mlir::arith;
namespace gpu = mlir::gpu;
namespace memref = mlir::memref;
namespace scf = mlir::scf;
using mlir::Value;

/// It is made inside the kernel, so that the kernel's parameters are the operands themselves.
Value flat_view(Code& code, Value buffer) {
  // The length is never read.
  const mlir::OpFoldResult length = Value(code.index(std::numeric_limits<int>::max()));
  return memref::ReinterpretCastOp::create(
      code, flat_type(mlir::getElementTypeOrSelf(buffer)),
      memref::ExtractStridedMetadataOp::create(code, buffer).getBaseBuffer(), code.getIndexAttr(0),
      length, mlir::OpFoldResult(code.getIndexAttr(1)));
}

void mark_aligned(Code& code, mlir::Operation* access, mlir::VectorType type) {
  const std::int64_t bytes = type.getNumElements() * bytes_of(type.getElementType());
  access->setAttr("alignment", code.getI64IntegerAttr(std::min(bytes, widest_access)));
}

}  // namespace

mlir::MemRefType shared_type(mlir::Type element, std::int64_t count) {
  return mlir::MemRefType::get({count}, element, mlir::AffineMap(), shared_space);
}

Value Thread::shared(mlir::Type element, std::int64_t count) {
  return launch.addWorkgroupAttribution(shared_type(element, count), code.getLoc());
}

gpu::LaunchOp start_launch(Code& code, llvm::StringRef method, Index blocks, std::int64_t threads,
                           llvm::ArrayRef<mlir::Location> places) {
  const Index one = code.index(1);
  auto grid =
      gpu::LaunchOp::create(code, blocks.at_least(1), one, one, code.index(threads), one, one);
  llvm::SmallVector<mlir::Location> all{code.getLoc()};
  llvm::append_range(all, places);
  grid->setLoc(code.getFusedLoc(all, code.getStringAttr(method)));
  code.setInsertionPointToStart(&grid.getBody().front());
  code.setInsertionPoint(gpu::TerminatorOp::create(code));
  return grid;
}

void launch(Code& code, const Fusion& fusion, const std::string& method, Index blocks,
            std::int64_t threads, llvm::function_ref<void(Thread&)> body) {
  llvm::SmallVector<mlir::Location> places;
  for (const Step& step : fusion.steps) {
    // Operations that were fused on tensors are known only by what they left in the body.
    for (mlir::Operation& inner : step.operation.getBlock()->without_terminator()) {
      places.push_back(inner.getLoc());
    }
    places.push_back(step.operation.getLoc());
  }
  const mlir::OpBuilder::InsertionGuard guard(code);
  auto grid = start_launch(code, method, blocks, threads, places);
  Thread thread{code, grid, {code, grid.getBlockIds().x}, {code, grid.getThreadIds().x}};
  for (const Stream& stream : fusion.streams)
    thread.memory.push_back(flat_view(code, stream.buffer));
  body(thread);
}

// Outlining keeps the location of a launch, and drops its attributes.
void ask_for_blocks(gpu::LaunchOp launch, int blocks) {
  mlir::Builder builder(launch);
  launch->setLoc(builder.getFusedLoc({launch.getLoc()}, builder.getI32IntegerAttr(blocks)));
}

mlir::IntegerAttr blocks_asked_for(mlir::Location location) {
  const auto asked = mlir::dyn_cast<mlir::FusedLocWith<mlir::IntegerAttr>>(location);
  return asked ? asked.getMetadata() : nullptr;
}

Value inside(Index number, Index end, std::int64_t piece) {
  return end.known() && *end.known() % piece == 0 ? nullptr : number + 1 <= end;
}

Value both(Code& code, Value one, Value other) {
  if (!one || !other) return one ? one : other;
  return code.createOrFold<arith::AndIOp>(one, other);
}

void either(Code& code, Value condition, llvm::function_ref<void()> yes,
            llvm::function_ref<void()> no) {
  if (auto comparison = condition ? condition.getDefiningOp<arith::CmpIOp>() : nullptr) {
    condition = code.createOrFold<arith::CmpIOp>(comparison.getPredicate(), comparison.getLhs(),
                                                 comparison.getRhs());
  }
  if (!condition || mlir::matchPattern(condition, mlir::m_One())) return yes();
  if (mlir::matchPattern(condition, mlir::m_Zero())) return no();
  code.branch(condition, yes, no);
}

void when(Code& code, Value condition, llvm::function_ref<void()> body) {
  either(code, condition, body, [] {});
}

Values value_if(Code& code, Value condition, const Values& otherwise,
                llvm::function_ref<Values()> body) {
  if (!condition) return body();
  auto choice = scf::IfOp::create(code, mlir::ValueRange(otherwise).getTypes(), condition, true);
  const mlir::OpBuilder::InsertionGuard guard(code);
  code.setInsertionPointToStart(choice.thenBlock());
  scf::YieldOp::create(code, body());
  code.setInsertionPointToStart(choice.elseBlock());
  scf::YieldOp::create(code, otherwise);
  return choice.getResults();
}

Value zero_of(Code& code, mlir::Type type) {
  return arith::ConstantOp::create(code, code.getZeroAttr(type));
}

Value load_aligned(Code& code, Value memory, Index at, int width, Value active) {
  const mlir::Type element = mlir::getElementTypeOrSelf(memory);
  const mlir::Type type = width == 1 ? element : mlir::VectorType::get({width}, element);
  return value_if(code, active, {zero_of(code, type)},
                  [&]() -> Values {
                    if (width == 1) return {code.load(memory, at)};
                    const Value loaded = code.load_vector(width, memory, at);
                    mark_aligned(code, loaded.getDefiningOp(), mlir::cast<mlir::VectorType>(type));
                    return {loaded};
                  })
      .front();
}

void store_aligned(Code& code, Value value, Value memory, Index at) {
  const auto type = mlir::dyn_cast<mlir::VectorType>(value.getType());
  if (!type) return code.store(value, memory, at);
  mark_aligned(code, mlir::vector::StoreOp::create(code, value, memory, Value(at)), type);
}

Values lanes_of(Code& code, Value value) {
  const auto type = mlir::dyn_cast<mlir::VectorType>(value.getType());
  if (!type) return {value};
  Values lanes;
  for (std::int64_t i = 0; i < type.getDimSize(0); ++i) {
    lanes.push_back(mlir::vector::ExtractOp::create(code, value, i));
  }
  return lanes;
}

Value shuffle(Code& code, Value value, llvm::function_ref<Value(Value)> move) {
  const unsigned bits = value.getType().getIntOrFloatBitWidth();
  const auto resized = [&](Value number, unsigned width) -> Value {
    const unsigned old = number.getType().getIntOrFloatBitWidth();
    if (old == width) return number;
    if (old < width) return arith::ExtUIOp::create(code, code.getIntegerType(width), number);
    return arith::TruncIOp::create(code, code.getIntegerType(width), number);
  };
  const Value whole = code.createOrFold<arith::BitcastOp>(code.getIntegerType(bits), value);
  Value moved = resized(move(resized(whole, 32)), bits);
  for (unsigned low = 32; low < bits; low += 32) {
    const Value shift = arith::ConstantOp::create(code, code.getIntegerAttr(whole.getType(), low));
    const Value word = move(resized(arith::ShRUIOp::create(code, whole, shift), 32));
    moved =
        arith::OrIOp::create(code, moved, arith::ShLIOp::create(code, resized(word, bits), shift));
  }
  return code.createOrFold<arith::BitcastOp>(value.getType(), moved);
}

Value shuffle_xor(Code& code, Value value, std::int64_t distance) {
  return shuffle(code, value, [&](Value word) -> Value {
    return gpu::ShuffleOp::create(code, word, distance, warp_size, gpu::ShuffleMode::XOR)
        .getShuffleResult();
  });
}

}  // namespace wattlab::jit::grids
