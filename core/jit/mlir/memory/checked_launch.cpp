#include "core/jit/mlir/memory/checked_launch.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/MemRef/IR/MemRef.h>
#include <mlir/IR/BuiltinOps.h>

#include "core/jit/mlir/host/runtime.h"

namespace wattlab::jit {

mlir::Value write_is_checking(Code& code) {
  namespace memref = mlir::memref;
  auto module = code.getBlock()->getParentOp()->getParentOfType<mlir::ModuleOp>();
  const auto type = mlir::MemRefType::get({}, code.getI8Type());
  if (module.lookupSymbol(checking_variable) == nullptr) {
    const mlir::OpBuilder::InsertionGuard guard(code);
    code.setInsertionPointToStart(module.getBody());
    memref::GlobalOp::create(code, checking_variable, code.getStringAttr("private"), type,
                             code.getZeroAttr(mlir::RankedTensorType::get({}, code.getI8Type())),
                             false, nullptr);
  }
  const mlir::Value flag = memref::GetGlobalOp::create(code, type, checking_variable);
  return mlir::arith::TruncIOp::create(code, code.getI1Type(), memref::LoadOp::create(code, flag));
}

}  // namespace wattlab::jit
