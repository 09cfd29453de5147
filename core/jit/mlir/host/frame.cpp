#include "core/jit/mlir/host/frame.h"

#include <algorithm>
#include <cstring>
#include <limits>

#include "core/base/text.h"
#include "core/jit/copy_buffer.h"
#include "core/tensor/pages.h"

namespace wattlab::jit {
namespace {

/// Walks the fields of a C struct.
class FieldReader {
 public:
  FieldReader(const void* start, int index_bits)
      : start_(static_cast<const std::byte*>(start)), index_bits_(index_bits) {}

  void align(std::size_t size) { offset_ = (offset_ + size - 1) / size * size; }

  const std::byte* field(std::size_t size) {
    align(size);
    return start_ + std::exchange(offset_, offset_ + size);
  }
  const std::byte* pointer() { return next<const std::byte*>(); }
  std::int64_t index() { return index_bits_ == 32 ? next<std::int32_t>() : next<std::int64_t>(); }

 private:
  template <typename T>
  T next() {
    T value{};
    std::memcpy(static_cast<void*>(&value), field(sizeof value), sizeof value);
    return value;
  }

  const std::byte* start_;
  int index_bits_;
  std::size_t offset_ = 0;
};

/// The code stores only the lowest bit of an i1.
void clean_booleans(Tensor& tensor) {
  const auto is_clean = [](std::byte flag) { return flag <= std::byte{1}; };
  if (tensor.type() != ElementType::boolean || std::ranges::all_of(tensor.bytes(), is_clean))
    return;
  for (std::byte& flag : tensor.mutable_bytes()) flag &= std::byte{1};
}

Result<Tensor> read_memref(FieldReader& fields, ElementType type, std::size_t rank) {
  const auto width = static_cast<std::int64_t>(size_of(type));
  fields.pointer();
  const std::byte* data = fields.pointer();
  data += fields.index() * width;
  Shape shape(rank);
  Shape strides(rank);
  std::ranges::generate(shape, [&] { return fields.index(); });
  std::ranges::generate(strides, [&] { return fields.index(); });
  fields.align(sizeof(void*));

  Tensor tensor = TRY(Tensor::zeros(type, shape));
  const std::span<std::byte> bytes = tensor.mutable_bytes();
  if (strides == row_major_strides(shape)) {
    std::copy_n(data, bytes.size(), bytes.begin());
    return tensor;
  }
  Shape place(rank);
  for (std::size_t done = 0; done < bytes.size(); done += width) {
    std::copy_n(data, width, &bytes[done]);
    for (std::size_t axis = rank; axis-- > 0;) {
      data += strides[axis] * width;
      if (++place[axis] < shape[axis]) break;
      data -= std::exchange(place[axis], 0) * strides[axis] * width;
    }
  }
  return tensor;
}

Result<Tensor> read_result(FieldReader& fields, const Abi& abi, const Slot& slot) {
  const ElementType type = abi.stored_type(slot);
  if (slot.parameter.passing == Passing::scalar) {
    return Tensor::copy_of(type, {}, {fields.field(size_of(type)), size_of(type)});
  }
  if (slot.parameter.shape) return read_memref(fields, type, slot.parameter.shape->size());
  fields.align(sizeof(void*));
  const std::int64_t rank = fields.index();
  FieldReader ranked(fields.pointer(), abi.index_bits);
  return read_memref(ranked, type, rank);
}

bool agrees(const Shape& declared, const Shape& given) {
  return std::ranges::equal(declared, given, [](std::int64_t want, std::int64_t got) {
    return want == dynamic_size || want == got;
  });
}

Status check(const Abi& abi, const Slot& slot, const Argument& argument) {
  const Parameter& parameter = slot.parameter;
  const Tensor& data = argument.data;
  const bool is_scalar = parameter.passing == Passing::scalar;
  if (size_of(data.type()) != size_of(*parameter.type) ||
      (is_scalar ? data.size() != 1 : parameter.shape && !agrees(*parameter.shape, data.shape()))) {
    return fail(parameter.location, "'{}' is {}, but the argument is {}", parameter.name,
                format_type(parameter), format_type(data.type(), data.shape()));
  }
  if (!slot.strides.empty() && !agrees(slot.strides, row_major_strides(data.shape()))) {
    return fail(parameter.location, "'{}' has the strides {}, but arguments are dense, with {}",
                parameter.name, format_shape(slot.strides),
                format_shape(row_major_strides(data.shape())));
  }
  if (abi.index_bits == 32 &&
      (data.size() > std::numeric_limits<std::int32_t>::max() ||
       (is_scalar && slot.is_index && !fits(data.at(0), ElementType::i32)))) {
    return fail(parameter.location, "'{}' is too large for a 32-bit index", parameter.name);
  }
  return {};
}

Status check_count(const Abi& abi, std::span<const Argument> arguments) {
  if (arguments.size() == abi.parameters.size()) return {};
  return fail(abi.location, "{} takes {}, but has {}", abi.name,
              counted(abi.parameters.size(), "argument"), arguments.size());
}

Result<Tensor> as_stored(const Abi& abi, const Slot& slot, const Argument& argument) {
  TRY(check(abi, slot, argument));
  return slot.is_index ? argument.data.converted_to(abi.stored_type(slot)) : argument.data;
}

}  // namespace

Result<Frame> Frame::bind(const Abi& abi, std::span<const Argument> arguments, Guard guard) {
  TRY(check_count(abi, arguments));
  Frame frame;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Passing passing = abi.parameters[i].parameter.passing;
    Tensor data = TRY(as_stored(abi, abi.parameters[i], arguments[i]));
    std::unique_ptr<GuardedBlock> guarded;
    if (guard != Guard::none && passing != Passing::scalar) {
      guarded = GuardedBlock::make(data.bytes().size(), guard == Guard::exact ? 1 : cache_line);
      if (guarded) copy_buffer(data.bytes(), guarded->bytes());
    }
    if (!guarded && passing == Passing::buffer) {
      Tensor own = TRY(Tensor::zeros(data.type(), data.shape()));
      copy_buffer(data.bytes(), own.mutable_bytes());
      data = std::move(own);
    }
    frame.held_.push_back({{arguments[i].name, passing, std::move(data)},
                           arguments[i].data.type(),
                           std::move(guarded)});
  }
  std::size_t result_words = 1;
  for (const Slot& slot : abi.results) {
    result_words += 3 + 2 * slot.parameter.shape.value_or(Shape()).size();
  }
  frame.results_.resize(result_words);
  frame.lay_out(abi);
  return frame;
}

