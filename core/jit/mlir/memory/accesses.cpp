#include "core/jit/mlir/memory/accesses.h"

#include <mlir/Dialect/Affine/IR/AffineMemoryOpInterfaces.h>
#include <mlir/Dialect/Affine/IR/AffineOps.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/GPU/IR/GPUDialect.h>
#include <mlir/Dialect/MemRef/IR/MemRef.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

namespace wattlab::jit {
namespace {

namespace affine = mlir::affine;
namespace gpu = mlir::gpu;
namespace memref = mlir::memref;
using mlir::Operation;
using mlir::Value;
using mlir::linalg::LinalgOp;

bool views_all(Operation* user) {
  return mlir::isa<memref::CastOp, memref::CollapseShapeOp, memref::ExpandShapeOp,
                   memref::TransposeOp, memref::AssumeAlignmentOp, memref::MemorySpaceCastOp>(user);
}

bool views_part_or_all(Operation* user) {
  return views_all(user) || mlir::isa<memref::SubViewOp, memref::ViewOp>(user);
}

/// These can reach all of the buffer from any view of it.
bool leaves_view(Operation* user) {
  return mlir::isa<memref::ReinterpretCastOp, memref::ExtractStridedMetadataOp,
                   memref::ExtractAlignedPointerAsIndexOp>(user);
}

template <typename Effect>
bool may_have(mlir::OpOperand& use) {
  Operation* user = use.getOwner();
  if (mlir::isa<memref::DimOp, memref::RankOp, memref::PrefetchOp, gpu::HostRegisterOp,
                gpu::HostUnregisterOp>(user)) {
    return false;
  }
  auto described = mlir::dyn_cast<mlir::MemoryEffectOpInterface>(user);
  if (!described || llvm::any_of(user->getResults(), is_memref)) return true;
  llvm::SmallVector<mlir::MemoryEffects::EffectInstance> effects;
  described.getEffectsOnValue(use.get(), effects);
  return effects.empty() || llvm::any_of(effects, [](const auto& effect) {
           return mlir::isa<Effect>(effect.getEffect());
         });
}

/// Null unless that result of the map is just one of its operands.
Value operand_for(mlir::AffineMap map, unsigned result, mlir::ValueRange operands) {
  if (const auto dimension = mlir::dyn_cast<mlir::AffineDimExpr>(map.getResult(result))) {
    return operands[dimension.getPosition()];
  }
  const auto symbol = mlir::dyn_cast<mlir::AffineSymbolExpr>(map.getResult(result));
  return symbol ? operands[map.getNumDims() + symbol.getPosition()] : nullptr;
}

template <typename Plain, typename Affine>
std::optional<Element> element_of(mlir::OpOperand& use) {
  if (auto access = mlir::dyn_cast<Affine>(use.getOwner());
      access && access.getMemRef() == use.get()) {
    return Element{access.getAffineMap(), llvm::to_vector(access.getMapOperands())};
  }
  auto access = mlir::dyn_cast<Plain>(use.getOwner());
  if (!access || access.getMemRef() != use.get()) return std::nullopt;
  return Element{
      mlir::AffineMap::getMultiDimIdentityMap(access.getIndices().size(), access.getContext()),
      llvm::to_vector(access.getIndices())};
}

constexpr auto loaded_element = element_of<memref::LoadOp, affine::AffineLoadOp>;
constexpr auto stored_element = element_of<memref::StoreOp, affine::AffineStoreOp>;

bool is_size_of(mlir::OpFoldResult bound, Value buffer, unsigned axis) {
  const auto type = mlir::cast<mlir::MemRefType>(buffer.getType());
  if (!type.isDynamicDim(axis)) return mlir::isConstantIntValue(bound, type.getDimSize(axis));
  const auto value = mlir::dyn_cast<Value>(bound);
  if (!value) return false;
  if (auto allocation = buffer.getDefiningOp<memref::AllocOp>()) {
    return value == allocation.getDynamicSizes()[type.getDynamicDimIndex(axis)];
  }
  auto size = value.getDefiningOp<memref::DimOp>();
  return size && size.getSource() == buffer && size.getConstantIndex() == std::int64_t{axis};
}

/// Each counter of `operation` with its end, if it is a loop whose counters all go up by 1 from 0.
llvm::SmallVector<std::pair<Value, mlir::OpFoldResult>> counters_of(Operation* operation) {
  auto loop = mlir::dyn_cast<mlir::LoopLikeOpInterface>(operation);
  if (!loop) return {};
  const auto counters = loop.getLoopInductionVars();
  const auto starts = loop.getLoopLowerBounds();
  const auto steps = loop.getLoopSteps();
  if (!counters || !starts || !steps || !mlir::areAllConstantIntValue(*starts, 0) ||
      !mlir::areAllConstantIntValue(*steps, 1)) {
    return {};
  }
  llvm::SmallVector<std::pair<Value, mlir::OpFoldResult>> found;
  if (const auto ends = loop.getLoopUpperBounds()) {
    for (const auto [counter, end] : llvm::zip(*counters, *ends)) found.emplace_back(counter, end);
  } else if (auto open = mlir::dyn_cast<affine::AffineForOp>(operation)) {
    const mlir::AffineMap map = open.getUpperBoundMap();
    const Value end = operand_for(map, 0, open.getUpperBoundOperands());
    if (end && map.getNumResults() == 1) found.emplace_back(counters->front(), end);
  }
  return found;
}

/// The nest of loops in which a store goes to every element of `buffer`; null if there is none.
Operation* filling_nest(Operation* store, Value buffer, const Element& element) {
  const auto type = mlir::cast<mlir::MemRefType>(buffer.getType());
  llvm::SmallDenseMap<Value, unsigned> axes;
  for (unsigned axis = 0; axis < type.getRank(); ++axis) {
    if (type.getDimSize(axis) == 1) continue;
    const Value index = operand_for(element.map, axis, element.operands);
    if (!index || !axes.try_emplace(index, axis).second) return nullptr;
  }
  Operation* nest = store;
  while (!axes.empty()) {
    nest = nest->getParentOp();
    const auto counters = counters_of(nest);
    if (counters.empty()) return nullptr;
    for (const auto& [counter, end] : counters) {
      const auto axis = axes.find(counter);
      if (axis == axes.end() ? mlir::getConstantIntValue(end).value_or(0) <= 0
                             : !is_size_of(end, buffer, axis->second)) {
        return nullptr;
      }
      axes.erase(counter);
    }
  }
  return nest;
}

bool is_whole_transfer(mlir::vector::TransferWriteOp write) {
  return !write.getMask() && !mlir::isa<mlir::vector::MaskOp>(write->getParentOp()) &&
         write.getPermutationMap().isIdentity() &&
         write.getVectorType().getShape() == write.getShapedType().getShape() &&
         mlir::areAllConstantIntValue(mlir::getAsOpFoldResult(write.getIndices()), 0);
}

}  // namespace

bool is_memref(Value value) { return mlir::isa<mlir::BaseMemRefType>(value.getType()); }

bool is_on_device(Operation* operation) {
  return operation->getParentOfType<gpu::LaunchOp>() ||
         operation->getParentOfType<gpu::GPUModuleOp>();
}

std::optional<Element> accessed_element(mlir::OpOperand& use) {
  const std::optional<Element> loaded = loaded_element(use);
  return loaded ? loaded : stored_element(use);
}

bool spans(LinalgOp operation, mlir::OpOperand& output) {
  const mlir::AffineMap map = operation.getMatchingIndexingMap(&output);
  llvm::SmallBitVector is_taken(map.getNumDims());
  for (const auto [index, size] : llvm::zip(map.getResults(), operation.getShape(&output))) {
    const auto loop = mlir::dyn_cast<mlir::AffineDimExpr>(index);
    if (loop && !is_taken[loop.getPosition()]) {
      is_taken.set(loop.getPosition());
    } else if (size != 1) {
      return false;
    }
  }
  return true;
}

bool writes_all_of(LinalgOp operation, mlir::OpOperand& output) {
  const mlir::AffineMap map = operation.getMatchingIndexingMap(&output);
  for (const auto [loop, extent] : llvm::enumerate(operation.getStaticLoopRanges())) {
    if (extent <= 0 && !map.isFunctionOfDim(loop)) return false;
  }
  return spans(operation, output);
}

mlir::BlockArgument parameter_for(mlir::OpOperand& use) {
  Operation* user = use.getOwner();
  mlir::SymbolRefAttr callee;
  unsigned number = use.getOperandNumber();
  if (auto call = mlir::dyn_cast<mlir::func::CallOp>(user)) {
    callee = call.getCalleeAttr();
  } else if (auto launch = mlir::dyn_cast<gpu::LaunchFuncOp>(user)) {
    const mlir::OperandRange passed = launch.getKernelOperands();
    if (passed.empty()) return nullptr;
    number -= passed.getBeginOperandIndex();
    if (number < passed.size()) callee = launch.getKernel();
  }
  if (!callee) return nullptr;
  auto function =
      mlir::SymbolTable::lookupNearestSymbolFrom<mlir::FunctionOpInterface>(user, callee);
  return function && !function.isExternal() ? function.getArgument(number) : nullptr;
}

Uses writes_to(Value buffer) {
  Uses found;
  for (mlir::OpOperand& use : buffer.getUses()) {
    if (views_part_or_all(use.getOwner())) {
      found.append(writes_to(use.getOwner()->getResult(0)));
    } else if (auto structured = mlir::dyn_cast<LinalgOp>(use.getOwner())) {
      if (structured.isDpsInit(&use)) found.push_back(&use);
    } else if (may_have<mlir::MemoryEffects::Write>(use)) {
      found.push_back(&use);
    }
  }
  return found;
}

Uses FirstContents::reads_of(Value buffer) {
  Uses found;
  const Operations overwrites = overwrites_of(buffer);
  find_reads(buffer, overwrites, overwrites, found);
  return found;
}

void FirstContents::find_reads(Value view, Operations overwrites, const Operations& of_buffer,
                               Uses& found) {
  overwrites.append(overwrites_of(view));
  for (mlir::OpOperand& use : view.getUses()) {
    Operation* user = use.getOwner();
    if (views_part_or_all(user)) {
      find_reads(user->getResult(0), overwrites, of_buffer, found);
    } else if (!follows_any(leaves_view(user) ? of_buffer : overwrites, user) && may_read(use) &&
               !is_stored_before(use)) {
      found.push_back(&use);
    }
  }
}

FirstContents::Operations FirstContents::overwrites_of(Value view) {
  Operations found;
  for (mlir::OpOperand& use : view.getUses()) {
    if (views_all(use.getOwner())) {
      found.append(overwrites_of(use.getOwner()->getResult(0)));
    } else if (Operation* overwrite = overwrite_by(use)) {
      found.push_back(overwrite);
    }
  }
  return found;
}

Operation* FirstContents::overwrite_by(mlir::OpOperand& use) {
  Operation* user = use.getOwner();
  if (const auto element = stored_element(use)) return filling_nest(user, use.get(), *element);
  bool overwrites = false;
  if (auto structured = mlir::dyn_cast<LinalgOp>(user)) {
    overwrites = structured.isDpsInit(&use) && writes_all_of(structured, use);
  } else if (mlir::isa<memref::CopyOp, gpu::MemcpyOp, gpu::MemsetOp>(user)) {
    overwrites = may_have<mlir::MemoryEffects::Write>(use);
  } else if (auto write = mlir::dyn_cast<mlir::vector::TransferWriteOp>(user)) {
    overwrites = is_whole_transfer(write);
  } else if (mlir::BlockArgument parameter = parameter_for(use)) {
    if (is_overwritten_.try_emplace(parameter, false).second) {
      const Operations inside = overwrites_of(parameter);
      const bool always = llvm::all_of(*parameter.getParentRegion(), [&](mlir::Block& block) {
        return !block.hasNoSuccessors() || follows_any(inside, &block.back());
      });
      is_overwritten_[parameter] = always;
    }
    overwrites = is_overwritten_[parameter];
  }
  return overwrites ? user : nullptr;
}

bool FirstContents::may_read(mlir::OpOperand& use) {
  if (auto structured = mlir::dyn_cast<LinalgOp>(use.getOwner())) {
    return structured.payloadUsesValueFromOperand(&use);
  }
  const mlir::BlockArgument parameter = parameter_for(use);
  if (!parameter) return may_have<mlir::MemoryEffects::Read>(use);
  if (is_read_.try_emplace(parameter, true).second) {
    const bool is_read = !reads_of(parameter).empty();
    is_read_[parameter] = is_read;
  }
  return is_read_[parameter];
}

bool FirstContents::is_stored_before(mlir::OpOperand& use) {
  const std::optional<Element> loaded = loaded_element(use);
  return loaded && llvm::any_of(use.get().getUses(), [&](mlir::OpOperand& other) {
           return stored_element(other) == loaded &&
                  follows_any({other.getOwner()}, use.getOwner());
         });
}

bool FirstContents::follows_any(const Operations& earlier, Operation* operation) {
  return llvm::any_of(
      earlier, [&](Operation* one) { return dominance_.properlyDominates(one, operation, false); });
}

}  // namespace wattlab::jit
