#include "core/jit/mlir/large_globals.h"

#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/IR/DialectResourceBlobManager.h>

#include <algorithm>
#include <cstring>

namespace wattlab::jit {
namespace {

namespace LLVM = mlir::LLVM;

constexpr std::size_t least_large_bytes = std::size_t{1} << 18;

/// 0 unless attributes store the type as memory does.
std::size_t element_bytes(mlir::Type type) {
  const unsigned bits = type.isIntOrFloat() ? type.getIntOrFloatBitWidth() : 0;
  return llvm::is_contained({8U, 16U, 32U, 64U}, bits) ? bits / 8 : 0;
}

std::size_t bytes_of(mlir::Type type) {
  const auto array = mlir::dyn_cast<LLVM::LLVMArrayType>(type);
  return array ? array.getNumElements() * bytes_of(array.getElementType()) : element_bytes(type);
}

std::size_t bytes_of(mlir::ElementsAttr contents) {
  return contents.getNumElements() * element_bytes(contents.getElementType());
}

/// All elements, the one that they all have, or those that a sparse attribute lists.
llvm::ArrayRef<char> stored_in(mlir::Attribute contents) {
  if (auto sparse = mlir::dyn_cast<mlir::SparseElementsAttr>(contents)) {
    return sparse.getValues().getRawData();
  }
  if (auto dense = mlir::dyn_cast<mlir::DenseElementsAttr>(contents)) return dense.getRawData();
  auto resource = mlir::dyn_cast<mlir::DenseResourceElementsAttr>(contents);
  if (!resource || resource.getData().size() != bytes_of(mlir::ElementsAttr(resource))) return {};
  return resource.getData();
}

}  // namespace

void LargeGlobal::write_to(std::byte* zeros) const {
  const llvm::ArrayRef<char> stored = stored_in(contents);
  if (auto sparse = mlir::dyn_cast<mlir::SparseElementsAttr>(contents)) {
    const std::size_t width = element_bytes(contents.getElementType());
    const mlir::ShapedType type = contents.getShapedType();
    const auto indices = llvm::to_vector(sparse.getIndices().getValues<std::uint64_t>());
    const std::size_t rank = type.getRank();
    // The first of two values for one place counts.
    for (std::size_t i = indices.size() / rank; i-- > 0;) {
      const std::uint64_t place = mlir::ElementsAttr::getFlattenedIndex(
          type, llvm::ArrayRef(indices).slice(i * rank, rank));
      std::memcpy(zeros + place * width, &stored[i * width % stored.size()], width);
    }
    return;
  }
  std::memcpy(zeros, stored.data(), stored.size());
  const std::size_t size = bytes_of(contents);
  for (std::size_t done = stored.size(); done < size; done *= 2) {
    std::memcpy(zeros + done, zeros, std::min(done, size - done));
  }
}

std::vector<LargeGlobal> empty_large_globals(mlir::ModuleOp module) {
  std::vector<LargeGlobal> emptied;
  for (auto global : module.getOps<LLVM::GlobalOp>()) {
    const auto contents = mlir::dyn_cast_if_present<mlir::ElementsAttr>(global.getValueOrNull());
    if (!contents || global.getThreadLocal_() || global.getSection() ||
        bytes_of(contents) < least_large_bytes ||
        bytes_of(contents) != bytes_of(global.getType())) {
      continue;
    }
    // The translation tells what is wrong with a resource.
    if (!mlir::isa<mlir::SparseElementsAttr>(contents) && stored_in(contents).empty()) continue;
    emptied.push_back({global.getName().str(), contents, global.getConstant()});
    global.setValueAttr(LLVM::ZeroAttr::get(module.getContext()));
    global.setConstant(false);
  }
  return emptied;
}

}  // namespace wattlab::jit
