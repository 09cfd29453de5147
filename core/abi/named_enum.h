#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <type_traits>

namespace wattlab::abi {

template <typename Enum>
struct EnumName {
  Enum value;
  std::string_view name;
};

/// An enum with a function `enum_names(Enum)` beside it that lists its EnumNames. Its underlying
/// type is fixed, so it also holds values that a newer driver adds.
template <typename Enum>
concept NamedEnum = std::is_enum_v<Enum> && requires(Enum value) { enum_names(value); };

/// The name, or "unknown (0x2a)".
template <NamedEnum Enum>
std::string name_of(Enum value) {
  for (const EnumName<Enum>& known : enum_names(value)) {
    if (known.value == value) return std::string(known.name);
  }
  return fmt::format("unknown ({:#x})", static_cast<std::underlying_type_t<Enum>>(value));
}

}  // namespace wattlab::abi
