#include "core/jit/mlir/entries.h"

#include <llvm/ADT/StringSet.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/Linalg/IR/Linalg.h>
#include <mlir/Dialect/MemRef/IR/MemRef.h>
#include <mlir/Dialect/Tensor/IR/Tensor.h>
#include <mlir/Pass/PassManager.h>
#include <mlir/Transforms/Passes.h>

#include <cctype>

#include "core/base/text.h"

namespace wattlab::jit {
namespace {

std::optional<ElementType> element_type(mlir::Type type) {
  if (type.isIndex()) return ElementType::i64;
  if (type.isInteger(1)) return ElementType::boolean;
  if (const auto integer = mlir::dyn_cast<mlir::IntegerType>(type)) {
    return parse_element_type(
        fmt::format("{}{}", integer.isUnsigned() ? 'u' : 'i', integer.getWidth()));
  }
  if (mlir::isa<mlir::Float8E4M3FNType>(type)) return ElementType::e4m3;
  if (mlir::isa<mlir::Float8E5M2Type>(type)) return ElementType::e5m2;
  return mlir::isa<mlir::FloatType>(type) ? parse_element_type(spell(type)) : std::nullopt;
}

Shape open_shape(llvm::ArrayRef<std::int64_t> sizes) {
  Shape shape(sizes.begin(), sizes.end());
  std::ranges::replace(shape, mlir::ShapedType::kDynamic, dynamic_size);
  return shape;
}

Result<Slot> slot_of(mlir::Type type, const Location& location) {
  Slot slot{.parameter = {.shape = Shape(), .location = location}};
  Parameter& parameter = slot.parameter;
  mlir::Type element = type;
  if (mlir::isa<mlir::TensorType, mlir::BaseMemRefType>(type)) {
    const auto shaped = mlir::cast<mlir::ShapedType>(type);
    element = shaped.getElementType();
    parameter.passing = mlir::isa<mlir::TensorType>(type) ? Passing::tensor : Passing::buffer;
    parameter.shape =
        shaped.hasRank() ? std::optional(open_shape(shaped.getShape())) : std::nullopt;
  }
  parameter.type = element_type(element);
  parameter.any_sign = element.isSignlessInteger() && !element.isInteger(1);
  slot.is_index = element.isIndex();
  const auto tensor = mlir::dyn_cast<mlir::RankedTensorType>(type);
  if (!parameter.type || (tensor && tensor.getEncoding())) {
    return fail(location,
                "an entry cannot take or return {}; use numbers, or dense tensors or memrefs of "
                "i1, i8 to i64, index, f8E4M3FN, f8E5M2, f16, bf16, f32 or f64",
                spell(type));
  }
  return slot;
}

Status read_layout(mlir::Type type, Slot& slot) {
  const auto memref = mlir::dyn_cast<mlir::MemRefType>(type);
  if (!memref || memref.getLayout().isIdentity()) return {};
  llvm::SmallVector<std::int64_t> strides;
  std::int64_t offset = 0;
  if (mlir::failed(memref.getStridesAndOffset(strides, offset)) || offset > 0) {
    return fail(slot.parameter.location, "arguments are dense and start at offset 0, unlike {}",
                spell(type));
  }
  slot.strides = open_shape(strides);
  return {};
}

/// The IR forgets the names of values, but an argument's location is where its name stands.
std::string name_of(mlir::BlockArgument argument, const Source& source, const Location& location) {
  if (const auto named = mlir::dyn_cast<mlir::NameLoc>(argument.getLoc())) {
    return named.getName().str();
  }
  std::string_view rest = source.text;
  for (int line = 1; line < location.position.line && !rest.empty(); ++line) {
    rest.remove_prefix(std::min(rest.find('\n'), rest.size() - 1) + 1);
  }
  rest.remove_prefix(std::min<std::size_t>(location.position.column - 1, rest.size()));
  if (location.file != source.path || !rest.starts_with('%')) {
    return fmt::format("arg{}", argument.getArgNumber());
  }
  rest.remove_prefix(1);
  const auto end = std::ranges::find_if(rest, [](unsigned char letter) {
    return std::isalnum(letter) == 0 && std::string_view("_$.-").find(letter) == std::string::npos;
  });
  return {rest.begin(), end};
}

/// The functions with a body, and the kernels of `gpu.module`s.
std::vector<mlir::FunctionOpInterface> defined_functions(mlir::ModuleOp module) {
  std::vector<mlir::FunctionOpInterface> functions;
  for (mlir::Operation& operation : *module.getBody()) {
    const llvm::StringRef kind = operation.getName().getStringRef();
    if (kind == "gpu.module") {
      for (auto kernel : operation.getRegion(0).getOps<mlir::FunctionOpInterface>()) {
        if (kernel->hasAttr("gpu.kernel")) functions.push_back(kernel);
      }
    } else if (kind == "func.func" || kind == "llvm.func") {
      auto function = mlir::cast<mlir::FunctionOpInterface>(operation);
      if (!function.isExternal()) functions.push_back(function);
    }
  }
  return functions;
}

llvm::StringSet<> referenced_names(mlir::ModuleOp module) {
  llvm::StringSet<> names;
  if (const auto uses = mlir::SymbolTable::getSymbolUses(&module.getBodyRegion())) {
    for (const auto& use : *uses) names.insert(use.getSymbolRef().getLeafReference().getValue());
  }
  return names;
}

/// Gives the function's arguments the shapes that they have in this run.
void specialize(mlir::func::FuncOp function, std::span<const Argument> arguments) {
  auto builder = mlir::OpBuilder::atBlockBegin(&function.front());
  for (mlir::BlockArgument argument : function.getArguments()) {
    const auto open = mlir::dyn_cast<mlir::ShapedType>(argument.getType());
    const Shape& shape = arguments[argument.getArgNumber()].data.shape();
    if (!open || open.hasStaticShape()) continue;
    if (open.hasRank() && mlir::failed(mlir::verifyCompatibleShape(open.getShape(), shape)))
      continue;
    mlir::Operation* cast = nullptr;
    if (mlir::isa<mlir::TensorType>(open)) {
      argument.setType(mlir::RankedTensorType::get(shape, open.getElementType()));
      cast = mlir::tensor::CastOp::create(builder, argument.getLoc(), open, argument);
    } else {
      argument.setType(mlir::MemRefType::get(shape, open.getElementType()));
      cast = mlir::memref::CastOp::create(builder, argument.getLoc(), open, argument);
    }
    argument.replaceAllUsesExcept(cast->getResult(0), cast);
  }
  function.setType(
      builder.getFunctionType(function.front().getArgumentTypes(), function.getResultTypes()));
  mlir::PassManager passes(function.getContext(), function.getOperationName());
  passes.enableVerifier(false);
  passes.addPass(mlir::createCanonicalizerPass());
  (void)passes.run(function);
}

/// A multiply-add counts twice; casts and constants do not count.
int arithmetic_in(mlir::Operation& operation) {
  const llvm::StringRef name = operation.getName().getStringRef();
  if (name == "math.fma") return 2;
  if (!name.starts_with("arith.") && !name.starts_with("math.")) return 0;
  return mlir::isa<mlir::CastOpInterface, mlir::arith::ConstantOp>(operation) ? 0 : 1;
}

std::optional<double> elements_of(mlir::Value value) {
  if (auto cast = value.getDefiningOp<mlir::tensor::CastOp>()) value = cast.getSource();
  const auto shaped = mlir::dyn_cast<mlir::ShapedType>(value.getType());
  if (!shaped) return 1;
  return shaped.hasStaticShape() ? std::optional<double>(shaped.getNumElements()) : std::nullopt;
}

std::optional<double> operations_of(mlir::Operation& operation) {
  if (auto structured = mlir::dyn_cast<mlir::linalg::LinalgOp>(operation)) {
    double count = 0;
    for (mlir::Operation& inner : *structured.getBlock()) count += arithmetic_in(inner);
    for (const std::int64_t range : structured.getStaticLoopRanges()) {
      if (mlir::ShapedType::isDynamic(range) && count > 0) return std::nullopt;
      count *= static_cast<double>(range);
    }
    return count;
  }
  // A maximum, a difference, an exponential, a sum and a quotient.
  const int each = mlir::isa<mlir::linalg::SoftmaxOp>(operation) ? 5 : arithmetic_in(operation);
  if (each > 0) {
    const mlir::Value operand = operation.getOperand(0);
    if (operand.getType().isIndex()) return 0;
    const std::optional<double> elements = elements_of(operand);
    return elements ? std::optional(*elements * each) : std::nullopt;
  }
  const llvm::StringRef dialect = operation.getName().getDialectNamespace();
  const bool only_moves_data = dialect == "tensor" || dialect == "memref" || dialect == "arith" ||
                               mlir::isa<mlir::func::ReturnOp>(operation);
  return only_moves_data ? std::optional(0.0) : std::nullopt;
}

/// 2 for a buffer that is read and written, 0 for an argument that is not used.
int passes_over(mlir::BlockArgument argument) {
  if (!mlir::isa<mlir::BaseMemRefType>(argument.getType())) return argument.use_empty() ? 0 : 1;
  bool read = false;
  bool written = false;
  for (mlir::OpOperand& use : argument.getUses()) {
    auto user = mlir::dyn_cast<mlir::linalg::LinalgOp>(use.getOwner());
    if (!user) {
      read = true;
      continue;
    }
    read = read || user.payloadUsesValueFromOperand(&use);
    written = written || user.isDpsInit(&use);
  }
  return static_cast<int>(read) + static_cast<int>(written);
}

}  // namespace

Result<Abi> abi_of(mlir::FunctionOpInterface function, const Source& source,
                   const Messages& messages) {
  Abi abi{.name = function.getName().str(), .location = messages.place(function.getLoc())};
  // A GPU kernel's block has further arguments for its workgroup memory.
  for (const mlir::BlockArgument argument :
       function.getArguments().take_front(function.getNumArguments())) {
    const Location location = messages.place(argument.getLoc());
    Slot slot = TRY(slot_of(argument.getType(), location));
    TRY(read_layout(argument.getType(), slot));
    slot.parameter.name = name_of(argument, source, location);
    abi.parameters.push_back(std::move(slot));
  }
  for (const mlir::Type type : function.getResultTypes()) {
    abi.results.push_back(TRY(slot_of(type, abi.location)));
  }
  return abi;
}

Result<Description> describe_entries(mlir::ModuleOp module, const Source& source,
                                     const Messages& messages) {
  std::vector<mlir::FunctionOpInterface> functions = defined_functions(module);
  const auto is_private = [](mlir::FunctionOpInterface function) { return function.isPrivate(); };
  if (!std::ranges::all_of(functions, is_private)) std::erase_if(functions, is_private);
  if (functions.empty()) return fail(source.at({}), "there is no function to run");

  const llvm::StringSet<> called = referenced_names(module);
  Description description;
  Diagnostics refusals;
  std::vector<std::string> uncalled;
  for (mlir::FunctionOpInterface function : functions) {
    const Result<Abi> abi = abi_of(function, source, messages);
    const bool is_called = called.contains(function.getName());
    if (abi) {
      description.entries.push_back(abi->signature());
      if (abi->name == "main") description.default_entry = abi->name;
      if (!is_called) uncalled.push_back(abi->name);
    } else if (!is_called || functions.size() == 1) {
      refusals.push_back(abi.error().diagnostics.front());
    }
  }
  if (description.entries.empty()) {
    if (refusals.empty()) return fail(source.at({}), "there is no function to run");
    return failed(std::move(refusals));
  }
  if (description.default_entry.empty() && uncalled.size() == 1) {
    description.default_entry = uncalled.front();
  }
  for (Diagnostic& refusal : refusals) refusal.severity = Severity::note;
  description.report.diagnostics = std::move(refusals);
  return description;
}

Result<mlir::FunctionOpInterface> find_entry(mlir::ModuleOp module, const std::string& name,
                                             const Messages& messages) {
  for (mlir::FunctionOpInterface function : defined_functions(module)) {
    if (function.getName() == name) return function;
  }
  return fail(messages.place(module.getLoc()), "there is no function named '{}'", name);
}

std::vector<Fact> count_work(mlir::FunctionOpInterface function,
                             std::span<const Argument> arguments) {
  if (!mlir::isa<mlir::func::FuncOp>(function) || arguments.size() != function.getNumArguments() ||
      !function.getFunctionBody().hasOneBlock() || !contains(function, "linalg.")) {
    return {};
  }
  mlir::OwningOpRef<mlir::func::FuncOp> copy;
  if (std::ranges::any_of(function.getArguments(), [](mlir::Value v) { return !elements_of(v); })) {
    copy = mlir::cast<mlir::func::FuncOp>(function->clone());
    specialize(*copy, arguments);
    function = *copy;
  }

  double operations = 0;
  for (mlir::Operation& operation : function.front()) {
    const std::optional<double> count = operations_of(operation);
    if (!count) return {};
    operations += *count;
  }
  std::vector<Fact> facts{{"operations", "Operations", operations, "",
                           "arithmetic in the source; a multiply-add is two"}};
  double bytes = 0;
  for (const mlir::BlockArgument argument : function.getArguments()) {
    const auto size = static_cast<double>(arguments[argument.getArgNumber()].data.bytes().size());
    if (mlir::isa<mlir::ShapedType>(argument.getType())) bytes += size * passes_over(argument);
  }
  for (const mlir::Value result : function.front().getTerminator()->getOperands()) {
    const std::optional<double> elements = elements_of(result);
    const auto type = element_type(mlir::getElementTypeOrSelf(result));
    if (!elements || !type) return facts;
    bytes += *elements * static_cast<double>(size_of(*type));
  }
  facts.push_back({"bytes", "Bytes moved", bytes, "B", "arguments read and results written once"});
  return facts;
}

}  // namespace wattlab::jit
