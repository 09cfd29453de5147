#include "core/measure/leftovers.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>

#include "core/base/text.h"

namespace wattlab::lab {
namespace {

bool differ(const Tensor& a, const Tensor& b) { return as_chars(a.bytes()) != as_chars(b.bytes()); }

std::size_t digest_of(const Tensor& tensor) {
  return std::hash<std::string_view>()(as_chars(tensor.bytes()));
}

/// Compilers declare arrays and structs as bytes, and what they hold is most often f32.
ElementType likely_type(const Tensor& variable) {
  const bool opaque = size_of(variable.type()) == 1 && variable.size() % sizeof(float) == 0;
  return opaque ? ElementType::f32 : variable.type();
}

template <typename Bits>
std::size_t count_exponents(std::span<const std::byte> bytes, Bits mask, Bits wanted) {
  std::size_t count = 0;
  for (std::size_t at = 0; at + sizeof(Bits) <= bytes.size(); at += sizeof(Bits)) {
    Bits bits{};
    std::memcpy(&bits, &bytes[at], sizeof bits);
    count += (bits & mask) == wanted ? 1 : 0;
  }
  return count;
}

}  // namespace

Leftovers::Census Leftovers::count_specials(const Tensor& tensor, ElementType type) {
  const auto count = [&]<typename Bits>(Bits exponent) {
    return Census{count_exponents(tensor.bytes(), exponent, exponent),
                  count_exponents(tensor.bytes(), exponent, Bits{0})};
  };
  if (type == ElementType::f64) return count(std::uint64_t{0x7FF} << 52);
  if (type == ElementType::f32) return count(std::uint32_t{0xFF} << 23);
  return count(static_cast<std::uint16_t>(type == ElementType::f16 ? 0x7C00 : 0x7F80));
}

void Leftovers::add(Kernel& kernel, const NamedTensor& changed, ElementType type) {
  const Dependence dependence = kernel.dependence_on(changed.name);
  if (dependence == Dependence::none || std::ranges::count(names_, changed.name) > 0) return;
  names_.push_back(changed.name);
  if (dependence == Dependence::control) {
    steering_.push_back(changed.name);
  } else if (is_float(type)) {
    accumulators_.push_back({changed.name, type, count_specials(changed.tensor, type)});
  }
}

Result<Leftovers> Leftovers::find(Kernel& kernel, std::span<const Argument> arguments,
                                  const Outputs& after, std::span<const NamedTensor> variables) {
  Leftovers found;
  for (const NamedTensor& buffer : after.buffers) {
    const auto before = std::ranges::find(arguments, buffer.name, &Argument::name);
    if (before == arguments.end() || !differ(before->data, buffer.tensor)) continue;
    found.add(kernel, buffer, before->data.type());
  }
  TRY(found.add_variables(kernel, variables));
  return found;
}

Result<Leftovers> Leftovers::find_by_launching(Kernel& kernel) {
  const std::vector<NamedTensor> variables = TRY(kernel.read_variables());
  // To keep the buffers as they are now would take their memory once more.
  std::vector<std::size_t> digests;
  for (const NamedTensor& buffer : TRY(kernel.read()).buffers)
    digests.push_back(digest_of(buffer.tensor));
  TRY(kernel.launch(1));
  Leftovers found;
  auto before = digests.begin();
  for (const NamedTensor& buffer : TRY(kernel.read()).buffers) {
    if (*before++ != digest_of(buffer.tensor)) found.add(kernel, buffer, buffer.tensor.type());
  }
  TRY(found.add_variables(kernel, variables));
  return found;
}

Status Leftovers::add_variables(Kernel& kernel, std::span<const NamedTensor> before) {
  for (const NamedTensor& variable : TRY(kernel.read_variables())) {
    const auto old = std::ranges::find(before, variable.name, &NamedTensor::name);
    if (old != before.end() && !differ(old->tensor, variable.tensor)) continue;
    add(kernel, variable, likely_type(variable.tensor));
  }
  return {};
}

std::string Leftovers::why_work_changes() const {
  if (steering_.empty()) return {};
  return fmt::format("its work may depend on what it leaves in {}", fmt::join(steering_, ", "));
}

Result<std::string> Leftovers::why_values_degenerated(Kernel& kernel) const {
  if (accumulators_.empty()) return std::string();
  std::vector<NamedTensor> state = TRY(kernel.read()).buffers;
  std::ranges::move(TRY(kernel.read_variables()), std::back_inserter(state));
  for (const auto& [name, type, first] : accumulators_) {
    const auto found = std::ranges::find(state, name, &NamedTensor::name);
    if (found == state.end()) continue;
    const Census now = count_specials(found->tensor, type);
    if (now.non_finite > first.non_finite) {
      return fmt::format("{} runs to infinity or NaN over many launches", name);
    }
    // A running sum passes through zero here and there.
    const std::size_t by_chance = found->tensor.bytes().size() / size_of(type) / 100;
    if (now.tiny > first.tiny + by_chance) {
      return fmt::format("{} fades to zero over many launches", name);
    }
  }
  return std::string();
}

}  // namespace wattlab::lab
