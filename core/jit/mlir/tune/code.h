#pragma once

#include <mlir/IR/Builders.h>

#include <cstdint>
#include <optional>

namespace wattlab::jit {

class Code;

/// An `index` value. Arithmetic on it writes operations, or folds where it can.
class Index {
 public:
  Index() = default;
  Index(Code& code, mlir::Value value) : code_(&code), value_(value) {}

  operator mlir::Value() const { return value_; }
  std::optional<std::int64_t> known() const;
  bool is(std::int64_t number) const { return known() == number; }

  /// The right-hand side of an operator: an Index or a plain number.
  struct Operand {
    Operand(Index index) : value(index.value_) {}
    Operand(std::int64_t constant) : number(constant) {}
    mlir::Value value;
    std::int64_t number = 0;
  };
  Index operator+(Operand other) const;
  Index operator-(Operand other) const;
  Index operator*(Operand other) const;
  Index operator/(Operand other) const;
  Index operator%(Operand other) const;
  Index ceil_div(Operand other) const { return (*this + other - 1) / other; }
  Index at_most(Operand other) const;
  Index at_least(Operand other) const;
  /// An `i1`.
  mlir::Value operator<=(Operand other) const;

 private:
  mlir::Value value_of(Operand operand) const;
  template <typename Op>
  Index combine(Operand other) const;

  Code* code_ = nullptr;
  mlir::Value value_;
};

using Values = llvm::SmallVector<mlir::Value>;

/// What LLVM may do with a loop. Each freedom costs compile time.
enum class LoopHint { leave, vectorize, vectorize_and_interleave, unroll };

/// A builder with shorthands for loops over flat memory.
class Code : public mlir::ImplicitLocOpBuilder {
 public:
  /// Writes before `operation`, with its location.
  explicit Code(mlir::Operation* operation)
      : mlir::ImplicitLocOpBuilder(operation->getLoc(), operation) {}

  Index index(std::int64_t number);
  Index index(mlir::OpFoldResult value);
  Index select(mlir::Value condition, Index yes, Index no);

  mlir::Value load(mlir::Value memory, Index at);
  void store(mlir::Value value, mlir::Value memory, Index at);
  mlir::Value load_vector(std::int64_t lanes, mlir::Value memory, Index at);
  void store_vector(mlir::Value value, mlir::Value memory, Index at);
  mlir::Value allocate(mlir::Type element, Index count);

  void loop(Index begin, Index end, Index step, llvm::function_ref<void(Index)> body,
            LoopHint hint = LoopHint::leave);
  void loop(Index end, llvm::function_ref<void(Index)> body, LoopHint hint = LoopHint::leave) {
    loop(index(0), end, index(1), body, hint);
  }
  /// A loop that carries values from one turn to the next.
  Values fold(Index end, const Values& start, llvm::function_ref<Values(Index, Values)> body,
              LoopHint hint);
  void branch(mlir::Value condition, llvm::function_ref<void()> yes, llvm::function_ref<void()> no);
  /// Calls the private function `name`, which `write` first fills in if the module lacks it.
  void call(const std::string& name, const Values& arguments,
            llvm::function_ref<void(Code&, mlir::ValueRange)> write);
  /// Runs `body` with each number below `count`, each on a thread of its own.
  void tasks(Index count, llvm::function_ref<void(Index)> body);
};

/// `memref<?xT>`
mlir::MemRefType flat_type(mlir::Type element);

}  // namespace wattlab::jit
