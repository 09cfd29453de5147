#include "core/tensor/lazy_tensor.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <future>

namespace wattlab {
namespace {

/// Small enough to stay in a core's cache, and large enough to be worth a system call.
constexpr std::size_t stretch_bytes = std::size_t{128} << 10;

/// The system takes longer to clear fresh pages than we take to fill them, so another thread has
/// the later ones cleared while the first are filled.
std::future<void> fault_in_ahead([[maybe_unused]] std::span<std::byte> bytes) {
#ifdef MADV_POPULATE_WRITE
  constexpr std::size_t large = std::size_t{32} << 20;
  if (bytes.size() < large) return {};
  void* start = &bytes[bytes.size() / 3];
  std::size_t size = bytes.size() - bytes.size() / 3;
  std::align(std::size_t{2} << 20, 1, start, size);
  return std::async([start, size] { ::madvise(start, size, MADV_POPULATE_WRITE); });
#else
  return {};
#endif
}

}  // namespace

LazyTensor LazyTensor::of(const Tensor& tensor) {
  return {tensor.type(), tensor.shape(),
          [tensor, done = std::size_t{0}](std::span<std::byte> into) mutable {
            std::ranges::copy(tensor.bytes().subspan(done, into.size()), into.begin());
            done += into.size();
            return Status();
          }};
}

LazyTensor LazyTensor::repeating(Number value, ElementType type, Shape shape) {
  return {type, std::move(shape), [value, type](std::span<std::byte> into) {
            if (into.empty()) return Status();
            store_element(type, into.data(), value);
            for (std::size_t done = size_of(type); done < into.size();) {
              const std::size_t count = std::min({done, into.size() - done, stretch_bytes / 8});
              std::memcpy(&into[done], into.data(), count);
              done += count;
            }
            return Status();
          }};
}

Status LazyTensor::scan(
    const std::function<void(std::size_t first, std::span<const std::byte>)>& visit) const {
  const std::size_t size = TRY(byte_size(type, shape));
  const Reader read = reader;
  std::vector<std::byte> buffer(std::min(size, stretch_bytes));
  for (std::size_t done = 0; done < size; done += buffer.size()) {
    buffer.resize(std::min(buffer.size(), size - done));
    TRY(read(buffer));
    visit(done / size_of(type), buffer);
  }
  return {};
}

Result<Tensor> LazyTensor::collect() const {
  Tensor tensor = TRY(Tensor::zeros(type, shape));
  const Reader read = reader;
  const std::span<std::byte> bytes = tensor.mutable_bytes();
  {
    [[maybe_unused]] const std::future<void> faulting = fault_in_ahead(bytes);
    TRY(read(bytes));
  }
  return tensor;
}

}  // namespace wattlab
