#include "core/jit/mlir/gpu/plan.h"

#include <fmt/format.h>

#include "core/jit/mlir/gpu/space.h"
#include "core/jit/mlir/memory/accesses.h"

namespace wattlab::jit {
namespace {

namespace gpu = mlir::gpu;
namespace memref = mlir::memref;
using mlir::Value;

std::optional<Dim3> known(gpu::KernelDim3 size) {
  const auto x = mlir::getConstantIntValue(size.x);
  const auto y = mlir::getConstantIntValue(size.y);
  const auto z = mlir::getConstantIntValue(size.z);
  if (!x || !y || !z) return std::nullopt;
  return Dim3{std::uint32_t(*x), std::uint32_t(*y), std::uint32_t(*z)};
}

/// What cannot be followed counts as both.
void note_uses(Value buffer, PlannedBuffer& planned) {
  for (mlir::Operation* user : buffer.getUsers()) {
    if (!mlir::isa<mlir::MemoryEffectOpInterface>(user)) {
      planned.is_read = planned.is_written = true;
      continue;
    }
    planned.is_read |= mlir::hasEffect<mlir::MemoryEffects::Read>(user, buffer);
    planned.is_written |= mlir::hasEffect<mlir::MemoryEffects::Write>(user, buffer);
    for (const Value view : user->getResults()) {
      if (is_memref(view)) note_uses(view, planned);
    }
  }
}

std::optional<unsigned> place_among_results(Value buffer) {
  for (mlir::OpOperand& use : buffer.getUses()) {
    if (mlir::isa<mlir::func::ReturnOp>(use.getOwner())) return use.getOperandNumber();
    if (!mlir::isa<mlir::ViewLikeOpInterface>(use.getOwner())) continue;
    if (const auto place = place_among_results(use.getOwner()->getResult(0))) return place;
  }
  return std::nullopt;
}

std::string type_of(mlir::MemRefType type) {
  const auto sizes = llvm::map_range(type.getShape(), [](std::int64_t size) {
    return mlir::ShapedType::isDynamic(size) ? "?" : std::to_string(size);
  });
  return fmt::format("{}[{}]", spell(type.getElementType()),
                     llvm::join(llvm::to_vector(sizes), ", "));
}

std::vector<int> lines_of(mlir::Location location) {
  std::vector<int> lines;
  location->walk([&](mlir::Location part) {
    if (const auto place = mlir::dyn_cast<mlir::FileLineColRange>(part)) {
      if (place.getStartLine() > 0) lines.push_back(static_cast<int>(place.getStartLine()));
    }
    return mlir::WalkResult::advance();
  });
  std::ranges::sort(lines);
  lines.erase(std::ranges::unique(lines).begin(), lines.end());
  return lines;
}

}  // namespace

std::string Planner::name_of(Value buffer) {
  while (auto view = buffer.getDefiningOp<mlir::ViewLikeOpInterface>()) {
    buffer = view.getViewSource();
  }
  if (auto global = buffer.getDefiningOp<memref::GetGlobalOp>())
    return "@" + global.getName().str();
  auto function = mlir::dyn_cast<mlir::func::FuncOp>(buffer.getParentBlock()->getParentOp());
  const auto entry =
      std::ranges::find(entries_, function ? function.getName().str() : "", &Signature::name);
  const auto argument = mlir::dyn_cast<mlir::BlockArgument>(buffer);
  if (argument && function && argument.getOwner()->isEntryBlock()) {
    const std::size_t number = argument.getArgNumber();
    if (entry != entries_.end() && number < entry->parameters.size()) {
      return entry->parameters[number].name;
    }
    return fmt::format("parameter {}", number + 1);
  }
  const auto result = place_among_results(buffer);
  if (result && entry != entries_.end() && *result < entry->results.size()) {
    const std::string& name = entry->results[*result].name;
    return name.empty() ? fmt::format("result{}", *result) : name;
  }
  return fmt::format("temporary {}",
                     temporaries_.try_emplace(buffer, temporaries_.size() + 1).first->second);
}

PlannedKernel Planner::describe(gpu::LaunchFuncOp launch, gpu::GPUFuncOp kernel) {
  PlannedKernel planned{.entry = kernel.getName().str(),
                        .grid = known(launch.getGridSizeOperandValues()),
                        .block = known(launch.getBlockSizeOperandValues()),
                        .lines = lines_of(launch.getLoc()),
                        .is_conditional = mlir::isa<mlir::scf::IfOp>(launch->getParentOp())};
  const auto made = launch.getLoc()->findInstanceOf<mlir::FusedLocWith<mlir::StringAttr>>();
  planned.method = made ? made.getMetadata().str() : "as written";
  for (const Value shared : kernel.getWorkgroupAttributions()) {
    const auto type = mlir::cast<mlir::MemRefType>(shared.getType());
    if (!type.hasStaticShape() || !type.getElementType().isIntOrIndexOrFloat()) continue;
    planned.shared_bytes += type.getNumElements() * grids::bytes_of(type.getElementType());
  }
  if (const Value more = launch.getDynamicSharedMemorySize()) {
    planned.shared_bytes += mlir::getConstantIntValue(more).value_or(0);
  }
  for (const auto [operand, parameter] :
       llvm::zip(launch.getKernelOperands(), kernel.getArguments())) {
    const auto type = mlir::dyn_cast<mlir::MemRefType>(operand.getType());
    if (!type) continue;
    planned.buffers.push_back({name_of(operand), type_of(type)});
    note_uses(parameter, planned.buffers.back());
  }
  return planned;
}

}  // namespace wattlab::jit
