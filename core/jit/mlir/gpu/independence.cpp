// Upstream's analysis takes only affine loops, and takes any two memrefs to be apart.

#include "core/jit/mlir/gpu/independence.h"

#include <mlir/IR/Matchers.h>

#include "core/jit/mlir/tune/tune.h"

namespace wattlab::jit::grids {
namespace {

namespace arith = mlir::arith;
namespace memref = mlir::memref;
namespace scf = mlir::scf;
using mlir::Value;

struct Access {
  Value buffer;
  mlir::ValueRange indices;
  bool writes = false;
};

bool is_invariant(Value value, scf::ForOp loop) {
  if (loop.isDefinedOutsideOfLoop(value)) return true;
  mlir::Operation* maker = value.getDefiningOp();
  return maker != nullptr && maker->getNumRegions() == 0 && mlir::isMemoryEffectFree(maker) &&
         llvm::all_of(maker->getOperands(), [&](Value part) {
           return loop.isDefinedOutsideOfLoop(part) || mlir::matchPattern(part, mlir::m_Constant());
         });
}

/// True for `counter × n + j`, where `j` counts from 0 to `n`, as when a matrix is indexed flat.
bool starts_a_row(Value product, Value within, scf::ForOp loop) {
  auto scaled = product.getDefiningOp<arith::MulIOp>();
  scf::ForOp inner = scf::getForInductionVarOwner(within);
  if (!scaled || !inner || mlir::getConstantIntValue(inner.getLowerBound()).value_or(-1) < 0) {
    return false;
  }
  return llvm::is_contained(scaled->getOperands(), loop.getInductionVar()) &&
         llvm::is_contained(scaled->getOperands(), inner.getUpperBound()) &&
         is_invariant(inner.getUpperBound(), loop);
}

bool differs_in_each_turn(Value index, scf::ForOp loop) {
  if (index == loop.getInductionVar()) return true;
  mlir::Operation* maker = index.getDefiningOp();
  if (maker == nullptr || !(index.getType().isIndex() || index.getType().isInteger(64))) {
    return false;
  }
  if (mlir::isa<arith::IndexCastOp>(maker)) return differs_in_each_turn(maker->getOperand(0), loop);
  if (!mlir::isa<arith::AddIOp, arith::SubIOp, arith::MulIOp>(maker)) return false;
  return llvm::any_of(std::array{0, 1}, [&](int side) {
    const Value moving = maker->getOperand(side);
    const Value other = maker->getOperand(1 - side);
    if (mlir::isa<arith::AddIOp>(maker) && starts_a_row(moving, other, loop)) return true;
    const bool keeps_apart = mlir::isa<arith::MulIOp>(maker)
                                 ? mlir::getConstantIntValue(other).value_or(0) != 0
                                 : is_invariant(other, loop);
    return keeps_apart && differs_in_each_turn(moving, loop);
  });
}

/// Empty if the loop has another effect than loads, stores and checks.
std::optional<llvm::SmallVector<Access>> accesses_in(scf::ForOp loop) {
  llvm::SmallVector<Access> accesses;
  const auto note = [&](mlir::Operation* operation) {
    if (auto load = mlir::dyn_cast<memref::LoadOp>(operation)) {
      accesses.push_back({load.getMemRef(), load.getIndices()});
    } else if (auto store = mlir::dyn_cast<memref::StoreOp>(operation)) {
      accesses.push_back({store.getMemRef(), store.getIndices(), true});
    } else if (!operation->hasTrait<mlir::OpTrait::HasRecursiveMemoryEffects>() &&
               !mlir::isMemoryEffectFree(operation) &&
               operation->getName().getStringRef() != "cf.assert") {
      return mlir::WalkResult::interrupt();
    }
    return mlir::WalkResult::advance();
  };
  if (loop.getBody()->walk(note).wasInterrupted()) return std::nullopt;
  return accesses;
}

/// False for a view whose strides could lead two indices to one element.
bool has_distinct_elements(Value buffer) {
  while (auto part = buffer.getDefiningOp<memref::SubViewOp>()) buffer = part.getSource();
  return mlir::cast<mlir::MemRefType>(buffer.getType()).getLayout().isIdentity() ||
         mlir::isa<mlir::BlockArgument>(buffer);
}

}  // namespace

bool has_independent_turns(scf::ForOp loop) {
  if (loop.getNumResults() > 0 || !loop.getInductionVar().getType().isIndex()) return false;
  const auto accesses = accesses_in(loop);
  if (!accesses) return false;
  // Each turn must have a slice of its own of whatever is written.
  const auto stays_in_its_slice = [&](const Access& write) {
    if (!loop.isDefinedOutsideOfLoop(write.buffer) || !has_distinct_elements(write.buffer)) {
      return false;
    }
    return llvm::any_of(llvm::seq(write.indices.size()), [&](std::size_t axis) {
      const auto is_harmless = [&](const Access& other) {
        return other.buffer == write.buffer ? other.indices[axis] == write.indices[axis]
                                            : !may_overlap(other.buffer, write.buffer);
      };
      return differs_in_each_turn(write.indices[axis], loop) &&
             llvm::all_of(*accesses, is_harmless);
    });
  };
  return llvm::all_of(*accesses,
                      [&](const Access& each) { return !each.writes || stays_in_its_slice(each); });
}

}  // namespace wattlab::jit::grids
