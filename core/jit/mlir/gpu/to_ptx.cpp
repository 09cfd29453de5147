#include <llvm/Config/llvm-config.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>

#include "core/jit/mlir/engine.h"
#include "core/jit/mlir/gpu/gpu.h"
#include "core/jit/mlir/gpu/thread.h"
#include "core/jit/mlir/narrow_floats.h"
#include "core/jit/mlir/odd_widths.h"

namespace wattlab::jit {
namespace {

namespace gpu = mlir::gpu;
using grids::shared_space;

constexpr unsigned global_space = 1;
/// The oldest that current drivers know. They compile its PTX for newer ones.
constexpr int oldest_architecture = 75;

/// The conversion to NVVM forbids these as operations, expecting NVIDIA's library to do them.
void call_intrinsics(mlir::ModuleOp device) {
  namespace LLVM = mlir::LLVM;
  mlir::IRRewriter rewriter(device.getContext());
  device.walk([&](mlir::Operation* operation) {
    if (!mlir::isa<LLVM::CopySignOp, LLVM::FAbsOp, LLVM::FCeilOp, LLVM::FFloorOp, LLVM::FMAOp,
                   LLVM::RoundEvenOp, LLVM::RoundOp, LLVM::SqrtOp>(operation)) {
      return;
    }
    const llvm::StringRef name = operation->getName().getStringRef().rsplit('.').second;
    rewriter.setInsertionPoint(operation);
    rewriter.replaceOpWithNewOp<LLVM::CallIntrinsicOp>(operation, operation->getResult(0).getType(),
                                                       rewriter.getStringAttr("llvm." + name),
                                                       operation->getOperands());
  });
}

/// The conversion of vectors knows address spaces only by their numbers.
void number_address_spaces(mlir::ModuleOp device) {
  mlir::AttrTypeReplacer replacer;
  replacer.addReplacement([](mlir::MemRefType type) -> std::optional<mlir::Type> {
    const auto space = mlir::dyn_cast_if_present<gpu::AddressSpaceAttr>(type.getMemorySpace());
    if (!space) return std::nullopt;
    const unsigned number = space.getValue() == gpu::AddressSpace::Workgroup ? shared_space
                            : space.getValue() == gpu::AddressSpace::Global  ? global_space
                                                                             : 0;
    return mlir::MemRefType::get(type.getShape(), type.getElementType(), type.getLayout(),
                                 mlir::Builder(type.getContext()).getI64IntegerAttr(number));
  });
  replacer.recursivelyReplaceElementsIn(device, true, false, true);
}

/// Vectors and `ldmatrix` need 16 bytes, which a workgroup attribution cannot ask for.
void align_shared_memory(mlir::ModuleOp device) {
  for (auto global : collect<mlir::LLVM::GlobalOp>(device)) {
    if (global.getAddrSpace() != shared_space) continue;
    global.setAlignment(std::max<std::uint64_t>(global.getAlignment().value_or(1), 16));
  }
}

/// MLIR 21 drops the alignment of a vector access, which then moves an element at a time. It keeps
/// locations, so the alignment travels in one.
void lower_vectors(Passes& passes) {
  constexpr bool drops_alignment = LLVM_VERSION_MAJOR < 22;
  if (!drops_alignment) return passes.run("convert-vector-to-llvm");
  passes.module().walk([](mlir::Operation* access) {
    const auto alignment = access->getAttrOfType<mlir::IntegerAttr>("alignment");
    if (!alignment || access->getName().getDialectNamespace() != "vector") return;
    access->setLoc(mlir::FusedLoc::get(access->getContext(), {access->getLoc()}, alignment));
  });
  passes.run("convert-vector-to-llvm");
  passes.module().walk([](mlir::Operation* operation) {
    const auto place = mlir::dyn_cast<mlir::FusedLocWith<mlir::IntegerAttr>>(operation->getLoc());
    if (!place) return;
    operation->setLoc(place.getLocations().front());
    if (mlir::isa<mlir::LLVM::LoadOp, mlir::LLVM::StoreOp>(operation))
      operation->setAttr("alignment", place.getMetadata());
  });
}

/// The translation would blame a cast next to the operation that is left.
void refuse_unlowered(mlir::ModuleOp device) {
  device.walk([](mlir::Operation* operation) {
    const llvm::StringRef dialect = operation->getName().getDialectNamespace();
    if (dialect == "builtin" || dialect == "llvm" || dialect == "nvvm" ||
        mlir::isa<gpu::GPUModuleOp>(operation)) {
      return mlir::WalkResult::advance();
    }
    operation->emitError() << "a grid kernel cannot have this "
                           << operation->getName().getStringRef();
    return mlir::WalkResult::interrupt();
  });
}

}  // namespace

Result<Listing> lower_to_ptx(mlir::ModuleOp device, bool bare_pointers, const Passes& host) {
  Passes passes = host.on(device);
  const bool needs_ampere =
      std::ranges::any_of(std::array{"nvgpu.", "nvvm.cp.async", "nvvm.mma", "nvvm.redux"},
                          [&](const char* prefix) { return passes.has(prefix); });
  expand_math(passes);
  lower_warp_operations(passes);
  widen_contractions(passes);
  lower_odd_widths(passes);
  if (passes.has("vector.transfer") || passes.has("vector.print")) {
    passes.run("gpu.module(convert-vector-to-scf{full-unroll})");
  }
  passes.run("expand-strided-metadata,lower-affine,canonicalize,cse,convert-scf-to-cf");
  passes.run_for("nvgpu.", "convert-nvgpu-to-nvvm");
  if (passes.has("vector.")) {
    passes.apply("wattlab-number-address-spaces", number_address_spaces);
    lower_vectors(passes);
  }
  // These go first, since the conversion to NVVM would call NVIDIA's library for some of them.
  passes.run("convert-math-to-llvm,convert-arith-to-llvm");
  if (passes.has("llvm.intr.")) passes.apply("wattlab-call-intrinsics", call_intrinsics);
  passes.run(
      fmt::format("gpu.module(convert-gpu-to-nvvm{{use-bare-ptr-memref-call-conv={}}}),"
                  "reconcile-unrealized-casts",
                  bare_pointers));
  align_shared_memory(device);
  passes.apply("wattlab-check-kernels", refuse_unlowered);
  passes.verify();
  TRY(passes.status());
  return emit_ptx(&device.getBody()->front(), needs_ampere ? ampere : oldest_architecture,
                  passes.messages());
}

}  // namespace wattlab::jit
