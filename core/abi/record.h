#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>

#include "core/abi/named_enum.h"

/// Records whose size and offsets a driver fixes. A record is its bytes, and each field states its
/// place, so fields may be unaligned or overlaid, and one that does not fit does not compile:
///
///     struct Version : Record<Version, 72> {
///       static constexpr std::string_view name = "version";
///       static constexpr Field<std::uint32_t, 0> command{"command"};
///       static constexpr Field<Text<64>, 8> number{"number"};
///       static constexpr std::tuple fields{command, number};
///     };
///     Version version = Version::with(Version::command = 50);
///     version[Version::number].view();
namespace wattlab::abi {

static_assert(std::endian::native == std::endian::little);

/// Characters up to the first zero, if there is one.
template <std::size_t Size>
struct Text {
  std::array<char, Size> characters{};

  std::string_view view() const {
    const std::string_view all(characters.data(), Size);
    return all.substr(0, all.find('\0'));
  }
};

/// An address in this process, 64 bits wide whatever the width of a pointer.
class Address {
 public:
  Address() = default;
  explicit Address(void* pointer) : value_(std::bit_cast<std::uintptr_t>(pointer)) {}

  std::uint64_t value() const { return value_; }
  template <typename T>
  T* as() const {
    return std::bit_cast<T*>(static_cast<std::uintptr_t>(value_));
  }

 private:
  std::uint64_t value_ = 0;
};

/// Bits count from the lowest of the first byte.
std::uint64_t load_bits(std::span<const std::byte> bytes, std::size_t first, std::size_t width);
void store_bits(std::span<std::byte> bytes, std::size_t first, std::size_t width,
                std::uint64_t value);

template <typename F>
struct Setting {
  typename F::Type value;
};

template <typename T>
std::string to_text(const T& value);

/// The base of the record `Self`, which adds `name`, its fields, and `fields` to list them.
template <typename Self, std::size_t Size>
struct Record {  // NOLINT(bugprone-crtp-constructor-accessibility): records stay aggregates.
  /// A number, an enum, a Text, an Address, another record, or an array of any of them.
  template <typename T, std::size_t Offset>
  struct Field {
    static_assert(std::is_trivially_copyable_v<T>);
    static_assert(Offset + sizeof(T) <= Size, "the field lies outside its record");
    using Type = T;
    using Owner = Self;

    /// Spells a named argument.
    Setting<Field> operator=(const T& value) const { return {value}; }

    static T load(std::span<const std::byte> from) {
      std::array<std::byte, sizeof(T)> copy;
      std::memcpy(copy.data(), &from[Offset], sizeof(T));
      return std::bit_cast<T>(copy);
    }
    static void store(std::span<std::byte> into, const T& value) {
      std::memcpy(&into[Offset], &value, sizeof(T));
    }

    std::string_view label;
  };

  /// `Width` bits from bit `First` of the record, as an integer, a bool or an enum. A signed one is
  /// extended; what is stored is cut to fit.
  template <typename T, std::size_t First, std::size_t Width>
  struct Bits {
    static_assert(Width > 0 && Width <= 8 * sizeof(T), "the type is too narrow for the field");
    static_assert(First + Width <= 8 * Size, "the field lies outside its record");
    using Type = T;
    using Owner = Self;

    /// Spells a named argument.
    Setting<Bits> operator=(T value) const { return {value}; }

    static T load(std::span<const std::byte> from) {
      const std::uint64_t raw = load_bits(from, First, Width);
      const std::uint64_t sign = std::is_signed_v<T> ? std::uint64_t{1} << (Width - 1) : 0;
      return static_cast<T>((raw ^ sign) - sign);
    }
    static void store(std::span<std::byte> into, T value) {
      store_bits(into, First, Width, static_cast<std::uint64_t>(value));
    }

    std::string_view label;
  };

  /// Zero but for the fields given.
  template <typename... Fields>
  static Self with(const Setting<Fields>&... settings) {
    static_assert(sizeof(Self) == Size, "a record has no members of its own");
    Self record;
    (record.set(Fields(), settings.value), ...);
    return record;
  }

  template <typename F>
    requires std::is_same_v<typename F::Owner, Self>
  typename F::Type operator[](const F& /*field*/) const {
    return F::load(bytes);
  }

  template <typename F>
    requires std::is_same_v<typename F::Owner, Self>
  void set(const F& /*field*/, const typename F::Type& value) {
    F::store(bytes, value);
  }

  /// `version {command: 50, number: "580.65"}`
  std::string text() const {
    std::string list;
    const auto add = [&](const auto& field) {
      list +=
          fmt::format("{}{}: {}", list.empty() ? "" : ", ", field.label, to_text((*this)[field]));
    };
    std::apply([&](const auto&... each) { (add(each), ...); }, Self::fields);
    return fmt::format("{} {{{}}}", Self::name, list);
  }

  std::array<std::byte, Size> bytes{};
};

template <typename T>
std::string to_text(const T& value) {
  if constexpr (requires { T::fields; }) {
    return value.text();
  } else if constexpr (requires { value.view(); }) {
    return fmt::format("\"{}\"", value.view());
  } else if constexpr (std::is_same_v<T, Address>) {
    return fmt::format("{:#x}", value.value());
  } else if constexpr (NamedEnum<T>) {
    return name_of(value);
  } else if constexpr (std::is_enum_v<T>) {
    return fmt::format("{:#x}", static_cast<std::underlying_type_t<T>>(value));
  } else if constexpr (requires { value.begin(); }) {
    std::string list;
    for (const auto& element : value) list += (list.empty() ? "" : ", ") + to_text(element);
    return "[" + list + "]";
  } else {
    return fmt::format("{}", value);
  }
}

}  // namespace wattlab::abi
