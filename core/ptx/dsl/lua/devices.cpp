// The `device` that device_init and a test's call are given.

#include <array>
#include <cstring>
#include <limits>

#include "core/ptx/dsl/lua/binding.h"
#include "core/ptx/dsl/spelling.h"

namespace wattlab::ptx::dsl {
namespace {

constexpr std::size_t max_device_bytes = std::size_t{1} << 30;

/// Takes `device.read(…)` and `device:read(…)` alike.
Device& device_of(lua_State* lua) {
  if (number_of_mark(lua, 1, Mark::device)) lua_remove(lua, 1);
  Device* device = Binding::of(lua).device;
  if (device == nullptr) refuse("the device is there only within device_init and a test's call");
  return *device;
}

void push_buffer(lua_State* lua, const Buffer& buffer) {
  lua_newtable(lua);
  std::memcpy(lua_newuserdatauv(lua, sizeof buffer, 0), &buffer, sizeof buffer);
  set_mark(lua, -2, Mark::buffer);
  push(lua, Number(buffer.range.address));
  lua_setfield(lua, -2, "address");
  push(lua, Number(std::uint64_t{buffer.count()}));
  lua_setfield(lua, -2, "count");
}

/// A buffer, or a variable of the module by its name.
Buffer buffer_at(lua_State* lua, int index, Device& device) {
  if (push_mark(lua, index, Mark::buffer)) {
    const Buffer buffer = *static_cast<const Buffer*>(lua_touserdata(lua, -1));
    lua_pop(lua, 1);
    return buffer;
  }
  if (const Name variable = variable_at(lua, index))
    return or_raise(lua, device.variable(variable->name));
  if (lua_type(lua, index) != LUA_TSTRING) {
    refuse("{} is neither a buffer nor the name of a variable", describe(lua, index));
  }
  return or_raise(lua, device.variable(view_of(lua, index)));
}

Number host_number_at(lua_State* lua, int index, Type type = Type::none) {
  auto number = number_at(lua, index);
  if (number_of_mark(lua, index, Mark::deferred)) number = number_in(operand_at(lua, index, ""));
  if (!number) refuse("{} is not a number", describe(lua, index));
  // Lua's integers are signed, and `read` gives the upper half of u64 as negative ones.
  if (const auto* whole = std::get_if<std::int64_t>(&*number);
      whole != nullptr && type == Type::u64) {
    return static_cast<std::uint64_t>(*whole);
  }
  return *number;
}

std::size_t count_at(lua_State* lua, int index, std::string_view what, std::size_t least = 0) {
  const Number number = host_number_at(lua, index);
  if (!fits(number, ElementType::u32) || to_double(number) < static_cast<double>(least)) {
    refuse("{} must be a whole number from {} to {}, not {}", what, least,
           std::numeric_limits<std::uint32_t>::max(), wattlab::to_string(number));
  }
  return static_cast<std::size_t>(to_double(number));
}

/// From a string of bytes, a number or a list of numbers.
void write_from(lua_State* lua, int index, Device& device, const Buffer& buffer,
                std::size_t first) {
  if (lua_type(lua, index) == LUA_TSTRING) {
    const auto bytes = std::as_bytes(std::span<const char>(view_of(lua, index)));
    or_raise(lua, device.write(buffer, bytes, first * size_of(buffer.type)));
    return;
  }
  std::vector<Number> values;
  if (lua_istable(lua, index) && !number_of_mark(lua, index, Mark::deferred)) {
    for (lua_Integer i = 1; lua_rawgeti(lua, index, i) != LUA_TNIL; ++i) {
      values.push_back(host_number_at(lua, -1, buffer.type));
      lua_pop(lua, 1);
    }
  } else {
    values.push_back(host_number_at(lua, index, buffer.type));
  }
  or_raise(lua, device.write(buffer, values, first));
}

int allocate(lua_State* lua) {
  Device& device = device_of(lua);
  const Type type = type_named(string_argument(lua, 1, "the type"));
  const bool is_bytes = lua_type(lua, 2) == LUA_TSTRING;
  const bool has_contents =
      is_bytes || (lua_istable(lua, 2) && !number_of_mark(lua, 2, Mark::deferred));
  const std::size_t count = !has_contents ? count_at(lua, 2, "the count")
                            : is_bytes    ? (lua_rawlen(lua, 2) + size_of(type) - 1) / size_of(type)
                                          : lua_rawlen(lua, 2);
  std::size_t& allocated = Binding::of(lua).device_bytes;
  // Each allocation costs a page or more, however small it is.
  allocated += std::min(count, max_device_bytes) * size_of(type) + 4096;
  if (allocated > max_device_bytes)
    refuse("a script may allocate {}", format_bytes(max_device_bytes));
  const Buffer buffer = or_raise(lua, device.allocate(type, count));
  if (has_contents) write_from(lua, 2, device, buffer, 0);
  push_buffer(lua, buffer);
  return 1;
}

int variable(lua_State* lua) {
  Device& device = device_of(lua);
  push_buffer(lua, buffer_at(lua, 1, device));
  return 1;
}

int write(lua_State* lua) {
  Device& device = device_of(lua);
  const std::size_t first = lua_isnoneornil(lua, 3) ? 0 : count_at(lua, 3, "the offset");
  write_from(lua, 2, device, buffer_at(lua, 1, device), first);
  return 0;
}

int read(lua_State* lua) {
  Device& device = device_of(lua);
  Buffer buffer = buffer_at(lua, 1, device);
  if (!lua_isnoneornil(lua, 2)) buffer.type = type_named(string_argument(lua, 2, "the type"));
  lua_createtable(lua, static_cast<int>(std::min(buffer.count(), max_device_bytes)), 0);
  const Tensor tensor = or_raise(lua, device.read(buffer));
  for (std::size_t i = 0; i < tensor.size(); ++i) {
    push(lua, tensor.at(i));
    lua_rawseti(lua, -2, static_cast<lua_Integer>(i) + 1);
  }
  return 1;
}

Dim3 dimensions_in(lua_State* lua, const char* field) {
  std::array<std::uint32_t, 3> sizes{1, 1, 1};
  if (lua_getfield(lua, 1, field) == LUA_TTABLE) {
    for (int axis = 0; axis < 3; ++axis) {
      if (lua_rawgeti(lua, -1, axis + 1) != LUA_TNIL) sizes[axis] = count_at(lua, -1, field, 1);
      lua_pop(lua, 1);
    }
  } else if (!lua_isnil(lua, -1)) {
    sizes[0] = count_at(lua, -1, field, 1);
  }
  lua_pop(lua, 1);
  return {sizes[0], sizes[1], sizes[2]};
}

std::vector<LaunchArgument> arguments_in(lua_State* lua, Device& device) {
  std::vector<LaunchArgument> arguments;
  if (lua_getfield(lua, 1, "args") == LUA_TNIL) return arguments;
  if (!lua_istable(lua, -1)) refuse("args is a list, not {}", describe(lua, -1));
  for (lua_Integer i = 1; lua_rawgeti(lua, -1, i) != LUA_TNIL; ++i) {
    if (lua_type(lua, -1) == LUA_TSTRING) {
      const auto bytes = std::as_bytes(std::span<const char>(view_of(lua, -1)));
      if (bytes.size() > max_stream_bytes) refuse("argument {} is too large to pass by value", i);
      arguments.emplace_back(std::vector<std::byte>(bytes.begin(), bytes.end()));
    } else if (lua_istable(lua, -1) && !number_of_mark(lua, -1, Mark::deferred)) {
      arguments.emplace_back(buffer_at(lua, -1, device));
    } else {
      arguments.emplace_back(host_number_at(lua, -1));
    }
    if (i > 8192) refuse("there are too many arguments");
    lua_pop(lua, 1);
  }
  return arguments;
}

int launch(lua_State* lua) {
  Device& device = device_of(lua);
  if (!lua_istable(lua, 1)) refuse("write device.launch{{grid = 1, block = 32, args = {{…}}}}");
  constexpr auto fields =
      std::to_array<std::string_view>({"grid", "block", "shared_bytes", "args", "entry"});
  check_fields(lua, 1, fields, "launch");
  LaunchShape shape{dimensions_in(lua, "grid"), dimensions_in(lua, "block")};
  if (lua_getfield(lua, 1, "shared_bytes") != LUA_TNIL) {
    shape.shared_bytes = count_at(lua, -1, "shared_bytes");
  }
  const bool names_entry = lua_getfield(lua, 1, "entry") != LUA_TNIL;
  const std::string entry = names_entry ? string_argument(lua, -1, "entry") : "";
  const std::vector<LaunchArgument> arguments = arguments_in(lua, device);

  const Instant start = Clock::now();
  Status status = device.launch(shape, arguments, entry);
  Sandbox::of(lua).credit(elapsed_since(start));
  or_raise(lua, std::move(status));
  return 0;
}

void set_dimensions(lua_State* lua, const char* field, const Dim3& sizes) {
  lua_createtable(lua, 3, 0);
  int axis = 0;
  for (const std::uint32_t size : {sizes.x, sizes.y, sizes.z}) {
    lua_pushinteger(lua, size);
    lua_rawseti(lua, -2, ++axis);
  }
  lua_setfield(lua, -2, field);
}

void push_device(lua_State* lua, const Device& device) {
  lua_newtable(lua);
  lua_pushinteger(lua, 0);
  set_mark(lua, -2, Mark::device);
  add_functions(lua, {{"alloc", native<allocate>},
                      {"variable", native<variable>},
                      {"write", native<write>},
                      {"read", native<read>},
                      {"launch", native<launch>}});
  if (const LaunchShape* shape = device.shape()) {
    set_dimensions(lua, "grid", shape->grid);
    set_dimensions(lua, "block", shape->block);
    push(lua, Number(shape->grid.volume() * shape->block.volume()));
    lua_setfield(lua, -2, "threads");
  }
}

}  // namespace

void call_with_device(lua_State* lua, Ref function, Device& device) {
  Binding& binding = Binding::of(lua);
  if (binding.device == nullptr) binding.device_bytes = 0;
  struct Restore {
    Binding& binding;
    Device* previous;
    ~Restore() { binding.device = previous; }
  } const restore{binding, std::exchange(binding.device, &device)};
  push(lua, function);
  push_device(lua, device);
  lua_call(lua, 1, 2);
}

}  // namespace wattlab::ptx::dsl
