#include "core/jit/mlir/narrow_index.h"

#include <mlir/Conversion/ConvertToLLVM/ToLLVMInterface.h>
#include <mlir/Conversion/LLVMCommon/ConversionTarget.h>
#include <mlir/Conversion/LLVMCommon/TypeConverter.h>

namespace wattlab::jit {

void convert_to_llvm_with_32_bit_index(mlir::ModuleOp module) {
  mlir::MLIRContext* context = module.getContext();
  context->getOrLoadDialect("llvm");
  mlir::LowerToLLVMOptions options(context);
  options.overrideIndexBitwidth(32);
  mlir::LLVMTypeConverter types(context, options);
  mlir::LLVMConversionTarget target(*context);
  mlir::RewritePatternSet patterns(context);
  for (mlir::Dialect* dialect : context->getLoadedDialects()) {
    if (const auto* rules = mlir::dyn_cast<mlir::ConvertToLLVMPatternInterface>(dialect)) {
      rules->loadDependentDialects(context);
      rules->populateConvertToLLVMConversionPatterns(target, types, patterns);
    }
  }
  // A failure has emitted its error.
  (void)mlir::applyPartialConversion(module, target, std::move(patterns));
}

}  // namespace wattlab::jit