Status Frame::restore(const Abi& abi, std::span<const Argument> arguments,
                      std::span<const std::string> names) {
  TRY(check_count(abi, arguments));
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Argument& held = held_[i].argument;
    if (held.passing != Passing::buffer || std::ranges::count(names, held.name) == 0) continue;
    const Tensor data = TRY(as_stored(abi, abi.parameters[i], arguments[i]));
    if (data.shape() != held.data.shape()) return fail("'{}' has changed its shape", held.name);
    std::ranges::copy(data.bytes(), buffer(i).begin());
  }
  return {};
}

Status Frame::check_guards(const Abi& abi) const {
  for (std::size_t i = 0; i < held_.size(); ++i) {
    if (const auto overrun = held_[i].guarded ? held_[i].guarded->overrun() : std::nullopt) {
      return overrun->failure(abi.parameters[i].parameter.location, fmt::format("'{}'", name(i)));
    }
  }
  return {};
}

Status Frame::Held::drop_guard() {
  if (argument.passing == Passing::buffer) {
    argument.data = TRY(Tensor::zeros(argument.data.type(), argument.data.shape()));
    const std::span<std::byte> ordinary = argument.data.mutable_bytes();
    if (guarded.use_count() == 1) {
      move_bytes(guarded->bytes(), ordinary);
    } else {
      std::ranges::copy(guarded->bytes(), ordinary.begin());
    }
  }
  guarded.reset();
  return {};
}

