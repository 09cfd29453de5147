#pragma once

#include <chrono>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <stdexcept>
#include <utility>
#include <variant>

#include "core/base/result.h"
#include "core/base/units.h"
#include "core/lab/runner/untrusted.h"

/// Lets a struct cross between a worker and its runner, field by field.
#define WATTLAB_WIRE(Type, ...)                                                            \
  inline void to_json(nlohmann::json& nlohmann_json_j, const Type& nlohmann_json_t) {      \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(NLOHMANN_JSON_TO, __VA_ARGS__))               \
  }                                                                                        \
  inline void from_json(const nlohmann::json& in, std::add_lvalue_reference_t<Type> out) { \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(WATTLAB_WIRE_READ, __VA_ARGS__))              \
  }
#define WATTLAB_WIRE_READ(field) ::wattlab::wire::read(in.at(#field), out.field);

/// Lets an enum cross, and refuses a value past `last`.
#define WATTLAB_WIRE_ENUM(Type, last) \
  constexpr Type last_on_wire(Type) { return Type::last; }

template <typename T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(json& out, const std::optional<T>& value) {
    if (value) out = *value;
  }
};

template <typename... Ts>
struct nlohmann::adl_serializer<std::variant<Ts...>> {
  static void to_json(json& out, const std::variant<Ts...>& value) {
    std::visit([&](const auto& held) { out = json::array({value.index(), held}); }, value);
  }
};

template <>
struct nlohmann::adl_serializer<wattlab::Seconds> {
  static void to_json(json& out, wattlab::Seconds time) { out = time.count(); }
};

template <typename Unit>
struct nlohmann::adl_serializer<wattlab::Quantity<Unit>> {
  static void to_json(json& out, wattlab::Quantity<Unit> amount) { out = amount.value; }
};

/// Reading with the checks that nlohmann-json leaves out: it casts any number to any other.
namespace wattlab::wire {

using Json = nlohmann::json;

inline void require(bool holds, const char* complaint) {
  if (!holds) throw std::invalid_argument(complaint);
}

template <typename T>
void read(const Json& in, std::optional<T>& value);
template <typename T>
void read(const Json& in, std::vector<T>& values);
template <typename Key, typename T, typename Less>
void read(const Json& in, std::map<Key, T, Less>& values);
template <typename... Ts>
void read(const Json& in, std::variant<Ts...>& value);

inline void read(const Json& in, Seconds& time) {
  time = Seconds(in.get<double>());
  require(time >= Seconds(0) && time <= lab::longest_wire_time, "a time is out of range");
}

template <typename Unit>
void read(const Json& in, Quantity<Unit>& amount) {
  amount.value = in.get<double>();
  require(std::abs(amount.value) <= lab::largest_wire_quantity, "a quantity is out of range");
}

template <typename T>
void read(const Json& in, T& value) {
  if constexpr (std::is_enum_v<T>) {
    std::uint32_t number = 0;
    read(in, number);
    require(number <= static_cast<std::uint32_t>(last_on_wire(T())), "a choice is unknown");
    value = static_cast<T>(number);
  } else if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
    require(in.is_number_unsigned()
                ? std::in_range<T>(in.get<std::uint64_t>())
                : in.is_number_integer() && std::in_range<T>(in.get<std::int64_t>()),
            "an integer is out of range");
    in.get_to(value);
  } else {
    in.get_to(value);
  }
}

template <typename T>
void read(const Json& in, std::optional<T>& value) {
  value.reset();
  if (!in.is_null()) read(in, value.emplace());
}

template <typename T>
void read(const Json& in, std::vector<T>& values) {
  require(in.is_array(), "a list is missing");
  values.clear();
  for (const Json& item : in) read(item, values.emplace_back());
}

/// An object where the keys are text, and otherwise a list of pairs.
template <typename Key, typename T, typename Less>
void read(const Json& in, std::map<Key, T, Less>& values) {
  require(std::is_same_v<Key, std::string> ? in.is_object() : in.is_array(), "a table is missing");
  for (auto item = in.begin(); item != in.end(); ++item) {
    if constexpr (std::is_same_v<Key, std::string>) {
      read(item.value(), values[item.key()]);
    } else {
      Key key{};
      read(item->at(0), key);
      read(item->at(1), values[key]);
    }
  }
}

template <typename... Ts>
void read(const Json& in, std::variant<Ts...>& value) {
  std::size_t index = 0;
  read(in.at(0), index);
  require(index < sizeof...(Ts), "a choice is unknown");
  std::size_t i = 0;
  ((i++ == index ? read(in.at(1), value.template emplace<Ts>()) : void()), ...);
}

std::string to_cbor(const Json& value);
/// Throws if the payload is malformed or past the limits.
Json from_cbor(std::string_view payload, lab::Sender sender);
Failed malformed(std::string_view why, lab::Sender sender);

template <typename T>
Result<T> decode(std::string_view payload, lab::Sender sender) {
  try {
    T value{};
    read(from_cbor(payload, sender), value);
    return value;
  } catch (const std::exception& error) {
    return malformed(error.what(), sender);
  }
}

}  // namespace wattlab::wire
