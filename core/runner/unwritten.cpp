#include "core/runner/unwritten.h"

#include <algorithm>
#include <cstring>

namespace wattlab::lab {
namespace {

/// Finite in every float type, so that `0 * old` is still 0. One is large and one negative, so
/// that both a running maximum and a running minimum keep one of them.
constexpr std::uint8_t positive_poison = 0x5A;
constexpr std::uint8_t negative_poison = 0xC5;

/// Calls `work` with a value of the unsigned type that is as wide as an element.
template <typename Work>
auto with_width(ElementType type, Work work) {
  switch (size_of(type)) {
    case 1:
      return work(std::uint8_t{});
    case 2:
      return work(std::uint16_t{});
    case 4:
      return work(std::uint32_t{});
    default:
      return work(std::uint64_t{});
  }
}

template <typename Bits>
Bits bits_at(const Tensor& tensor, std::size_t index) {
  Bits bits{};
  std::memcpy(&bits, &tensor.bytes()[index * sizeof bits], sizeof bits);
  return bits;
}

bool has_zeros(const Tensor& tensor) {
  return with_width(tensor.type(), [&]<typename Bits>(Bits) {
    for (std::size_t i = 0, count = tensor.size(); i < count; ++i) {
      if (bits_at<Bits>(tensor, i) == 0) return true;
    }
    return false;
  });
}

struct Trial {
  Unwritten unwritten;
  /// Whether an element came out otherwise than over zeros.
  bool kept_a_trace = false;
};

Trial compare_with_first(const Tensor& first, const Tensor& again, std::uint8_t poison) {
  return with_width(first.type(), [&]<typename Bits>(Bits untouched) {
    std::memset(&untouched, poison, sizeof untouched);
    Trial trial;
    for (std::size_t i = 0, count = first.size(); i < count; ++i) {
      const Bits was = bits_at<Bits>(first, i);
      const Bits now = bits_at<Bits>(again, i);
      if (was == 0 && now == untouched) {
        if (trial.unwritten.count++ == 0) trial.unwritten.first = i;
      } else if (was != now && to_double(first.at(i)) != to_double(again.at(i))) {
        trial.kept_a_trace = true;
      }
    }
    return trial;
  });
}

Result<Trial> launch_over(std::uint8_t poison, Kernel& kernel, std::span<const Argument> arguments,
                          const NamedTensor& first) {
  {
    std::vector<Argument> poisoned(arguments.begin(), arguments.end());
    Tensor& data = std::ranges::find(poisoned, first.name, &Argument::name)->data;
    data = TRY(Tensor::zeros(data.type(), data.shape()));
    std::ranges::fill(data.mutable_bytes(), std::byte{poison});
    TRY(kernel.bind(poisoned));
    TRY(kernel.launch(1));
  }
  const Outputs outputs = TRY(kernel.read());
  const Tensor& again = std::ranges::find(outputs.buffers, first.name, &NamedTensor::name)->tensor;
  TRY(kernel.bind(arguments));
  return compare_with_first(
      first.tensor, TRY(again.viewed_as(first.tensor.type(), first.tensor.shape())), poison);
}

}  // namespace

Result<std::optional<Unwritten>> find_unwritten(Kernel& kernel, std::span<const Argument> arguments,
                                                const NamedTensor& first) {
  if (!has_zeros(first.tensor)) return std::nullopt;
  // A lock or a counter has to start from 0: over poison, the kernel might never end.
  const Dependence dependence = kernel.dependence_on(first.name);
  if (dependence == Dependence::control) return std::nullopt;

  const Trial trial = TRY(launch_over(positive_poison, kernel, arguments, first));
  if (trial.unwritten.count == 0) return std::nullopt;
  if (dependence == Dependence::none) return trial.unwritten;

  // The kernel reads the buffer: perhaps only what it has just written, perhaps to add to it.
  // A count that nothing was added to shows neither.
  if (trial.kept_a_trace || trial.unwritten.count == first.tensor.size()) return std::nullopt;
  const Trial other = TRY(launch_over(negative_poison, kernel, arguments, first));
  if (other.kept_a_trace || other.unwritten.count != trial.unwritten.count) return std::nullopt;
  return trial.unwritten;
}

}  // namespace wattlab::lab
