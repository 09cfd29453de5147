#pragma once

#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "core/kernel/loaded_module.h"
#include "core/ptx/dsl/generated.h"

namespace wattlab::ptx::dsl {

/// Memory on a device, seen as elements of one type.
struct Buffer {
  DeviceRange range;
  Type type = Type::u8;

  std::size_t count() const { return range.size / size_of(type); }
};

/// A number is converted to its parameter's type. Bytes are a struct by value.
using LaunchArgument = std::variant<Number, Buffer, std::vector<std::byte>>;

/// What device_init and a test's call see: a generated module, loaded.
class Device {
 public:
  /// `entry` is the one about to be launched, or the test. All three outlive this.
  Device(const Generated& generated, const GeneratedEntry& entry, LoadedModule& module)
      : generated_(generated), entry_(entry), module_(module) {}

  /// Zeroed. It lasts as long as the loaded module.
  Result<Buffer> allocate(Type type, std::size_t count);
  /// A global or const variable, by the name that declared it.
  Result<Buffer> variable(std::string_view name);
  Status write(const Buffer& buffer, std::span<const std::byte> bytes, std::size_t offset = 0);
  Status write(const Buffer& buffer, std::span<const Number> values, std::size_t first = 0);
  Result<Tensor> read(const Buffer& buffer);

  /// Runs the entry's device_init hooks for a launch of that shape.
  Status initialize(const LaunchShape& shape);
  /// Initializes, launches once and waits. An empty name stands for this device's entry.
  Status launch(const LaunchShape& shape, std::span<const LaunchArgument> arguments,
                std::string_view entry = {});
  /// Within device_init, the shape of the launch to come; otherwise null.
  const LaunchShape* shape() const { return shape_; }

 private:
  const Generated& generated_;
  const GeneratedEntry& entry_;
  LoadedModule& module_;
  const LaunchShape* shape_ = nullptr;
};

}  // namespace wattlab::ptx::dsl
