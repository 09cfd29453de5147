#include <cstdio>
#include <cstring>

#include "tests/core/backend/cuda/stand_in.h"

namespace wattlab::cuda {
namespace {

template <typename T>
T parameter(const Call& call, std::size_t index) {
  T value{};
  std::memcpy(&value, call.parameters.at(index).data(), sizeof value);
  return value;
}

template <typename T>
T* array(Address address, std::size_t count) {
  return reinterpret_cast<T*>(stand_in_memory(address, count * sizeof(T)).data());
}

Code saxpy(const Call& call) {
  const std::size_t count = std::min<std::size_t>(parameter<std::uint32_t>(call, 0), call.threads);
  const auto* x = array<float>(parameter<Address>(call, 2), count);
  auto* y = array<float>(parameter<Address>(call, 3), count);
  if (x == nullptr || y == nullptr) return Code::illegal_address;
  for (std::size_t i = 0; i < count; ++i) y[i] += parameter<float>(call, 1) * x[i];
  return Code::success;
}

/// Copies the bytes of the first parameter to where the second points.
Code echo(const Call& call) {
  const auto& bytes = call.parameters.at(0);
  auto* out = array<std::byte>(parameter<Address>(call, 1), bytes.size());
  if (out == nullptr) return Code::illegal_address;
  std::memcpy(out, bytes.data(), bytes.size());
  return Code::success;
}

/// Copies the word at a signed offset from one buffer to the same offset of another.
Code copy_word(const Call& call) {
  const auto offset = parameter<std::int64_t>(call, 2);
  const auto* from = array<std::uint32_t>(parameter<Address>(call, 0) + offset, 1);
  auto* to = array<std::uint32_t>(parameter<Address>(call, 1) + offset, 1);
  if (from == nullptr || to == nullptr) return Code::illegal_address;
  *to = *from;
  return Code::success;
}

}  // namespace

Code act_out(const Call& call) {
  const std::string_view name = call.function->syntax->name;
  if (name == "saxpy") return saxpy(call);
  if (name == "copy_word") return copy_word(call);
  if (name == "echo") return echo(call);
  if (name == "count") ++*array<std::uint32_t>(call.function->module->variables.at("counter"), 1);
  if (name == "greet") std::fputs("hello from the card\n", stdout);
  return name == "crash" ? Code::illegal_address : Code::success;
}

}  // namespace wattlab::cuda
