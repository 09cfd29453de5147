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
Bits bits_at(std::span<const std::byte> bytes, std::size_t index) {
  Bits bits{};
  std::memcpy(&bits, &bytes[index * sizeof bits], sizeof bits);
  return bits;
}

bool has_zeros(const Tensor& tensor) {
  return with_width(
      tensor.type(), [bytes = tensor.bytes(), count = tensor.size()]<typename Bits>(Bits) {
        // A loop that may end at any element would not be vectorized.
        constexpr std::size_t stretch = 4096;
        Bits found = 0;
        for (std::size_t first = 0; first < count && found == 0; first += stretch) {
          for (std::size_t i = first, end = std::min(first + stretch, count); i < end; ++i) {
            found |= bits_at<Bits>(bytes, i) == 0 ? 1 : 0;
          }
        }
        return found != 0;
      });
}

/// One element's term of a digest. Both zeros of a float type give nothing.
template <typename Bits>
std::uint64_t term_for(Bits bits, std::size_t index, bool is_float) {
  if ((is_float ? static_cast<Bits>(bits << 1) : bits) == 0) return 0;
  constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15;
  std::uint64_t term = bits + (index + 1) * golden_ratio;
  for (int round = 0; round < 2; ++round) term = (term ^ (term >> 32)) * golden_ratio;
  return term ^ (term >> 32);
}

Status bind_poisoned(Kernel& kernel, std::span<const Argument> arguments, const std::string& name,
                     std::uint8_t poison) {
  std::vector<Argument> poisoned(arguments.begin(), arguments.end());
  Tensor& data = std::ranges::find(poisoned, name, &Argument::name)->data;
  data = TRY(Tensor::zeros(data.type(), data.shape()));
  std::ranges::fill(data.mutable_bytes(), std::byte{poison});
  return kernel.bind(poisoned);
}

Unwritten count_poison(const Tensor& tensor) {
  return with_width(tensor.type(), [&]<typename Bits>(Bits untouched) {
    std::memset(&untouched, positive_poison, sizeof untouched);
    Unwritten found;
    for (std::size_t i = 0, count = tensor.size(); i < count; ++i) {
      if (bits_at<Bits>(tensor.bytes(), i) == untouched && found.count++ == 0) found.first = i;
    }
    return found;
  });
}

Status launch_each(Kernel& kernel, std::size_t first, std::size_t end) {
  for (std::size_t launch = first; launch < end; ++launch) {
    kernel.select(launch);
    TRY(kernel.launch(1));
  }
  kernel.select(std::nullopt);
  return {};
}

}  // namespace

struct UnwrittenSearch::Trial {
  Unwritten unwritten;
  /// Whether an element came out otherwise than over zeros.
  bool kept_a_trace = false;
};

std::optional<UnwrittenSearch> UnwrittenSearch::start(Kernel& kernel, const NamedTensor& first) {
  if (!has_zeros(first.tensor)) return std::nullopt;
  UnwrittenSearch search;
  search.name_ = first.name;
  search.type_ = first.tensor.type();
  search.dependence_ = kernel.dependence_on(first.name);
  // A lock or a counter has to start from 0: over poison, the kernel might never end.
  if (search.dependence_ == Dependence::control) return std::nullopt;

  search.zeros_.resize(first.tensor.size());
  with_width(search.type_, [&, floats = is_float(search.type_)]<typename Bits>(Bits) {
    for (std::size_t i = 0, count = search.zeros_.size(); i < count; ++i) {
      const Bits bits = bits_at<Bits>(first.tensor.bytes(), i);
      if (bits == 0) search.zeros_[i] = true;
      search.digest_ += term_for(bits, i, floats);
    }
  });
  return search;
}

UnwrittenSearch::Trial UnwrittenSearch::compare_with_first(const Tensor& again,
                                                           std::uint8_t poison) const {
  return with_width(type_, [&, floats = is_float(type_)]<typename Bits>(Bits untouched) {
    std::memset(&untouched, poison, sizeof untouched);
    Unwritten unwritten;
    std::uint64_t digest = 0;
    for (std::size_t i = 0, count = zeros_.size(); i < count; ++i) {
      const Bits bits = bits_at<Bits>(again.bytes(), i);
      if (bits != untouched || !zeros_[i]) {
        digest += term_for(bits, i, floats);
      } else if (unwritten.count++ == 0) {
        unwritten.first = i;
      }
    }
    return Trial{unwritten, digest != digest_};
  });
}

Result<UnwrittenSearch::Trial> UnwrittenSearch::launch_over(
    std::uint8_t poison, Kernel& kernel, std::span<const Argument> arguments) const {
  TRY(bind_poisoned(kernel, arguments, name_, poison));
  TRY(kernel.launch(1));
  Outputs outputs = TRY(kernel.read());
  const Trial trial = compare_with_first(
      std::ranges::find(outputs.buffers, name_, &NamedTensor::name)->tensor, poison);
  // While they are held, the device would have to copy them before it is written.
  outputs = {};
  TRY(kernel.bind(arguments));
  return trial;
}

Result<std::optional<Unwritten>> UnwrittenSearch::finish(
    Kernel& kernel, std::span<const Argument> arguments) const {
  const Trial trial = TRY(launch_over(positive_poison, kernel, arguments));
  if (trial.unwritten.count == 0) return std::nullopt;
  if (dependence_ == Dependence::none) return trial.unwritten;

  // The kernel reads the buffer: perhaps only what it has just written, perhaps to add to it.
  // A count that nothing was added to shows neither.
  if (trial.kept_a_trace || trial.unwritten.count == zeros_.size()) return std::nullopt;
  const Trial other = TRY(launch_over(negative_poison, kernel, arguments));
  if (other.kept_a_trace || other.unwritten.count != trial.unwritten.count) return std::nullopt;
  return trial.unwritten;
}

Result<std::optional<Unwritten>> find_read_unwritten(
    Kernel& kernel, const CompileRequest& request, const Argument& buffer,
    const std::function<Result<bool>(const Outputs&)>& is_right) {
  const std::size_t launches = request.launches.size();
  if (launches < 2 || kernel.dependence_on(buffer.name) != Dependence::values) return std::nullopt;
  std::size_t reader = 0;
  for (; reader < launches; ++reader) {
    kernel.select(reader);
    if (kernel.dependence_on(buffer.name) != Dependence::none) break;
  }
  kernel.select(std::nullopt);
  if (reader == 0) return std::nullopt;

  TRY(bind_poisoned(kernel, request.arguments, buffer.name, positive_poison));
  TRY(launch_each(kernel, 0, reader));
  std::optional<Unwritten> found;
  for (const NamedTensor& left : TRY(kernel.read()).buffers) {
    if (left.name == buffer.name) found = count_poison(left.tensor);
  }
  // If no earlier launch writes any of it, the reader accumulates into it.
  bool matters = found && found->count > 0 && found->count < buffer.data.size();
  if (matters) {
    TRY(launch_each(kernel, reader, launches));
    matters = !TRY(is_right(TRY(kernel.read())));
  }
  TRY(kernel.bind(request.arguments));
  return matters ? found : std::nullopt;
}

}  // namespace wattlab::lab
