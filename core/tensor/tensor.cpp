#include "core/tensor/tensor.h"

#include <algorithm>
#include <cstdlib>
#include <new>

#include "core/base/units.h"
#include "core/tensor/pages.h"

namespace wattlab {
namespace {

struct Storage {
  std::span<std::byte> bytes;
  std::shared_ptr<void> owner;
};

/// Zeroed by calloc, which leaves large blocks untouched until they are used.
std::optional<Storage> allocate(std::size_t size) {
  constexpr std::size_t alignment = 64;
  std::size_t room = size + alignment;
  void* start = std::calloc(room, 1);
  if (start == nullptr) return std::nullopt;
  std::shared_ptr<void> owner(start, std::free);
  std::align(alignment, size, start, room);
  const std::span bytes(static_cast<std::byte*>(start), size);
  prefer_huge_pages(bytes);
  return Storage{bytes, std::move(owner)};
}

}  // namespace

std::string format_shape(const Shape& shape) {
  std::string text;
  for (const std::int64_t size : shape) {
    if (!text.empty()) text += ", ";
    text += size == dynamic_size ? "?" : std::to_string(size);
  }
  return "[" + text + "]";
}

std::string format_type(ElementType type, const Shape& shape) {
  return std::string(to_string(type)) + (shape.empty() ? "" : format_shape(shape));
}

Result<std::size_t> byte_size(ElementType type, const Shape& shape) {
  if (shape.size() > max_rank) {
    return fail("a shape has {} dimensions; the limit is {}", shape.size(), max_rank);
  }
  if (std::ranges::any_of(shape, [](std::int64_t size) { return size < 0; })) {
    return fail("the shape [{}] has a negative dimension", fmt::join(shape, ", "));
  }
  if (std::ranges::count(shape, 0) > 0) return 0;
  std::size_t bytes = size_of(type);
  for (const std::int64_t size : shape) {
    if (__builtin_mul_overflow(bytes, size, &bytes) || bytes > max_tensor_bytes) {
      return fail("{} is larger than the limit of {} for one buffer", format_type(type, shape),
                  format_bytes(max_tensor_bytes));
    }
  }
  return bytes;
}

Result<Tensor> Tensor::zeros(ElementType type, Shape shape) {
  const std::size_t size = TRY(byte_size(type, shape));
  auto storage = allocate(size);
  if (!storage) return fail("there is not enough memory for {}", format_type(type, shape));
  Tensor tensor = TRY(view_of(type, std::move(shape), storage->bytes, std::move(storage->owner)));
  tensor.borrowed_ = false;
  return tensor;
}

Result<Tensor> Tensor::copy_of(ElementType type, Shape shape, std::span<const std::byte> bytes) {
  Tensor tensor = TRY(view_of(type, std::move(shape), bytes, nullptr));
  tensor.mutable_bytes();
  return tensor;
}

Result<Tensor> Tensor::view_of(ElementType type, Shape shape, std::span<const std::byte> bytes,
                               std::shared_ptr<const void> owner) {
  const std::size_t size = TRY(byte_size(type, shape));
  if (size != bytes.size()) {
    return fail("{} takes {} bytes, but there are {}", format_type(type, shape), size,
                bytes.size());
  }
  Tensor tensor;
  tensor.type_ = type;
  tensor.shape_ = std::move(shape);
  tensor.bytes_ = bytes;
  tensor.owner_ = std::move(owner);
  tensor.borrowed_ = true;
  return tensor;
}

Tensor Tensor::scalar(ElementType type, Number value) {
  Tensor tensor = zeros(type, {}).value();
  tensor.set(0, value);
  return tensor;
}

std::span<std::byte> Tensor::mutable_bytes() {
  if (borrowed_ || owner_.use_count() > 1) {
    auto storage = allocate(bytes_.size());
    if (!storage) throw std::bad_alloc();
    std::ranges::copy(bytes_, storage->bytes.begin());
    bytes_ = storage->bytes;
    owner_ = std::move(storage->owner);
    borrowed_ = false;
  }
  return {const_cast<std::byte*>(bytes_.data()), bytes_.size()};
}

Number Tensor::at(std::size_t index) const {
  return load_element(type_, bytes_.data() + index * size_of(type_));
}

void Tensor::set(std::size_t index, Number value) {
  store_element(type_, mutable_bytes().data() + index * size_of(type_), value);
}

Result<Tensor> Tensor::viewed_as(ElementType type, Shape shape) const {
  Tensor view = TRY(view_of(type, std::move(shape), bytes_, owner_));
  view.borrowed_ = borrowed_;
  return view;
}

Result<Tensor> Tensor::converted_to(ElementType type) const {
  if (type == type_) return *this;
  Tensor converted = TRY(zeros(type, shape_));
  std::byte* to = converted.mutable_bytes().data();
  const std::size_t step = size_of(type);
  for (std::size_t i = 0, count = size(); i < count; ++i) store_element(type, to + i * step, at(i));
  return converted;
}

Shape coordinates(const Shape& shape, std::size_t index) {
  Shape place(shape.size());
  auto rest = static_cast<std::int64_t>(index);
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] == 0) break;
    place[axis] = rest % shape[axis];
    rest /= shape[axis];
  }
  return place;
}

}  // namespace wattlab
