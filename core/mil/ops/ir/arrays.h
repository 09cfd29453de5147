#pragma once

#include "core/mil/ops/ir/graph.h"

// Operations on whole arrays that several families of ops are made of.

namespace wattlab::mil::ir {

using Axes = std::vector<int>;

template <typename T>
std::vector<T> joined(std::vector<T> first, const std::vector<T>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// The items from `begin` to before `end`.
template <typename T>
std::vector<T> part(const std::vector<T>& items, std::size_t begin, std::size_t end = SIZE_MAX) {
  end = std::min(end, items.size());
  return {items.begin() + std::min(begin, end), items.begin() + end};
}

template <typename T>
std::vector<T> replaced(std::vector<T> items, int at, std::type_identity_t<T> item) {
  items.at(at) = std::move(item);
  return items;
}

template <typename T>
std::vector<T> inserted(std::vector<T> items, int at, std::type_identity_t<T> item) {
  items.insert(items.begin() + at, std::move(item));
  return items;
}

template <typename T>
std::vector<T> without(std::vector<T> items, int at) {
  items.erase(items.begin() + at);
  return items;
}

template <typename T>
std::vector<T> picked(const std::vector<T>& items, const Axes& axes) {
  std::vector<T> chosen;
  chosen.reserve(axes.size());
  for (const int axis : axes) chosen.push_back(items.at(axis));
  return chosen;
}

Axes axes_between(int begin, int end);
/// As NumPy does it.
Shape broadcast_shapes(const Shape& a, const Shape& b);
/// The row-major position of an index.
Scalar flat_index(const Index& index, const Shape& shape);
/// A negative place counts back from the end.
Scalar from_start(const Scalar& place, std::int64_t extent);

Array filled(Graph& graph, ElementType type, Shape shape, const Scalar& value);
Array integer_array(Graph& graph, const std::vector<std::int64_t>& values);
Array map(const Array& x, const std::function<Scalar(const Scalar&)>& function);
Array converted(const Array& x, ElementType type);
Array reshape(const Array& x, Shape shape);
Array transpose(const Array& x, const Axes& order);
/// The elements from `begin` on, for `size` along one axis.
Array narrow(const Array& x, int axis, std::int64_t begin, std::int64_t size);
/// Rounds the parts to their type.
Array concatenate(const Arrays& parts, int axis);
/// `margins` holds the amounts before and after each of the last dimensions. The result is stored
/// as `x` is, unless `stored` says otherwise.
Array pad(const Array& x, const Shape& margins, const Scalar& value,
          std::optional<ElementType> stored = {});
/// The shape after such padding.
Shape padded_shape(Shape shape, const Shape& margins);

/// Reduces `element`, a function on `shape`, over `axes`, which keep a size of 1.
Array reduce_axes(Graph& graph, ElementType type, const Shape& shape, const Axes& axes,
                  Reduction reduction, const ElementAt& element);
Array reduce_axes(const Array& x, const Axes& axes, Reduction reduction);
/// The first position of the largest or smallest element along an axis, which keeps a size of 1.
Array position_of(Reduction extreme, const Array& x, int axis, ElementType type);
Array running_sum(const Array& x, int axis, bool reverse);
Array softmax(const Array& x, int axis);
/// Of operands with two dimensions or more; the leading ones broadcast.
Array matmul(const Array& x, const Array& y, bool transpose_x, bool transpose_y);

/// Applies `body` to the values that it last gave, for each step from 0 to below `count`.
Arrays repeat(std::int64_t count, const Arrays& initial,
              const std::function<Arrays(const Scalar& step, const Arrays&)>& body);

}  // namespace wattlab::mil::ir
