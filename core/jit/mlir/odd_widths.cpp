#include "core/jit/mlir/odd_widths.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

#include "core/jit/mlir/ir.h"
#include "core/jit/mlir/memory/accesses.h"

namespace wattlab::jit {
namespace {

namespace arith = mlir::arith;
namespace vector = mlir::vector;
using Builder = mlir::ImplicitLocOpBuilder;
using mlir::Operation;
using mlir::Value;

unsigned bits_of(Value value) { return mlir::getElementTypeOrSelf(value).getIntOrFloatBitWidth(); }

/// The room that an element takes in a memref.
unsigned stored_bits(unsigned bits) {
  constexpr unsigned widest_alignment = 128;
  return bits > widest_alignment ? llvm::alignTo(bits, widest_alignment)
                                 : std::max(8U, std::bit_ceil(bits));
}

bool is_odd(Value value) {
  return mlir::getElementTypeOrSelf(value).isIntOrFloat() &&
         stored_bits(bits_of(value)) != bits_of(value);
}

/// The same bits as `element`, with zeros added or the high ones dropped.
Value converted(Builder& code, Value value, mlir::Type element) {
  const auto as = [&](mlir::Type wanted) {
    const mlir::Type type = with_element(value.getType(), wanted);
    const mlir::Type has = mlir::getElementTypeOrSelf(value);
    if (has == wanted) return;
    if (has.getIntOrFloatBitWidth() < wanted.getIntOrFloatBitWidth()) {
      value = arith::ExtUIOp::create(code, type, value);
    } else if (has.getIntOrFloatBitWidth() > wanted.getIntOrFloatBitWidth()) {
      value = arith::TruncIOp::create(code, type, value);
    } else if (has.isFloat() || wanted.isFloat()) {
      value = arith::BitcastOp::create(code, type, value);
    } else {
      value = mlir::UnrealizedConversionCastOp::create(code, type, value).getResult(0);
    }
  };
  as(code.getIntegerType(bits_of(value)));
  as(code.getIntegerType(element.getIntOrFloatBitWidth()));
  as(element);
  return value;
}

mlir::OpOperand* odd_memref_of(Operation* operation) {
  if (operation->getName().getDialectNamespace() != "vector") return nullptr;
  for (mlir::OpOperand& use : operation->getOpOperands()) {
    if (is_memref(use.get()) && is_odd(use.get())) return &use;
  }
  return nullptr;
}

/// The operand that holds elements, which for i1 only its place tells from a mask.
mlir::OpOperand* data_of(Operation* access) {
  if (auto read = mlir::dyn_cast<vector::TransferReadOp>(access)) return &read.getPaddingMutable();
  if (mlir::isa<vector::LoadOp>(access)) return nullptr;
  const bool is_first = mlir::isa<vector::StoreOp, vector::TransferWriteOp>(access);
  return is_first ? &access->getOpOperands().front() : &access->getOpOperands().back();
}

/// Makes it an access to the same memory as whole bytes.
void widen_access(Operation* access, mlir::OpOperand& memory) {
  if (mlir::isa<vector::TypeCastOp>(access)) {
    access->emitError() << "vector.type_cast cannot view a memref of "
                        << mlir::getElementTypeOrSelf(memory.get())
                        << ", whose elements are not packed; use vector.transfer_read or _write";
    return;
  }
  Builder code(access->getLoc(), access);
  const mlir::Type element = mlir::getElementTypeOrSelf(memory.get());
  const mlir::Type wide = code.getIntegerType(stored_bits(bits_of(memory.get())));
  memory.set(mlir::UnrealizedConversionCastOp::create(
                 code, with_element(memory.get().getType(), wide), memory.get())
                 .getResult(0));
  if (mlir::OpOperand* data = data_of(access)) data->set(converted(code, data->get(), wide));
  code.setInsertionPointAfter(access);
  for (Value result : access->getResults()) {
    const auto uses = llvm::to_vector(llvm::make_pointer_range(result.getUses()));
    result.setType(with_element(result.getType(), wide));
    const Value narrow = converted(code, result, element);
    for (mlir::OpOperand* use : uses) use->set(narrow);
  }
}

bool is_odd_bitcast(Operation* operation) {
  auto cast = mlir::dyn_cast<vector::BitCastOp>(operation);
  // Masks are packed into bytes all the time, and rightly.
  const auto is_misfolded = [](Value value) { return is_odd(value) && bits_of(value) > 1; };
  return cast && (is_misfolded(cast.getSource()) || is_misfolded(cast.getResult())) &&
         !cast.getSourceVectorType().getElementType().isIndex() &&
         !cast.getType().getElementType().isIndex() &&
         bits_of(cast.getSource()) != bits_of(cast.getResult());
}

/// Builds each lane of the result from the lanes of the source that its bits lie in.
void expand_bitcast(vector::BitCastOp cast) {
  Builder code(cast.getLoc(), cast);
  const std::int64_t from = bits_of(cast.getSource());
  const std::int64_t to = bits_of(cast.getResult());
  const std::int64_t source_lanes = cast.getSourceVectorType().getNumElements();
  const std::int64_t lanes = cast.getType().getNumElements();
  const mlir::IntegerType wide = code.getIntegerType(stored_bits(std::max(from, to)));
  const auto type = mlir::VectorType::get({lanes}, wide);
  const Value source = code.createOrFold<vector::ShapeCastOp>(
      mlir::VectorType::get({source_lanes}, wide), converted(code, cast.getSource(), wide));
  const Value zeros = arith::ConstantOp::create(code, code.getZeroAttr(source.getType()));
  const auto constant = [&](llvm::ArrayRef<llvm::APInt> numbers) {
    return arith::ConstantOp::create(code, mlir::DenseElementsAttr::get(type, numbers));
  };
  Value sum = arith::ConstantOp::create(code, code.getZeroAttr(type));
  for (std::int64_t part = 0; part <= (to + from - 1) / from; ++part) {
    llvm::SmallVector<std::int64_t> picked;
    llvm::SmallVector<llvm::APInt> down;
    llvm::SmallVector<llvm::APInt> up;
    for (std::int64_t lane = 0; lane < lanes; ++lane) {
      const std::int64_t origin = lane * to / from + part;
      const bool overlaps = origin * from < (lane + 1) * to;
      const std::int64_t shift = overlaps ? origin * from - lane * to : 0;
      picked.push_back(overlaps ? origin : source_lanes);
      down.emplace_back(wide.getWidth(), std::max<std::int64_t>(-shift, 0));
      up.emplace_back(wide.getWidth(), std::max<std::int64_t>(shift, 0));
    }
    Value bits = vector::ShuffleOp::create(code, source, zeros, picked);
    bits = arith::ShRUIOp::create(code, bits, constant(down));
    sum = arith::OrIOp::create(code, sum, arith::ShLIOp::create(code, bits, constant(up)));
  }
  sum = code.createOrFold<vector::ShapeCastOp>(cast.getType().clone(wide), sum);
  cast.replaceAllUsesWith(converted(code, sum, cast.getType().getElementType()));
  cast.erase();
}

}  // namespace

void lower_odd_widths(Passes& passes) {
  if (!passes.has("vector.")) return;
  auto found = collect<Operation*>(passes.module());
  llvm::erase_if(found, [](Operation* operation) {
    return odd_memref_of(operation) == nullptr && !is_odd_bitcast(operation);
  });
  if (found.empty()) return;
  passes.apply("wattlab-lower-odd-widths", [&](mlir::ModuleOp) {
    for (Operation* operation : found) {
      if (mlir::OpOperand* memory = odd_memref_of(operation)) {
        widen_access(operation, *memory);
      } else {
        expand_bitcast(mlir::cast<vector::BitCastOp>(operation));
      }
    }
  });
}

}  // namespace wattlab::jit
