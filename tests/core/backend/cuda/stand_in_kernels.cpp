#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>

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

Code scale_and_add_one(const Call& call) {
  auto* words = array<std::uint32_t>(parameter<Address>(call, 0), call.threads);
  for (std::size_t i = 0; i < call.threads; ++i)
    words[i] = words[i] * parameter<std::uint32_t>(call, 1) + 1;
  return Code::success;
}

Code take_turn(const Call& call) {
  const std::uint32_t count = (*array<std::uint32_t>(parameter<Address>(call, 0), 1))++;
  return count % 3 == parameter<std::uint32_t>(call, 1) ? Code::success : Code::launch_failed;
}

Code set_once(const Call& call) {
  const bool was_set = std::exchange(*array<std::uint32_t>(parameter<Address>(call, 0), 1), 1) != 0;
  return was_set ? Code::launch_failed : Code::success;
}

Code store_at(const Call& call) {
  const Address address =
      parameter<Address>(call, 0) * parameter<Address>(call, 1) + parameter<Address>(call, 2);
  if (address % 4 != 0) return Code::misaligned_address;
  auto* word = array<std::uint32_t>(address, 1);
  if (word == nullptr) return Code::illegal_address;
  *word = 1;
  return Code::success;
}

/// The roofline's multiply-adds, which end at 1.
Code chains(const Call& call) {
  auto* values = array<float>(parameter<Address>(call, 0), 4 * call.threads);
  if (values[0] != 1) std::fill_n(values, 4 * call.threads, 1.0F);
  std::this_thread::sleep_for(std::chrono::duration<double, std::milli>(milliseconds_of(call)));
  return Code::success;
}

/// The roofline's y += x.
Code stream(const Call& call) {
  const std::size_t count = 4 * call.threads;
  const auto* x = array<float>(parameter<Address>(call, 0), count);
  auto* y = array<float>(parameter<Address>(call, 1), count);
  std::transform(x, x + count, y, y, std::plus());
  return Code::success;
}

}  // namespace

bool misbehaves(std::string_view way) {
  const char* chosen = std::getenv("STAND_IN_CUDA_MISBEHAVES");
  return chosen != nullptr && chosen == way;
}

double milliseconds_of(const Call& call) {
  const std::string_view name = call.function->syntax->name;
  return name == "chains" || name == "stream" ? 1 : 0.002;
}

Code act_out(const Call& call) {
  const std::string_view name = call.function->syntax->name;
  if (misbehaves("idle")) return Code::success;
  while (name == "wait_forever" || misbehaves("hung"))
    std::this_thread::sleep_for(std::chrono::seconds(1));
  if (name == "always_trap") return Code::launch_failed;
  if (name == "scale_and_add_one") return scale_and_add_one(call);
  if (name == "take_turn") return take_turn(call);
  if (name == "set_once") return set_once(call);
  if (name == "store_at") return store_at(call);
  if (name == "chains") return chains(call);
  if (name == "stream") return stream(call);
  if (name == "saxpy") return saxpy(call);
  if (name == "copy_word") return copy_word(call);
  if (name == "echo") return echo(call);
  if (name == "count") ++*array<std::uint32_t>(call.function->module->variables.at("counter"), 1);
  if (name == "sync_grid") return call.is_cooperative ? Code::success : Code::launch_failed;
  if (name == "count_blocks") {
    *array<std::uint32_t>(call.function->module->variables.at("counter"), 1) = call.cluster_blocks;
  }
  if (name == "greet") std::fputs("hello from the card\n", stdout);
  return name == "crash" ? Code::illegal_address : Code::success;
}

}  // namespace wattlab::cuda