Status Frame::drop_guards(const Abi& abi) {
  bool has_moved = false;
  for (Held& held : held_) {
    if (!held.guarded) continue;
    TRY(held.drop_guard());
    has_moved = true;
  }
  if (has_moved) lay_out(abi);
  return {};
}

Result<bool> Frame::reclaim(const Abi& abi) {
  bool has_moved = false;
  for (std::size_t i = 0; i < held_.size(); ++i) {
    if (held_[i].argument.passing != Passing::buffer) continue;
    const std::byte* before = held_[i].bytes().data();
    if (held_[i].guarded.use_count() > 1) TRY(held_[i].drop_guard());
    has_moved |= buffer(i).data() != before;
  }
  if (has_moved) lay_out(abi);
  return has_moved;
}

std::span<std::byte> Frame::buffer(std::size_t argument) {
  Held& held = held_[argument];
  if (held.argument.passing != Passing::buffer) return {};
  return held.guarded ? held.guarded->bytes() : held.argument.data.mutable_bytes();
}

void Frame::lay_out(const Abi& abi) {
  words_.clear();
  unranked_.clear();
  pointers_.clear();
  for (std::size_t i = 0; i < held_.size(); ++i) add(abi, abi.parameters[i], held_[i]);
  pointers_.push_back(results_.data());
}

void Frame::add(const Abi& abi, const Slot& slot, Held& held) {
  const Parameter& parameter = slot.parameter;
  Tensor& data = held.argument.data;
  const auto address = [&] { return reinterpret_cast<std::uintptr_t>(held.bytes().data()); };
  if (!held.guarded &&
      (parameter.passing == Passing::buffer || address() % size_of(data.type()) != 0)) {
    data.mutable_bytes();
  }
  if (parameter.passing == Passing::scalar) {
    pointers_.push_back(reinterpret_cast<void*>(address()));
    return;
  }

  Shape indices{0};
  const Shape strides = row_major_strides(data.shape());
  indices.insert(indices.end(), data.shape().begin(), data.shape().end());
  indices.insert(indices.end(), strides.begin(), strides.end());
  if (parameter.shape) {
    add_word(address());
    add_word(address());
    for (const std::int64_t index : indices) add_word(index);
    return;
  }
  std::vector<std::byte>& descriptor = unranked_.emplace_back();
  const auto append = [&](std::uint64_t word, std::size_t size) {
    const auto bytes = std::as_bytes(std::span(&word, 1)).first(size);
    descriptor.insert(descriptor.end(), bytes.begin(), bytes.end());
  };
  append(address(), sizeof(void*));
  append(address(), sizeof(void*));
  for (const std::int64_t index : indices) append(index, abi.index_bits / 8);
  add_word(data.shape().size());
  add_word(reinterpret_cast<std::uintptr_t>(descriptor.data()));
}

// A 32-bit index reads the first half of its word, which is the low one.
void Frame::add_word(std::uint64_t word) { pointers_.push_back(&words_.emplace_back(word)); }

Result<Outputs> Frame::read(const Abi& abi) const {
  Outputs outputs;
  for (const Held& held : held_) {
    if (held.argument.passing != Passing::buffer) continue;
    const std::string& name = held.argument.name;
    const Tensor& data = held.argument.data;
    Tensor lent = data;
    if (held.guarded)
      lent = TRY(Tensor::view_of(data.type(), data.shape(), held.bytes(), held.guarded));
    clean_booleans(lent);
    outputs.buffers.push_back({name, TRY(lent.converted_to(held.given_type))});
  }
  FieldReader fields(results_.data(), abi.index_bits);
  for (const Slot& slot : abi.results) {
    Tensor result = TRY(at(abi.location, read_result(fields, abi, slot)));
    clean_booleans(result);
    outputs.results.push_back(
        {slot.parameter.name, TRY(result.converted_to(*slot.parameter.type))});
  }
  return outputs;
}

}  // namespace wattlab::jit
