#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "core/kernel/kernel.h"

namespace wattlab {

/// Global memory on a device.
struct DeviceRange {
  std::uint64_t address = 0;
  std::size_t size = 0;
};

/// The bytes of each parameter of an entry. A buffer is its eight-byte address.
using ParameterBytes = std::vector<std::vector<std::byte>>;

using TensorMapBytes = std::array<std::byte, 128>;

struct EntryCall {
  std::string entry;
  LaunchShape shape;
  ParameterBytes parameters;
};

/// A PTX module on a device, with the memory allocated for it, which it frees when destroyed.
/// Failures are placed in the PTX text.
class LoadedModule {
 public:
  virtual ~LoadedModule() = default;

  /// Aligned to 256 bytes and zeroed. Messages about the memory use `name`.
  virtual Result<DeviceRange> allocate(std::size_t size, std::string_view name) = 0;
  /// A `.global` or `.const` variable of the module.
  virtual Result<DeviceRange> find_variable(std::string_view name) = 0;
  virtual Status write(std::uint64_t address, std::span<const std::byte> bytes) = 0;
  virtual Status read(std::uint64_t address, std::span<std::byte> bytes) = 0;
  /// The map of a tensor with `buffer`'s type and shape that lies at `address`.
  virtual Result<TensorMapBytes> encode(const TensorMap& /*map*/, const Tensor& /*buffer*/,
                                        std::uint64_t /*address*/) {
    return fail("this device has no tensor maps");
  }

  /// Compiles the entry if that is still to do, and explains why it could not launch so.
  virtual Status prepare(std::string_view entry, const LaunchShape& shape) = 0;
  /// Prepares, launches `count` times and waits. Gives the time of the launches alone.
  virtual Result<Seconds> launch(std::string_view entry, const LaunchShape& shape,
                                 const ParameterBytes& parameters, int count) = 0;
  /// Makes all the calls in turn, `count` times.
  virtual Result<Seconds> launch_in_turn(std::span<const EntryCall> calls, int count) {
    Seconds total{};
    for (int round = 0; round < count; ++round) {
      for (const auto& [entry, shape, parameters] : calls) {
        total += TRY(launch(entry, shape, parameters, 1));
      }
    }
    return total;
  }
  /// About the entry that was last prepared or launched.
  virtual Report report() = 0;

  /// What the memory holds now. A device in the host's memory lends it, and makes a copy only if
  /// the tensor is still held at the next write or launch.
  virtual Result<Tensor> snapshot(std::uint64_t address, ElementType type, const Shape& shape) {
    Tensor contents = TRY(Tensor::zeros(type, shape));
    TRY(read(address, contents.mutable_bytes()));
    return contents;
  }
};

}  // namespace wattlab
