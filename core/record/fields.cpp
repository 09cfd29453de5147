#include "core/record/fields.h"

#include <algorithm>

namespace wattlab::lab {

void Fields::take(KeptUnbounded entry) {
  Number number = entry.value;
  (*this)(entry.key, number);
  if (is_reading_) entry.value = to_double(number);
}

void Fields::transfer(Json& json, bool& value) {
  is_reading_ ? void(json.get_to(value)) : void(json = value);
}

void Fields::transfer(Json& json, std::string& text) {
  is_reading_ ? void(json.get_to(text)) : void(json = text);
}

void Fields::transfer(Json& json, double& value) {
  constexpr double largest_in_a_file = 1e30;
  if (is_reading_) json.get_to(value);
  const bool in_range = medium_ == Medium::frame || std::abs(value) <= largest_in_a_file;
  require(in_range, "a number is out of range");
  if (!is_reading_ && in_range) json = value;
}

void Fields::transfer(Json& json, Seconds& time) {
  double seconds = time.count();
  transfer(json, seconds);
  if (is_reading_) time = Seconds(seconds);
  require(medium_ == Medium::file || (seconds >= 0 && seconds <= longest_wire_time.count()),
          "a time is out of range");
}

/// JSON has no infinity or NaN, so they go as text.
void Fields::transfer(Json& json, Number& number) {
  if (!is_reading_) {
    std::visit([&](auto held) { json = held; }, number);
    if (!std::isfinite(to_double(number))) json = fmt::format("{}", to_double(number));
  } else if (json.is_string()) {
    const auto text = json.get<std::string>();
    number = text.ends_with("inf") ? std::copysign(HUGE_VAL, text == "inf" ? 1 : -1) : NAN;
  } else if (json.is_number_float()) {
    number = json.get<double>();
  } else if (fits<std::int64_t>(json)) {
    number = json.get<std::int64_t>();
  } else {
    number = json.get<std::uint64_t>();
  }
}

void Fields::transfer(Json& json, ParamValue& value) {
  if (!is_reading_) {
    std::visit([&](const auto& held) { json = held; }, value);
    if (medium_ == Medium::file && json.is_number() && !std::isfinite(json.get<double>())) {
      json = to_string(value);
    }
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

void Fields::transfer(Json& json, Params& params) {
  if (is_reading_) {
    require(json.is_object(), "an object is needed");
    for (auto& [name, value] : json.get_ref<Json::object_t&>()) transfer(value, params[name]);
  } else {
    json = Json::object();
    for (auto& [name, value] : params) transfer(json[name], value);
  }
}

/// Its bytes go as binary, since they are not text.
void Fields::transfer(Json& json, GeneratedFile& file) {
  auto& [name, bytes] = file;
  if (is_reading_) {
    json.at("name").get_to(name);
    const auto& binary = json.at("bytes").get_binary();
    bytes.assign(binary.begin(), binary.end());
  } else {
    json = {{"name", name}, {"bytes", Json::binary({bytes.begin(), bytes.end()})}};
  }
}

void Fields::transfer_choice(Json& json, std::size_t& index, const Words& choices) {
  const std::vector<std::string_view>& words = choices.words;
  if (!is_reading_) {
    json = index < words.size() ? words[index] : "unknown";
    return;
  }
  index = std::ranges::find(words, json.get_ref<const std::string&>()) - words.begin();
  require(medium_ == Medium::file || index < words.size(), "a choice is unknown");
  if (index == words.size()) index = choices.otherwise;
}

}  // namespace wattlab::lab
