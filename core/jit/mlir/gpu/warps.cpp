#include <mlir/Dialect/GPU/Utils/GPUUtils.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/Dialect/NVGPU/IR/NVGPUDialect.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

#include "core/jit/mlir/gpu/gpu.h"
#include "core/jit/mlir/gpu/thread.h"

namespace wattlab::jit {
namespace {

namespace arith = mlir::arith;
namespace gpu = mlir::gpu;
namespace LLVM = mlir::LLVM;
namespace nvgpu = mlir::nvgpu;
namespace vector = mlir::vector;
using grids::warp_size;
using mlir::Value;

Value intrinsic(Code& code, mlir::Type type, const llvm::Twine& name, const Values& arguments) {
  return LLVM::CallIntrinsicOp::create(code, type, code.getStringAttr("llvm.nvvm." + name),
                                       arguments)
      ->getResult(0);
}

Value as_i32(Code& code, Index number) {
  return code.createOrFold<arith::IndexCastUIOp>(code.getI32Type(), Value(number));
}

/// A thread's number in its block, and the size of the block.
std::pair<Index, Index> place_in_block(Code& code) {
  Index number = code.index(0);
  Index size = code.index(1);
  for (const auto axis : {gpu::Dimension::x, gpu::Dimension::y, gpu::Dimension::z}) {
    number = number + Index(code, gpu::ThreadIdOp::create(code, axis)) * size;
    size = size * Index(code, gpu::BlockDimOp::create(code, axis));
  }
  return {number, size};
}

/// The lanes that reach `reduce`, as bits.
Value lanes_at(Code& code, gpu::SubgroupReduceOp reduce) {
  if (!reduce.getUniform() &&
      !(mlir::isa<gpu::GPUFuncOp>(reduce->getParentOp()) && reduce->getBlock()->isEntryBlock())) {
    return intrinsic(code, code.getI32Type(), "activemask", {});
  }
  const auto [number, size] = place_in_block(code);
  const Index lanes = (size - number / warp_size * warp_size).at_most(warp_size);
  return as_i32(code, Index(code, arith::ShLIOp::create(code, code.index(1), lanes)) - 1);
}

/// Upstream's shuffles are right only if the whole warp takes part.
Value reduce_among(Code& code, gpu::SubgroupReduceOp reduce, Value lanes, Value value) {
  const std::int64_t stride = reduce.getClusterStride();
  const std::int64_t count = std::min<std::int64_t>(reduce.getClusterSize().value_or(warp_size),
                                                    std::max<std::int64_t>(warp_size / stride, 1));
  const auto combine = [&](Value one, Value other) {
    return vector::makeArithReduction(code, code.getLoc(),
                                      gpu::convertReductionKind(reduce.getOp()), other, one);
  };
  const Index mask(code, arith::IndexCastUIOp::create(code, code.getIndexType(), lanes));
  auto choice =
      mlir::scf::IfOp::create(code, value.getType(), code.index(UINT32_MAX) <= mask, true);
  const mlir::OpBuilder::InsertionGuard guard(code);

  code.setInsertionPointToStart(choice.thenBlock());
  Value total = value;
  for (std::int64_t distance = stride; distance < stride * count; distance *= 2) {
    total = combine(total, grids::shuffle_xor(code, total, distance));
  }
  mlir::scf::YieldOp::create(code, total);

  code.setInsertionPointToStart(choice.elseBlock());
  const Index own = place_in_block(code).first % warp_size;
  const Index first = own - own / stride % count * stride;
  // It carries the total, and whether that has a term yet.
  const auto add = [&](Index turn, const Values& so_far) -> Values {
    const Index lane = first + turn * stride;
    const Value is_there =
        code.index(1) <= Index(code, arith::ShRUIOp::create(code, mask, lane)) % 2;
    const Value term = grids::shuffle(code, value, [&](Value word) {
      return intrinsic(code, word.getType(), "shfl.sync.idx.i32",
                       {lanes, word, as_i32(code, code.select(is_there, lane, own)),
                        as_i32(code, code.index(warp_size - 1))});
    });
    const Value sum = arith::SelectOp::create(code, so_far[1], combine(so_far[0], term), term);
    return {arith::SelectOp::create(code, is_there, sum, so_far[0]),
            arith::OrIOp::create(code, is_there, so_far[1])};
  };
  const Values start{value, grids::zero_of(code, code.getI1Type())};
  mlir::scf::YieldOp::create(code,
                             code.fold(code.index(count), start, add, LoopHint::leave).front());
  return choice.getResult(0);
}

Value lower(Code& code, gpu::SubgroupReduceOp reduce) {
  const Value lanes = lanes_at(code, reduce);
  Values totals;
  for (const Value value : grids::lanes_of(code, reduce.getValue())) {
    totals.push_back(reduce_among(code, reduce, lanes, value));
  }
  if (!mlir::isa<mlir::VectorType>(reduce.getType())) return totals.front();
  return vector::FromElementsOp::create(code, reduce.getType(), totals);
}

/// From the lane that the second operand names, or else from the first active one.
Value lower_broadcast(Code& code, mlir::Operation* broadcast) {
  const Value lanes = intrinsic(code, code.getI32Type(), "activemask", {});
  const Value from = broadcast->getNumOperands() > 1
                         ? broadcast->getOperand(1)
                         : mlir::math::CountTrailingZerosOp::create(code, lanes).getResult();
  return grids::shuffle(code, broadcast->getOperand(0), [&](Value word) {
    return intrinsic(code, word.getType(), "shfl.sync.idx.i32",
                     {lanes, word, from, as_i32(code, code.index(warp_size - 1))});
  });
}

/// Upstream's conversion shuffles only 32 or 64 bits.
Value widen(Code& code, gpu::ShuffleOp narrow) {
  return grids::shuffle(code, narrow.getValue(), [&](Value word) -> Value {
    auto wide =
        gpu::ShuffleOp::create(code, word, narrow.getOffset(), narrow.getWidth(), narrow.getMode());
    narrow.getValid().replaceAllUsesWith(wide.getValid());
    return wide.getShuffleResult();
  });
}

/// Upstream's conversion knows no `bf16`.
Value lower_bf16(Code& code, nvgpu::MmaSyncOp product) {
  Values arguments;
  for (const Value factor : {Value(product.getMatrixA()), Value(product.getMatrixB())}) {
    for (const Value pair : grids::lanes_of(code, factor)) {
      arguments.push_back(LLVM::BitcastOp::create(code, code.getI32Type(), pair));
    }
  }
  for (const Value pair : grids::lanes_of(code, product.getMatrixC())) {
    arguments.append(grids::lanes_of(code, pair));
  }
  const llvm::SmallVector<mlir::Type> fields(4, code.getF32Type());
  const Value sums = intrinsic(
      code, LLVM::LLVMStructType::getLiteral(code.getContext(), fields),
      "mma.m16n8k" + llvm::Twine(product.getMmaShapeAsArray()[2]) + ".row.col.bf16", arguments);
  Value result = product.getMatrixC();
  for (std::int64_t i = 0; i < 4; ++i) {
    result = vector::InsertOp::create(code, Value(LLVM::ExtractValueOp::create(code, sums, i)),
                                      result, llvm::ArrayRef<std::int64_t>{i / 2, i % 2});
  }
  return result;
}

/// Null for an operation that stays.
Value replacement_for(mlir::Operation* operation) {
  Code code(operation);
  if (auto reduce = mlir::dyn_cast<gpu::SubgroupReduceOp>(operation)) return lower(code, reduce);
  if (auto shuffle = mlir::dyn_cast<gpu::ShuffleOp>(operation)) {
    const mlir::Type type = shuffle.getValue().getType();
    return type.isIntOrFloat() && type.getIntOrFloatBitWidth() < 32 ? widen(code, shuffle)
                                                                    : nullptr;
  }
  if (mlir::isa<gpu::SubgroupIdOp>(operation)) return place_in_block(code).first / warp_size;
  if (mlir::isa<gpu::SubgroupSizeOp>(operation)) return code.index(warp_size);
  // By name, since MLIR 21 lacks it.
  if (operation->getName().getStringRef() == "gpu.subgroup_broadcast" &&
      operation->getResult(0).getType().isIntOrFloat()) {
    return lower_broadcast(code, operation);
  }
  if (mlir::isa<gpu::NumSubgroupsOp>(operation)) {
    return place_in_block(code).second.ceil_div(warp_size);
  }
  auto product = mlir::dyn_cast<nvgpu::MmaSyncOp>(operation);
  if (product && mlir::getElementTypeOrSelf(product.getMatrixA()).isBF16() &&
      mlir::getElementTypeOrSelf(product.getMatrixC()).isF32()) {
    return lower_bf16(code, product);
  }
  if (operation->getName().getDialectNamespace() == "nvgpu" && !product &&
      !mlir::isa<nvgpu::LdMatrixOp, nvgpu::DeviceAsyncCopyOp, nvgpu::DeviceAsyncCreateGroupOp,
                 nvgpu::DeviceAsyncWaitOp, nvgpu::RcpOp>(operation)) {
    operation->emitError() << "a grid kernel cannot have " << operation->getName().getStringRef();
  }
  return nullptr;
}

}  // namespace

void lower_warp_operations(Passes& passes) {
  constexpr std::array prefixes{"gpu.subgroup_", "gpu.num_subgroups", "gpu.shuffle", "nvgpu."};
  if (llvm::none_of(prefixes, [&](const char* prefix) { return passes.has(prefix); })) return;
  passes.apply("wattlab-lower-warps", [](mlir::ModuleOp module) {
    module.walk([](mlir::Operation* operation) {
      const Value replacement = replacement_for(operation);
      if (!replacement) return;
      operation->getResult(0).replaceAllUsesWith(replacement);
      operation->erase();
    });
  });
}

}  // namespace wattlab::jit
