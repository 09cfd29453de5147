#include "core/jit/mlir/tune/code.h"

#include <mlir/AsmParser/AsmParser.h>
#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/MemRef/IR/MemRef.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

namespace wattlab::jit {
namespace {

namespace arith = mlir::arith;
namespace scf = mlir::scf;

void annotate(scf::ForOp loop, LoopHint hint) {
  const char* text = "#llvm.loop_annotation<disableNonforced = true>";
  if (hint == LoopHint::vectorize) text = "#llvm.loop_annotation<unroll = <disable = true>>";
  if (hint == LoopHint::vectorize_and_interleave) {
    text = "#llvm.loop_annotation<interleave = <count = 4 : i32>, unroll = <disable = true>>";
  }
  if (hint == LoopHint::unroll) text = "#llvm.loop_annotation<unroll = <count = 4 : i32>>";
  loop->setAttr("loop_annotation", mlir::parseAttribute(text, loop.getContext()));
}

}  // namespace

std::optional<std::int64_t> Index::known() const { return mlir::getConstantIntValue(value_); }

mlir::Value Index::value_of(Operand operand) const {
  return operand.value ? operand.value : mlir::Value(code_->index(operand.number));
}

template <typename Op>
Index Index::combine(Operand other) const {
  return {*code_, code_->createOrFold<Op>(value_, value_of(other))};
}

Index Index::operator+(Operand other) const { return combine<arith::AddIOp>(other); }
Index Index::operator-(Operand other) const { return combine<arith::SubIOp>(other); }
Index Index::operator*(Operand other) const { return combine<arith::MulIOp>(other); }
Index Index::operator/(Operand other) const { return combine<arith::DivUIOp>(other); }
Index Index::operator%(Operand other) const { return combine<arith::RemUIOp>(other); }
Index Index::at_most(Operand other) const { return combine<arith::MinSIOp>(other); }
Index Index::at_least(Operand other) const { return combine<arith::MaxSIOp>(other); }

mlir::Value Index::operator<=(Operand other) const {
  return arith::CmpIOp::create(*code_, arith::CmpIPredicate::sle, value_, value_of(other));
}

Index Code::index(std::int64_t number) {
  return {*this, arith::ConstantOp::create(*this, getIndexAttr(number))};
}

Index Code::index(mlir::OpFoldResult value) {
  if (const auto number = mlir::getConstantIntValue(value)) return index(*number);
  return {*this, mlir::cast<mlir::Value>(value)};
}

Index Code::select(mlir::Value condition, Index yes, Index no) {
  return {*this, arith::SelectOp::create(*this, condition, yes, no)};
}

mlir::Value Code::load(mlir::Value memory, Index at) {
  return mlir::memref::LoadOp::create(*this, memory, mlir::Value(at));
}

void Code::store(mlir::Value value, mlir::Value memory, Index at) {
  mlir::memref::StoreOp::create(*this, value, memory, mlir::Value(at));
}

mlir::Value Code::load_vector(std::int64_t lanes, mlir::Value memory, Index at) {
  const auto type = mlir::VectorType::get({lanes}, mlir::getElementTypeOrSelf(memory));
  return mlir::vector::LoadOp::create(*this, type, memory, mlir::Value(at));
}

void Code::store_vector(mlir::Value value, mlir::Value memory, Index at) {
  mlir::vector::StoreOp::create(*this, value, memory, mlir::Value(at));
}

mlir::Value Code::allocate(mlir::Type element, Index count) {
  return mlir::memref::AllocOp::create(*this, flat_type(element), mlir::Value(count),
                                       getI64IntegerAttr(64));
}

void Code::loop(Index begin, Index end, Index step, llvm::function_ref<void(Index)> body,
                LoopHint hint) {
  auto loop = scf::ForOp::create(*this, begin, end, step);
  annotate(loop, hint);
  const InsertionGuard guard(*this);
  setInsertionPointToStart(loop.getBody());
  body({*this, loop.getInductionVar()});
}

Values Code::fold(Index end, const Values& start, llvm::function_ref<Values(Index, Values)> body,
                  LoopHint hint) {
  auto loop = scf::ForOp::create(*this, index(0), end, index(1), start);
  annotate(loop, hint);
  const InsertionGuard guard(*this);
  setInsertionPointToStart(loop.getBody());
  const auto carried = llvm::to_vector_of<mlir::Value>(loop.getRegionIterArgs());
  scf::YieldOp::create(*this, body({*this, loop.getInductionVar()}, carried));
  return loop.getResults();
}

void Code::branch(mlir::Value condition, llvm::function_ref<void()> yes,
                  llvm::function_ref<void()> no) {
  auto choice = scf::IfOp::create(*this, condition, true);
  const InsertionGuard guard(*this);
  setInsertionPointToStart(choice.thenBlock());
  yes();
  setInsertionPointToStart(choice.elseBlock());
  no();
}

void Code::call(const std::string& name, const Values& arguments,
                llvm::function_ref<void(Code&, mlir::ValueRange)> write) {
  namespace func = mlir::func;
  auto module = getBlock()->getParentOp()->getParentOfType<mlir::ModuleOp>();
  auto function = module.lookupSymbol<func::FuncOp>(name);
  if (!function) {
    Code inside(module);
    inside.setLoc(getLoc());
    inside.setInsertionPointToEnd(module.getBody());
    function = func::FuncOp::create(inside, name,
                                    getFunctionType(mlir::ValueRange(arguments).getTypes(), {}));
    function.setPrivate();
    function->setAttr("passthrough", getStrArrayAttr({"noinline"}));
    inside.setInsertionPointToStart(function.addEntryBlock());
    write(inside, function.getArguments());
    func::ReturnOp::create(inside);
  }
  func::CallOp::create(*this, function, arguments);
}

void Code::tasks(Index count, llvm::function_ref<void(Index)> body) {
  if (count.is(1)) {
    body(index(0));
    return;
  }
  auto loop = scf::ParallelOp::create(*this, Values{index(0)}, Values{count}, Values{index(1)});
  const InsertionGuard guard(*this);
  setInsertionPointToStart(loop.getBody());
  body({*this, loop.getInductionVars().front()});
}

mlir::MemRefType flat_type(mlir::Type element) {
  return mlir::MemRefType::get({mlir::ShapedType::kDynamic}, element);
}

}  // namespace wattlab::jit
