#include "core/mil/ops/op.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/mil/ops/lowering.h"

namespace wattlab::mil {

using namespace ir;

namespace {

/// No list of axes, sizes or margins is longer.
constexpr std::int64_t max_list_length = 4096;
/// MIL's sizes are 32-bit, which keeps sums and products of two of them from overflowing.
constexpr double max_integer = 0x1p31;

Array of_domain(const Op& op, std::string_view name, Domain domain, std::string_view wanted) {
  const Array x = op.array(name);
  if (domain_of(x.type()) != domain) {
    refuse("{} must hold {}, but holds {}", name, wanted, mil_name(x.type()));
  }
  return x;
}

std::int64_t whole(std::string_view name, Number number) {
  const double value = to_double(number);
  if (!(std::abs(value) <= max_integer) || value != std::floor(value)) {
    refuse("{} must be a 32-bit integer, not {}", name, wattlab::to_string(number));
  }
  return static_cast<std::int64_t>(value);
}

Array one_element(const Op& op, std::string_view name) {
  const Array x = op.array(name);
  if (x.size() != 1) refuse("{} must be one number, but is {}", name, format_shape(x.shape()));
  return x;
}

}  // namespace

Graph& Op::graph() const { return lowering_.graph(); }

int Op::opset() const {
  const std::string_view own = operation_.opset;
  const auto version = own.starts_with("ios") ? parse_integer<int>(own.substr(3)) : std::nullopt;
  return version.value_or(lowering_.opset());
}

bool Op::has(std::string_view name) const {
  return operation_.input(name) != nullptr || operation_.attribute(name) != nullptr;
}

Arrays Op::arrays(std::string_view name) const {
  Arrays found;
  if (const mil::Input* input = operation_.input(name)) {
    for (const Operand& operand : input->operands) found.push_back(lowering_.array(operand));
  } else if (const Value* value = operation_.attribute(name)) {
    found.push_back(lowering_.array(*value, operation_));
  }
  if (found.empty()) refuse("{} is missing", name);
  return found;
}

Array Op::array(std::string_view name) const {
  const Arrays found = arrays(name);
  if (found.size() != 1) refuse("{} must be one tensor, not {}", name, found.size());
  return found[0];
}

Array Op::numeric(std::string_view name) const {
  const Array x = array(name);
  if (x.type() == ElementType::boolean) refuse("{} must hold numbers, but holds bool", name);
  return x;
}

Array Op::floats(std::string_view name) const {
  return of_domain(*this, name, Domain::real, "fp16 or fp32");
}

Array Op::indices(std::string_view name) const {
  return of_domain(*this, name, Domain::integer, "integers");
}

Array Op::booleans(std::string_view name) const {
  return of_domain(*this, name, Domain::boolean, "bool");
}

Array Op::floats_of(std::string_view name, const Shape& shape, double absent) const {
  if (!has(name)) return filled(graph(), ElementType::f32, shape, absent);
  const Array x = floats(name);
  expect_shape(name, x, shape);
  return x;
}

Scalar Op::scalar(std::string_view name) const {
  const Array x = one_element(*this, name);
  return x(Index(x.rank(), 0));
}

Scalar Op::scalar(std::string_view name, const Scalar& absent) const {
  return has(name) ? scalar(name) : absent;
}

Index Op::elements(std::string_view name, int count) const {
  const Array x = indices(name);
  Index found;
  if (x.is_constant() || x.size() != count) {
    for (const std::int64_t value : integers(name, count)) found.emplace_back(value);
    return found;
  }
  const Array flat = reshape(x, {count});
  for (int i = 0; i < count; ++i) found.push_back(flat({i}));
  return found;
}

std::int64_t Op::settle(const Scalar& formula) const {
  const Array holder = filled(graph(), ElementType::i64, {}, formula);
  return whole("a size", lowering_.contents(holder, "the shape of the result").at(0));
}

Tensor Op::single(std::string_view name) const {
  return lowering_.contents(one_element(*this, name), name);
}

double Op::number(std::string_view name, std::optional<double> absent) const {
  return absent && !has(name) ? *absent : to_double(single(name).at(0));
}

std::int64_t Op::integer(std::string_view name, std::optional<std::int64_t> absent) const {
  return absent && !has(name) ? *absent : whole(name, single(name).at(0));
}

std::int64_t Op::positive(std::string_view name, std::optional<std::int64_t> absent) const {
  const std::int64_t value = integer(name, absent);
  if (value < 1) refuse("{} must be 1 or more, not {}", name, value);
  return value;
}

bool Op::flag(std::string_view name, bool absent) const { return number(name, absent) != 0; }

Shape Op::integers(std::string_view name) const {
  Shape values;
  for (const Array& x : arrays(name)) {
    if (x.size() > max_list_length) refuse("{} has {} elements", name, x.size());
    const Tensor contents = lowering_.contents(x, name);
    for (std::size_t i = 0; i < contents.size(); ++i) values.push_back(whole(name, contents.at(i)));
  }
  return values;
}

Shape Op::integers(std::string_view name, int count, std::optional<std::int64_t> absent,
                   std::int64_t least) const {
  Shape values = absent && !has(name) ? Shape(count, *absent) : integers(name);
  if (std::ssize(values) != count) {
    refuse("{} must have {}, but has {}", name, counted(count, "element"), values.size());
  }
  for (const std::int64_t value : values) {
    if (value < least) refuse("{} must be {} or more, not {}", name, least, value);
  }
  return values;
}

int Op::axis(std::string_view name, int rank, std::optional<std::int64_t> absent) const {
  return checked_axis(name, integer(name, absent), rank);
}

Axes Op::axes(std::string_view name, int rank) const {
  if (!has(name)) return axes_between(0, rank);
  Axes found;
  for (const std::int64_t value : integers(name)) {
    const int next = checked_axis(name, value, rank);
    if (std::ranges::count(found, next) > 0) refuse("{} has axis {} twice", name, next);
    found.push_back(next);
  }
  return found;
}

const Value& Op::constant(std::string_view name) const {
  if (!has(name)) refuse("{} is missing", name);
  const Value* value = operation_.attribute(name);
  if (const mil::Input* input = operation_.input(name)) {
    value = input->operands.size() == 1 ? lowering_.literal(input->operands[0]) : nullptr;
  }
  if (value == nullptr) refuse("{} must be a constant", name);
  return *value;
}

std::string_view Op::text(std::string_view name) const {
  const Value& value = constant(name);
  if (value.strings.size() != 1) refuse("{} must be a constant string", name);
  return value.strings[0];
}

std::string_view Op::choice(std::string_view name,
                            std::initializer_list<std::string_view> choices) const {
  if (!has(name)) return *choices.begin();
  const std::string given = to_lower(text(name));
  for (const std::string_view option : choices) {
    if (to_lower(option) == given) return option;
  }
  refuse("{} is \"{}\", but must be one of {}", name, text(name),
         fmt::join(choices.begin(), choices.end(), ", "));
}

ElementType Op::type_named(std::string_view name, std::optional<ElementType> absent) const {
  if (absent && !has(name)) return *absent;
  const std::string_view given = choice(name, {"fp16", "fp32", "int32", "bool", "int8", "uint8",
                                               "int16", "uint16", "uint32", "int64"});
  return *element_type(*parse_data_type(given));
}

std::optional<std::int64_t> Op::declared_dim(int axis) const {
  if (operation_.outputs.empty()) return std::nullopt;
  const Shape& shape = operation_.outputs[0].type.shape;
  if (axis >= std::ssize(shape) || shape[axis] == dynamic_size) return std::nullopt;
  return shape[axis];
}

void Op::require(const Shape& shape, const ElementAt& holds, std::string_view message) const {
  const Array all = graph().reduce(ElementType::i32, {}, Reduction::min, shape,
                                   [&](const Index&, const Index& k) { return holds(k); });
  lowering_.require(all, operation_, message);
}

void expect_rank(std::string_view name, const Array& x, int least, int most) {
  if (x.rank() >= least && x.rank() <= most) return;
  const std::string wanted = least == most           ? std::to_string(least)
                             : most == int{max_rank} ? fmt::format("{} or more", least)
                                                     : fmt::format("{} to {}", least, most);
  refuse("{} must have rank {}, but is {}", name, wanted, format_shape(x.shape()));
}

void expect_shape(std::string_view name, const Array& x, const Shape& shape) {
  if (x.shape() == shape) return;
  refuse("{} must be {}, but is {}", name, format_shape(shape), format_shape(x.shape()));
}

void expect_same_type(const Array& a, const Array& b) {
  if (a.type() == b.type()) return;
  refuse("its inputs must have one type, but are {} and {}; add a cast", mil_name(a.type()),
         mil_name(b.type()));
}

int checked_axis(std::string_view name, std::int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) refuse("{} has axis {}, outside rank {}", name, axis, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

std::string_view mil_name(ElementType type) {
  using enum DataType;
  for (const DataType candidate : {boolean, fp16, bf16, fp32, fp64, int8, int16, int32, int64,
                                   uint8, uint16, uint32, uint64}) {
    if (element_type(candidate) == type) return to_string(candidate);
  }
  return wattlab::to_string(type);
}

}  // namespace wattlab::mil
