#pragma once

#include <optional>
#include <string>
#include <unordered_map>

#include "core/mil/ops/ir/graph.h"

namespace wattlab::jit {

/// Indented lines of MLIR, with names for the values that they define.
class MlirText {
 public:
  explicit MlirText(int depth = 0) : depth_(depth) {}

  template <typename... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    add(fmt::format(format, std::forward<Args>(args)...));
  }
  /// A line that defines one value, whose name it gives.
  template <typename... Args>
  std::string value(fmt::format_string<Args...> format, Args&&... args) {
    std::string name = fresh_name();
    add(name + " = " + fmt::format(format, std::forward<Args>(args)...));
    return name;
  }
  std::string fresh_name() { return fmt::format("%v{}", names_++); }
  const std::string& text() const { return text_; }

  /// If set, a formula's floats are the parameters %number0, %number1…, and their values go here.
  /// Ops that differ only in a constant then have the same text.
  std::optional<std::vector<std::string>> numbers;

 private:
  /// Follows the braces at the ends of lines.
  void add(std::string_view line);

  std::string text_;
  int depth_;
  int names_ = 0;
};

/// Signless, and a byte for a boolean.
ElementType mlir_element(ElementType type);
/// A node's shape loses its dimensions of size 1, so that a 1×1 convolution is a plain product.
std::string mlir_type(ElementType type, const Shape& shape, std::string_view container = "tensor");
inline std::string mlir_type(const mil::ir::Node& node) {
  return mlir_type(node.stored, node.shape);
}

/// Prints formulas as the scalar ops of one block.
class FormulaPrinter {
 public:
  using Names = std::unordered_map<const mil::ir::Node*, std::string>;

  /// `counter` gives the value of the counter with a number.
  FormulaPrinter(MlirText& out, const Names& tensors,
                 std::function<std::string(std::size_t)> counter)
      : out_(out), tensors_(tensors), counter_(std::move(counter)) {}

  /// Says that a load's element, as stored, is already at hand.
  void provide(const mil::ir::Formula* load, std::string name) {
    elements_[load] = std::move(name);
  }
  std::string print(const mil::ir::Scalar& formula);
  /// "%i, %j"
  std::string print_index(const mil::ir::Index& index);
  std::string print_stored(const mil::ir::Scalar& formula, ElementType stored);
  /// Folds one more term into a total, both as stored.
  std::string print_reduction(mil::ir::Reduction reduction, const std::string& total,
                              const std::string& term, ElementType stored);

 private:
  std::string print_new(const mil::ir::Formula& formula);
  std::string print_load(const mil::ir::Formula& load);
  std::string print_extreme(const mil::ir::Formula& formula);
  std::string print_integer_division(const mil::ir::Scalar& a, const mil::ir::Scalar& b);

  MlirText& out_;
  const Names& tensors_;
  std::function<std::string(std::size_t)> counter_;
  std::unordered_map<const mil::ir::Formula*, std::string> elements_;
  /// Holds each formula too, so that its address stays its own.
  std::unordered_map<const mil::ir::Formula*, std::pair<mil::ir::Scalar, std::string>> printed_;
};

}  // namespace wattlab::jit
