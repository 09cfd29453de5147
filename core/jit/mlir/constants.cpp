#include "core/jit/mlir/constants.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Linalg/IR/Linalg.h>
#include <mlir/Dialect/Tensor/IR/Tensor.h>

#include "core/jit/mlir/tensors.h"
#include "core/tensor/tensor.h"

namespace wattlab::jit {
namespace {

namespace arith = mlir::arith;

constexpr std::uint64_t max_written_out_bytes = std::uint64_t{1} << 30;
constexpr std::uint64_t max_vector_bytes = std::uint64_t{1} << 20;
constexpr std::uint64_t least_filled_bytes = std::uint64_t{1} << 20;

/// A double, since the product may fit no integer.
double bytes_of(mlir::ShapedType type) {
  const mlir::Type element = type.getElementType();
  double bytes = element.isIntOrFloat() ? (element.getIntOrFloatBitWidth() + 7) / 8 : 8;
  for (const std::int64_t size : type.getShape()) bytes *= static_cast<double>(size);
  return bytes;
}

bool can_be_filled(mlir::ElementsAttr value) {
  const mlir::Type element = value.getElementType();
  return mlir::isa<mlir::SplatElementsAttr>(value) &&
         mlir::isa<mlir::TensorType>(value.getType()) && element.isSignlessIntOrIndexOrFloat();
}

/// The sparsifier reads such a constant entry by entry.
bool stays_sparse(mlir::Operation* owner, mlir::ElementsAttr value) {
  return mlir::isa<mlir::SparseElementsAttr>(value) && mlir::isa<arith::ConstantOp>(owner) &&
         llvm::all_of(owner->getUsers(), [](mlir::Operation* user) {
           return user->getName().getStringRef() == "sparse_tensor.convert" &&
                  is_sparse(user->getResult(0).getType());
         });
}

std::uint64_t limit_for(mlir::Operation* owner, mlir::ElementsAttr value) {
  if (mlir::isa<mlir::VectorType>(value.getType())) return max_vector_bytes;
  const bool is_global = owner->getNumResults() == 0;
  return can_be_filled(value) && !is_global ? max_tensor_bytes : max_written_out_bytes;
}

}  // namespace

Status check_constants(mlir::ModuleOp module, const Messages& messages) {
  for (mlir::Operation* operation : collect<mlir::Operation*>(module)) {
    for (const mlir::NamedAttribute attribute : operation->getAttrDictionary()) {
      const auto value = mlir::dyn_cast<mlir::ElementsAttr>(attribute.getValue());
      if (!value || stays_sparse(operation, value)) continue;
      const std::uint64_t limit = limit_for(operation, value);
      if (bytes_of(value.getShapedType()) <= static_cast<double>(limit)) continue;
      return fail(messages.place(operation->getLoc()),
                  "this constant, a {}, is larger than the limit of {}", spell(value.getType()),
                  format_bytes(limit));
    }
  }
  return {};
}

void fill_large_splats(Passes& passes) {
  auto constants = collect<arith::ConstantOp>(passes.module());
  llvm::erase_if(constants, [](arith::ConstantOp constant) {
    const auto value = mlir::dyn_cast<mlir::ElementsAttr>(constant.getValue());
    return !value || !can_be_filled(value) || bytes_of(value.getShapedType()) < least_filled_bytes;
  });
  if (constants.empty()) return;
  passes.apply("wattlab-fill-large-splats", [&](mlir::ModuleOp) {
    for (arith::ConstantOp constant : constants) {
      const auto value = mlir::cast<mlir::SplatElementsAttr>(constant.getValue());
      mlir::ImplicitLocOpBuilder code(constant.getLoc(), constant);
      const mlir::Value one = arith::ConstantOp::create(
          code, mlir::cast<mlir::TypedAttr>(value.getSplatValue<mlir::Attribute>()));
      const mlir::Value space =
          mlir::tensor::EmptyOp::create(code, value.getType(), mlir::ValueRange());
      constant->replaceAllUsesWith(mlir::linalg::FillOp::create(code, one, space));
      constant.erase();
    }
  });
}

}  // namespace wattlab::jit
