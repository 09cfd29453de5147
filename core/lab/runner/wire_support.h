#pragma once

#include <chrono>
#include <nlohmann/json.hpp>
#include <optional>
#include <variant>

#include "core/base/units.h"

/// Lets a struct cross between a worker and its runner, field by field.
#define WATTLAB_WIRE NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE

template <typename T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(json& out, const std::optional<T>& value) {
    if (value) out = *value;
  }
  static void from_json(const json& in, std::optional<T>& value) {
    value.reset();
    if (!in.is_null()) in.get_to(value.emplace());
  }
};

template <typename... Ts>
struct nlohmann::adl_serializer<std::variant<Ts...>> {
  static void to_json(json& out, const std::variant<Ts...>& value) {
    std::visit([&](const auto& held) { out = json::array({value.index(), held}); }, value);
  }
  static void from_json(const json& in, std::variant<Ts...>& value) {
    const auto index = in.at(0).get<std::size_t>();
    std::size_t i = 0;
    ((i++ == index ? void(value = in.at(1).get<Ts>()) : void()), ...);
  }
};

template <>
struct nlohmann::adl_serializer<wattlab::Seconds> {
  static void to_json(json& out, wattlab::Seconds time) { out = time.count(); }
  static void from_json(const json& in, wattlab::Seconds& time) {
    time = wattlab::Seconds(in.get<double>());
  }
};

template <typename Unit>
struct nlohmann::adl_serializer<wattlab::Quantity<Unit>> {
  static void to_json(json& out, wattlab::Quantity<Unit> amount) { out = amount.value; }
  static void from_json(const json& in, wattlab::Quantity<Unit>& amount) {
    in.get_to(amount.value);
  }
};
