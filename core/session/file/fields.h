#pragma once

#include <cmath>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "core/session/file/details.h"

namespace wattlab::session {

/// The stored word for a value of an enumeration. An unknown word reads as a table's first value.
template <typename Enum>
struct Word {
  Enum value;
  std::string_view text;
};

/// One JSON object, which is being either written or read, so that a single function
/// `visit(Fields&, T&)` names the stored fields of a type for both. Reading throws on bad input.
class Fields {
 public:
  using Json = nlohmann::json;

  struct Texts {
    StoreText store;
    FindText find;
  };

  Fields(Json& object, bool is_reading, const Texts& texts)
      : object_(object), is_reading_(is_reading), texts_(texts) {}

  bool is_reading() const { return is_reading_; }
  const Texts& texts() const { return texts_; }

  /// What is null is left out.
  template <typename T>
  void operator()(const std::string& key, T& value) {
    if (is_reading_) {
      const auto found = object_.find(key);
      if (found != object_.end() && !found->is_null()) transfer(*found, value);
      return;
    }
    Json written;
    transfer(written, value);
    if (!written.is_null()) object_[key] = std::move(written);
  }

  template <typename Enum, std::size_t count>
  void operator()(const std::string& key, Enum& value, const Word<Enum> (&words)[count]) {
    std::string text;
    for (const Word<Enum>& word : words) {
      if (!is_reading_ && word.value == value) text = word.text;
    }
    (*this)(key, text);
    if (text.empty()) return;
    const auto* found = std::ranges::find(words, text, &Word<Enum>::text);
    value = found == std::end(words) ? words[0].value : found->value;
  }

  /// For a number that may be infinite or NaN, which is stored as text.
  void any_number(const std::string& key, double& value) {
    Number number = value;
    (*this)(key, number);
    value = to_double(number);
  }

  /// Refuses what is being read, unless `holds`.
  void require(bool holds, const char* otherwise) const {
    if (is_reading_ && !holds) throw std::invalid_argument(otherwise);
  }

 private:
  template <typename T>
  void transfer(Json& json, T& value) {
    if (!is_reading_) json = Json::object();
    require(json.is_object(), "an object is needed");
    Fields inner(json, is_reading_, texts_);
    visit(inner, value);
  }

  template <typename T>
    requires std::is_integral_v<T> || std::is_same_v<T, std::string>
  void transfer(Json& json, T& value) {
    require(!json.is_number_float(), "a whole number is needed");
    is_reading_ ? void(json.get_to(value)) : void(json = value);
  }

  void transfer(Json& json, double& value) {
    constexpr double largest = 1e30;
    if (is_reading_) json.get_to(value);
    require(std::abs(value) <= largest, "a number is out of range");
    if (!is_reading_ && std::abs(value) <= largest) json = value;
  }

  void transfer(Json& json, Seconds& time) {
    double seconds = time.count();
    transfer(json, seconds);
    time = Seconds(seconds);
  }

  template <typename Unit>
  void transfer(Json& json, Quantity<Unit>& amount) {
    transfer(json, amount.value);
  }

  template <typename T>
  void transfer(Json& json, std::optional<T>& value) {
    if (is_reading_) value.emplace();
    if (value) transfer(json, *value);
  }

  template <typename T>
  void transfer(Json& json, std::vector<T>& values) {
    if (!is_reading_) json = Json::array_t(values.size());
    require(json.is_array(), "a list is needed");
    values.resize(json.size());
    for (std::size_t i = 0; i < values.size(); ++i) transfer(json[i], values[i]);
  }

  void transfer(Json& json, Number& number) {
    if (!is_reading_) {
      std::visit([&](auto held) { json = held; }, number);
      if (!std::isfinite(to_double(number))) json = fmt::format("{}", to_double(number));
    } else if (json.is_string()) {
      const auto text = json.get<std::string>();
      number = text.ends_with("inf") ? std::copysign(HUGE_VAL, text == "inf" ? 1 : -1) : NAN;
    } else if (json.is_number_float()) {
      number = json.get<double>();
    } else if (json.is_number_unsigned()) {
      number = json.get<std::uint64_t>();
    } else {
      number = json.get<std::int64_t>();
    }
  }

  void transfer(Json& json, lab::ParamValue& value) {
    if (!is_reading_) {
      std::visit([&](const auto& held) { json = held; }, value);
      if (json.is_number() && !std::isfinite(json.get<double>())) json = lab::to_string(value);
    } else if (json.is_boolean()) {
      value = json.get<bool>();
    } else if (json.is_number_integer()) {
      value = json.get<std::int64_t>();
    } else if (json.is_number()) {
      value = json.get<double>();
    } else {
      value = json.get<std::string>();
    }
  }

  void transfer(Json& json, lab::Params& params) {
    if (is_reading_) {
      require(json.is_object(), "an object is needed");
      for (auto& [name, value] : json.get_ref<Json::object_t&>()) transfer(value, params[name]);
    } else {
      json = Json::object();
      for (auto& [name, value] : params) transfer(json[name], value);
    }
  }

  Json& object_;
  bool is_reading_;
  const Texts& texts_;
};

}  // namespace wattlab::session
