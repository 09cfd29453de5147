#include "core/ptx/dsl/device.h"

#include <cstring>

#include "core/base/text.h"
#include "core/ptx/dsl/refusal.h"
#include "core/ptx/dsl/spelling.h"

namespace wattlab::ptx::dsl {
namespace {

Result<std::vector<std::byte>> bytes_of(Type type, std::span<const Number> values) {
  std::vector<std::byte> bytes(values.size() * size_of(type));
  try {
    for (std::size_t i = 0; i < values.size(); ++i) {
      store_as(type, &bytes[i * size_of(type)], values[i]);
    }
  } catch (const Refusal& refusal) {
    return fail("{}", refusal.what());
  }
  return bytes;
}

Result<std::vector<std::byte>> pass_as(const EntryParameter& parameter,
                                       const LaunchArgument& argument) {
  const std::size_t size = size_of(parameter.type) * parameter.count.value_or(1);
  std::vector<std::byte> bytes;
  if (const auto* buffer = std::get_if<Buffer>(&argument)) {
    if (size != 8 || is_float(parameter.type)) return fail("a buffer needs a .u64 parameter");
    bytes.resize(size);
    std::memcpy(bytes.data(), &buffer->range.address, size);
  } else if (const auto* number = std::get_if<Number>(&argument)) {
    bytes = TRY(bytes_of(parameter.type, {number, 1}));
  } else {
    bytes = std::get<std::vector<std::byte>>(argument);
  }
  if (bytes.size() != size) return fail("it takes {}, not {}", counted(size, "byte"), bytes.size());
  return bytes;
}

Result<ElementType> host_type(Type type) {
  if (const auto element = element_type(type)) return *element;
  return fail("the host has no elements of type .{}", to_string(type));
}

}  // namespace

Result<Buffer> Device::allocate(Type type, std::size_t count) {
  const std::size_t size = TRY(byte_size(TRY(host_type(type)), {static_cast<std::int64_t>(count)}));
  const std::string name = fmt::format("{}[{}]", to_string(type), count);
  return Buffer{{TRY(module_.allocate(size, name)).address, size}, type};
}

Result<Buffer> Device::variable(std::string_view name) {
  std::vector<std::string_view> names;
  for (const Name& variable : generated_.variables) {
    if (variable->name == name) {
      return Buffer{TRY(module_.find_variable(variable->spelling)), variable->type};
    }
    names.emplace_back(variable->name);
  }
  return fail("the module has no global or const variable '{}'{}", name, did_you_mean(name, names));
}

Status Device::write(const Buffer& buffer, std::span<const std::byte> bytes, std::size_t offset) {
  if (offset > buffer.range.size || bytes.size() > buffer.range.size - offset) {
    return fail("{} at offset {} do not fit in a buffer of {}", counted(bytes.size(), "byte"),
                offset, counted(buffer.range.size, "byte"));
  }
  return bytes.empty() ? Status{} : module_.write(buffer.range.address + offset, bytes);
}

Status Device::write(const Buffer& buffer, std::span<const Number> values, std::size_t first) {
  return write(buffer, TRY(bytes_of(buffer.type, values)), first * size_of(buffer.type));
}

Result<Tensor> Device::read(const Buffer& buffer) {
  Tensor tensor =
      TRY(Tensor::zeros(TRY(host_type(buffer.type)), {static_cast<std::int64_t>(buffer.count())}));
  if (tensor.size() > 0) TRY(module_.read(buffer.range.address, tensor.mutable_bytes()));
  return tensor;
}

Status Device::initialize(const LaunchShape& shape) {
  Device device(generated_, entry_, module_);
  device.shape_ = &shape;
  for (const DeviceHook& hook : entry_.device_inits) TRY(hook(device));
  return {};
}

Status Device::launch(const LaunchShape& shape, std::span<const LaunchArgument> arguments,
                      std::string_view name) {
  if (shape_ != nullptr) return fail("device_init cannot launch: it runs before each launch");
  const GeneratedEntry* entry = name.empty() ? &entry_ : generated_.find_entry(name);
  if (entry == nullptr) return fail("the module has no entry '{}'", name);
  if (arguments.size() != entry->params.size()) {
    return fail("'{}' takes {}, not {}", entry->name, counted(entry->params.size(), "argument"),
                arguments.size());
  }
  ParameterBytes parameters;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    auto bytes = pass_as(entry->params[i], arguments[i]);
    if (!bytes) return fail("argument '{}': {}", entry->params[i].name, bytes.error().message());
    parameters.push_back(std::move(*bytes));
  }
  TRY(Device(generated_, *entry, module_).initialize(shape));
  TRY(module_.launch(entry->name, shape, parameters, 1));
  return {};
}

}  // namespace wattlab::ptx::dsl
