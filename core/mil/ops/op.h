#pragma once

#include <initializer_list>
#include <optional>
#include <string_view>

#include "core/mil/ops/ir/arrays.h"
#include "core/mil/program.h"

namespace wattlab::mil {

class Lowering;

/// What an op's definition sees of one use of it. Whatever is missing, of the wrong kind or out of
/// range is refused here, by its name.
class Op {
 public:
  Op(Lowering& lowering, const Operation& operation) : lowering_(lowering), operation_(operation) {}

  const Operation& operation() const { return operation_; }
  Lowering& lowering() const { return lowering_; }
  ir::Graph& graph() const;
  /// 17 for ios17.
  int opset() const;
  bool has(std::string_view name) const;

  ir::Array array(std::string_view name) const;
  ir::Arrays arrays(std::string_view name) const;
  ir::Array numeric(std::string_view name) const;
  ir::Array floats(std::string_view name) const;
  ir::Array indices(std::string_view name) const;
  ir::Array booleans(std::string_view name) const;
  /// Floats of that shape; all `absent` where the op leaves them out.
  ir::Array floats_of(std::string_view name, const Shape& shape, double absent = 0) const;

  /// The one element of an input, which may be computed as the model runs.
  ir::Scalar scalar(std::string_view name) const;
  ir::Scalar scalar(std::string_view name, const ir::Scalar& absent) const;
  /// The `count` integers of an input, as literals where they are constant.
  ir::Index elements(std::string_view name, int count) const;

  // These must be settled before the run. If they follow from an argument's contents, the kernel
  // is compiled for those contents.
  std::int64_t settle(const ir::Scalar& formula) const;
  double number(std::string_view name, std::optional<double> absent = {}) const;
  std::int64_t integer(std::string_view name, std::optional<std::int64_t> absent = {}) const;
  std::int64_t positive(std::string_view name, std::optional<std::int64_t> absent = {}) const;
  bool flag(std::string_view name, bool absent = false) const;
  /// Of an input of integers or booleans.
  Shape integers(std::string_view name) const;
  /// Exactly `count` of them, none below `least`.
  Shape integers(std::string_view name, int count, std::optional<std::int64_t> absent = {},
                 std::int64_t least = INT64_MIN) const;
  int axis(std::string_view name, int rank, std::optional<std::int64_t> absent = {}) const;
  /// In the order given, none twice. Every axis where the op leaves them out.
  ir::Axes axes(std::string_view name, int rank) const;

  /// An input that is written in place, or is a const.
  const Value& constant(std::string_view name) const;
  std::string_view text(std::string_view name) const;
  /// The one of `choices` that the text is, in any letter case. The first is the default.
  std::string_view choice(std::string_view name,
                          std::initializer_list<std::string_view> choices) const;
  /// The type that a text such as "fp16" names.
  ElementType type_named(std::string_view name, std::optional<ElementType> absent = {}) const;

  /// A dimension of the first output, if the program states it.
  std::optional<std::int64_t> declared_dim(int axis) const;
  /// Stops the run with `message` unless `holds` is true all over `shape`.
  void require(const Shape& shape, const ir::ElementAt& holds, std::string_view message) const;

 private:
  Tensor single(std::string_view name) const;

  Lowering& lowering_;
  const Operation& operation_;
};

/// What an op gives: one array, several or none.
struct Produced {
  Produced(const ir::Array& one) : arrays{one} {}
  Produced(ir::Arrays all) : arrays(std::move(all)) {}
  ir::Arrays arrays;
};

void expect_rank(std::string_view name, const ir::Array& x, int least, int most = max_rank);
void expect_shape(std::string_view name, const ir::Array& x, const Shape& shape);
void expect_same_type(const ir::Array& a, const ir::Array& b);
/// Turns a negative axis into one counted from the start.
int checked_axis(std::string_view name, std::int64_t axis, int rank);
/// As MIL spells it: "fp16".
std::string_view mil_name(ElementType type);

}  // namespace wattlab::mil
