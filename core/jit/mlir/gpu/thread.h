#pragma once

#include <mlir/Dialect/GPU/IR/GPUDialect.h>

#include "core/jit/mlir/gpu/fusion.h"
#include "core/jit/mlir/tune/code.h"

namespace wattlab::jit::grids {

inline constexpr std::int64_t warp_size = 32;
inline constexpr std::int64_t usual_block = 256;
inline constexpr unsigned shared_space = 3;
/// In bytes.
inline constexpr std::int64_t widest_access = 16;

/// What the code of a kernel starts from.
struct Thread {
  Code& code;
  mlir::gpu::LaunchOp launch;
  Index block;
  /// In its block.
  Index number;
  /// A flat view for each stream.
  Values memory;

  mlir::Value shared(mlir::Type element, std::int64_t count);
  void barrier() { mlir::gpu::BarrierOp::create(code); }
};

/// Writes a `gpu.launch` of at least one block, and moves `code` into it. Its location holds
/// `method` and `places` for the launch plan.
mlir::gpu::LaunchOp start_launch(Code& code, llvm::StringRef method, Index blocks,
                                 std::int64_t threads, llvm::ArrayRef<mlir::Location> places = {});

/// Writes the launch of a kernel for `fusion`.
void launch(Code& code, const Fusion& fusion, const std::string& method, Index blocks,
            std::int64_t threads, llvm::function_ref<void(Thread&)> body);

/// Has ptxas keep to so few registers that this many blocks fit on a multiprocessor.
void ask_for_blocks(mlir::gpu::LaunchOp launch, int blocks);
/// What was asked for at the launch with this location, or null.
mlir::IntegerAttr blocks_asked_for(mlir::Location location);

mlir::MemRefType shared_type(mlir::Type element, std::int64_t count);

// A null condition is one that always holds.

/// Whether `number` is below `end`, where `end` is covered in whole pieces of `piece`.
mlir::Value inside(Index number, Index end, std::int64_t piece);
mlir::Value both(Code& code, mlir::Value one, mlir::Value other);
/// Writes only one of the two if the condition is known.
void either(Code& code, mlir::Value condition, llvm::function_ref<void()> yes,
            llvm::function_ref<void()> no);
void when(Code& code, mlir::Value condition, llvm::function_ref<void()> body);
/// What `body` gives, or else `otherwise`.
Values value_if(Code& code, mlir::Value condition, const Values& otherwise,
                llvm::function_ref<Values()> body);

mlir::Value zero_of(Code& code, mlir::Type type);
/// A scalar if `width` is 1, and otherwise a vector, for which `at` must be aligned. It is zero
/// where the thread is not `active`.
mlir::Value load_aligned(Code& code, mlir::Value memory, Index at, int width,
                         mlir::Value active = nullptr);
void store_aligned(Code& code, mlir::Value value, mlir::Value memory, Index at);
Values lanes_of(Code& code, mlir::Value value);

/// Moves a scalar of any type between lanes. `move` does that for an `i32`.
mlir::Value shuffle(Code& code, mlir::Value value,
                    llvm::function_ref<mlir::Value(mlir::Value)> move);
/// From the lane whose number differs in the bits of `distance`.
mlir::Value shuffle_xor(Code& code, mlir::Value value, std::int64_t distance);

}  // namespace wattlab::jit::grids
