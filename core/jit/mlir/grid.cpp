#include "core/jit/mlir/grid.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/GPU/IR/GPUDialect.h>
#include <mlir/Dialect/MemRef/IR/MemRef.h>

#include "core/jit/mlir/gpu/gpu.h"
#include "core/jit/mlir/gpu/plan.h"
#include "core/jit/mlir/gpu/space.h"
#include "core/jit/mlir/gpu/thread.h"
#include "core/jit/mlir/memory/accesses.h"
#include "core/jit/mlir/memory/poison.h"
#include "core/jit/mlir/tune/nest.h"

namespace wattlab::jit {
namespace {

namespace arith = mlir::arith;
namespace gpu = mlir::gpu;
namespace memref = mlir::memref;
using mlir::Value;
using mlir::func::FuncOp;

/// Moves all device code into one `gpu.module` of a module of its own, under distinct names.
OwnedModule gather_kernels(mlir::ModuleOp module) {
  OwnedModule device = mlir::ModuleOp::create(module.getLoc());
  auto builder = mlir::OpBuilder::atBlockEnd(device->getBody());
  auto kernels = gpu::GPUModuleOp::create(builder, module.getLoc(), "kernels");
  for (auto part : collect<gpu::GPUModuleOp>(module)) {
    mlir::SymbolTable symbols(part);
    for (auto symbol : llvm::to_vector(part.getOps<mlir::SymbolOpInterface>())) {
      std::string stem = symbol.getName().str();
      std::ranges::replace_if(stem, [](char letter) { return !llvm::isAlnum(letter); }, '_');
      std::string name = stem;
      const auto is_taken = [&] {
        mlir::Operation* sibling = symbols.lookup(name);
        return kernels.lookupSymbol(name) != nullptr || (sibling != nullptr && sibling != symbol);
      };
      for (int number = 2; is_taken(); ++number) name = fmt::format("{}_{}", stem, number);
      if (name != symbol.getName()) (void)symbols.rename(symbol, name);
    }
    auto& gathered = kernels.getBody()->getOperations();
    gathered.splice(gathered.end(), part.getBody()->getOperations());
    part.erase();
  }
  return device;
}

bool takes_plain_pointers(gpu::GPUFuncOp kernel) {
  return llvm::all_of(kernel.getArgumentTypes(), [](mlir::Type type) {
    const auto buffer = mlir::dyn_cast<mlir::MemRefType>(type);
    return !buffer || (buffer.hasStaticShape() && buffer.getLayout().isIdentity());
  });
}

Value as_word(Code& code, Value value) {
  const mlir::Type word = code.getI64Type();
  if (value.getType().isIndex()) return arith::IndexCastOp::create(code, word, value);
  const mlir::Type bits = code.getIntegerType(value.getType().getIntOrFloatBitWidth());
  if (value.getType() != bits) value = arith::BitcastOp::create(code, bits, value);
  return bits == word ? value : arith::ExtUIOp::create(code, word, value);
}

std::optional<std::size_t> byte_width(mlir::Type type) {
  if (!type.isIntOrIndexOrFloat() || grids::bytes_of(type) > 8) return std::nullopt;
  return grids::bytes_of(type);
}

/// Writes a call of the runtime in front of `launch`.
void write_launch(gpu::LaunchFuncOp launch, FuncOp runtime, std::size_t number, LaunchSite& site,
                  Planner& planner) {
  Code code(launch);
  const gpu::KernelDim3 grid = launch.getGridSizeOperandValues();
  const gpu::KernelDim3 block = launch.getBlockSizeOperandValues();
  const Value shared = launch.getDynamicSharedMemorySize();
  Values words{grid.x, grid.y, grid.z, block.x, block.y, block.z};
  words.push_back(shared ? shared : code.index(0));
  site.dynamic_shared_bytes = mlir::getConstantIntValue(words.back()).value_or(0);
  for (const Value operand : launch.getKernelOperands()) {
    auto buffer = mlir::dyn_cast<mlir::MemRefType>(operand.getType());
    const auto bytes = byte_width(buffer ? buffer.getElementType() : operand.getType());
    if (!bytes || (buffer && !buffer.isStrided())) {
      launch.emitError("a grid kernel cannot take ") << operand.getType();
      return;
    }
    site.parameters.push_back({buffer ? planner.name_of(operand) : "", *bytes});
    if (!buffer) {
      words.push_back(operand);
      continue;
    }
    site.parameters.back().rank = buffer.getRank();
    words.push_back(memref::ExtractAlignedPointerAsIndexOp::create(code, operand));
    llvm::append_range(
        words, memref::ExtractStridedMetadataOp::create(code, operand).getResults().drop_front());
  }

  // At the function's start, so that a loop of launches does not grow the stack.
  auto entry = mlir::OpBuilder::atBlockBegin(&launch->getParentOfType<FuncOp>().front());
  const Value list = memref::AllocaOp::create(
      entry, code.getLoc(), mlir::MemRefType::get({std::ssize(words)}, code.getI64Type()));
  for (std::int64_t i = 0; i < std::ssize(words); ++i) {
    code.store(as_word(code, words[i]), list, code.index(i));
  }
  const Value address = memref::ExtractAlignedPointerAsIndexOp::create(code, list);
  mlir::func::CallOp::create(code, runtime,
                             Values{code.index(static_cast<std::int64_t>(number)), address});
}

/// The runtime copies around each launch and waits for it, so device memory is host memory here.
void lower_host_operations(mlir::ModuleOp module) {
  llvm::SmallVector<mlir::Operation*> done;
  module.walk([&](mlir::Operation* operation) {
    if (operation->getName().getDialectNamespace() != "gpu") return;
    Code code(operation);
    if (auto allocation = mlir::dyn_cast<gpu::AllocOp>(operation)) {
      allocation.getMemref().replaceAllUsesWith(
          memref::AllocOp::create(code, allocation.getType(), allocation.getDynamicSizes(),
                                  allocation.getSymbolOperands(), nullptr));
    } else if (auto release = mlir::dyn_cast<gpu::DeallocOp>(operation)) {
      memref::DeallocOp::create(code, release.getMemref());
    } else if (auto copy = mlir::dyn_cast<gpu::MemcpyOp>(operation)) {
      memref::CopyOp::create(code, copy.getSrc(), copy.getDst());
    } else if (auto fill = mlir::dyn_cast<gpu::MemsetOp>(operation)) {
      mlir::linalg::FillOp::create(code, fill.getValue(), fill.getDst());
    } else if (!mlir::isa<gpu::LaunchFuncOp, gpu::WaitOp, gpu::HostRegisterOp,
                          gpu::HostUnregisterOp>(operation)) {
      operation->emitError() << operation->getName().getStringRef() << " is not supported here";
      return;
    }
    done.push_back(operation);
  });
  for (mlir::Operation* operation : llvm::reverse(done)) {
    if (operation->use_empty()) {
      operation->erase();
    } else {
      operation->emitError("only gpu operations may use the token of this one");
    }
  }
}

/// The lines at which the host does more than allocate and launch.
std::vector<Location> find_host_work(mlir::ModuleOp module, const Messages& messages) {
  std::vector<Location> lines;
  const mlir::SymbolTable symbols(module);
  module.walk([&](mlir::Operation* operation) {
    const bool only_holds_others = operation->getNumRegions() > 0 &&
                                   !mlir::isa<mlir::linalg::LinalgOp>(operation) &&
                                   llvm::none_of(operation->getOperands(), is_memref);
    auto call = mlir::dyn_cast<mlir::func::CallOp>(operation);
    if (call && !symbols.lookup<FuncOp>(call.getCallee()).isExternal()) return;
    if (only_holds_others || mlir::isMemoryEffectFree(operation) || is_poisoning(operation) ||
        mlir::isa<gpu::LaunchFuncOp, memref::AllocOp, memref::DeallocOp, memref::GlobalOp>(
            operation)) {
      return;
    }
    lines.push_back(messages.place(operation->getLoc()));
  });
  const auto line_of = [](const Location& place) { return place.position.line; };
  std::ranges::sort(lines, {}, &Location::position);
  lines.erase(std::ranges::unique(lines, {}, line_of).begin(), lines.end());
  // What comes from the body of a named operation has no line, and the rest of it does.
  if (lines.size() > 1 && line_of(lines.front()) == 0) lines.erase(lines.begin());
  return lines;
}

bool allocates_once(mlir::ModuleOp module) {
  const auto is_outside_loops = [](mlir::Operation* operation) {
    do {
      operation = operation->getParentOp();
    } while (mlir::isa<mlir::scf::IfOp>(operation));
    return mlir::isa<FuncOp>(operation);
  };
  return llvm::all_of(collect<memref::AllocOp>(module), is_outside_loops) &&
         llvm::all_of(collect<mlir::func::CallOp>(module), is_outside_loops);
}

/// Makes the mutable globals of grid kernels visible in the PTX, and gives their names.
std::vector<std::string> expose_variables(mlir::ModuleOp device) {
  std::vector<std::string> names;
  for (auto global : collect<memref::GlobalOp>(device)) {
    const mlir::Attribute space = global.getType().getMemorySpace();
    const bool is_global = !space || spell(space) == "#gpu.address_space<global>" ||
                           mlir::getConstantIntValue(space) == 1;
    if (global.getConstant() || global.isExternal() || !is_global) continue;
    global.setPublic();
    names.push_back(global.getName().str());
  }
  return names;
}

}  // namespace

std::string add_launcher(mlir::Operation* kernel, const LaunchShape& shape) {
  auto function = mlir::cast<gpu::GPUFuncOp>(kernel);
  auto module = kernel->getParentOfType<mlir::ModuleOp>();
  module->setAttr("gpu.container_module", mlir::UnitAttr::get(module.getContext()));
  std::string name = "wattlab_run_" + function.getName().str();
  Code code(kernel);
  code.setInsertionPointToEnd(module.getBody());
  auto launcher = FuncOp::create(code, name, function.getFunctionType());
  code.setInsertionPointToStart(launcher.addEntryBlock());
  const auto sizes = [&](const Dim3& size) {
    const auto constant = [&](std::int64_t number) { return Value(code.index(number)); };
    return gpu::KernelDim3{constant(size.x), constant(size.y), constant(size.z)};
  };
  const Value shared =
      arith::ConstantOp::create(code, code.getI32IntegerAttr(static_cast<int>(shape.shared_bytes)));
  gpu::LaunchFuncOp::create(code, function, sizes(shape.grid), sizes(shape.block), shared,
                            launcher.getArguments());
  mlir::func::ReturnOp::create(code);
  return name;
}

Result<GridProgram> split_off_grids(Passes& passes, std::span<const Signature> entries) {
  // These passes take only functions, so they must come before the outlining.
  passes.run_for("vector.mask", "func.func(lower-vector-mask)");
  passes.run_for("vector.multi_reduction", "func.func(lower-vector-multi-reduction)");
  passes.run_for("gpu.terminator", "gpu-launch-sink-index-computations,gpu-kernel-outlining");
  TRY(passes.status());
  mlir::ModuleOp module = passes.module();
  const auto launches = collect<gpu::LaunchFuncOp>(module);
  const auto kernels = llvm::map_to_vector(launches, [&](gpu::LaunchFuncOp launch) {
    return module.lookupSymbol<gpu::GPUFuncOp>(launch.getKernel());
  });
  if (llvm::is_contained(kernels, nullptr)) {
    return passes.messages().failure("a launch names a kernel that has no gpu.func");
  }
  const OwnedModule device = gather_kernels(module);

  GridProgram program{
      .bare_pointers = llvm::all_of(collect<gpu::GPUFuncOp>(*device), takes_plain_pointers),
      .host_work = find_host_work(module, passes.messages()),
      .variables = expose_variables(*device)};
  program.only_launches = program.host_work.empty() && allocates_once(module);
  passes.apply("wattlab-call-grids", [&](mlir::ModuleOp) {
    auto builder = mlir::OpBuilder::atBlockEnd(module.getBody());
    const mlir::Type index = builder.getIndexType();
    auto runtime = FuncOp::create(builder, module.getLoc(), launch_function,
                                  builder.getFunctionType({index, index}, {}));
    runtime.setPrivate();
    Planner planner(entries);
    for (std::size_t i = 0; i < launches.size(); ++i) {
      program.sites.push_back({planner.describe(launches[i], kernels[i]),
                               passes.messages().place(launches[i]->getLoc())});
      if (const auto blocks = grids::blocks_asked_for(launches[i]->getLoc())) {
        kernels[i]->setAttr("nvvm.minctasm", blocks);
      }
      write_launch(launches[i], runtime, i, program.sites.back(), planner);
    }
    lower_host_operations(module);
    // The device's copies of temporaries are known by the host's addresses, which must stay.
    if (!program.only_launches) return;
    for (auto release : collect<memref::DeallocOp>(module)) release.erase();
  });
  passes.run_for("linalg.", "convert-linalg-to-loops");
  TRY(passes.status());
  Listing ptx = TRY(lower_to_ptx(*device, program.bare_pointers, passes));
  program.ptx.text = std::move(ptx.text);
  program.source_lines = std::move(ptx.source_lines);
  return program;
}

}  // namespace wattlab::jit
