#pragma once

#include <cmath>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <utility>

#include "core/record/job.h"
#include "core/record/ratio.h"
#include "core/record/run.h"

namespace wattlab::lab {

enum class Medium {
  /// Between two programs of one version.
  frame,
  /// A session or a sweep's state, which every later version must read.
  file,
};

inline constexpr Seconds longest_wire_time{1e9};
inline constexpr double largest_wire_quantity = 1e18;

// The entries of a list of fields, which say how far each member travels.

/// In frames and in files. Its key is part of the files' formats: never change or reuse one.
template <typename T>
struct Kept {
  const char* key;
  T& value;
};
/// The same for a number that may be infinite or NaN.
struct KeptUnbounded {
  const char* key;
  double& value;
};
/// In frames only.
template <typename T>
struct Sent {
  const char* key;
  T& value;
};
/// A struct whose own fields go in the same object.
template <typename T>
struct Merged {
  T& value;
};
/// It stays in this process, or travels some other way.
template <typename T>
struct Local {
  T& value;
};

namespace detail {

struct AnyMember {
  template <typename T>
  operator T&&() const;
};

template <typename T, std::size_t... index>
constexpr bool takes_members(std::index_sequence<index...> /*unused*/) {
  return requires { T{(void(index), AnyMember())...}; };
}

template <typename T, std::size_t count>
constexpr bool has_members = takes_members<T>(std::make_index_sequence<count>()) &&
                             !takes_members<T>(std::make_index_sequence<count + 1>());

}  // namespace detail

/// One JSON object that is being either written or read, so that a single function
/// `visit(Fields&, T&)` lists a type's fields for both, and for frames and files alike. An enum has
/// a function `choices(Fields&, Enum)` instead. Reading throws on bad input; it passes over unknown
/// keys, and leaves a field that is missing at its default.
class Fields {
 public:
  using Json = nlohmann::json;

  /// An enum's words in the order of its values. A file's unknown word reads as `otherwise`.
  struct Words {
    std::vector<std::string_view> words;
    std::size_t otherwise = 0;
  };

  Fields(Json& object, Medium medium, bool is_reading)
      : object_(object), medium_(medium), is_reading_(is_reading) {}

  template <typename T>
  static Json write(const T& value, Medium medium) {
    Json json;
    Fields(json, medium, false).transfer(json, const_cast<T&>(value));
    return json;
  }

  template <typename T>
  static void read(Json json, T& value, Medium medium) {
    Fields(json, medium, true).transfer(json, value);
  }

  bool is_reading() const { return is_reading_; }
  bool has(const char* key) const { return object_.contains(key); }

  /// Transfers every member of a struct.
  template <typename T, typename... Entries>
  void all(T& /*whole*/, Entries... entries) {
    static_assert(detail::has_members<T, sizeof...(Entries)>,
                  "this list of fields needs one entry for each member of the struct");
    (take(entries), ...);
  }

  /// Transfers one field. What is null is left out.
  template <typename T>
  void operator()(const std::string& key, T& value) {
    if (!is_reading_) {
      Json written;
      transfer(written, value);
      if (!written.is_null()) object_[key] = std::move(written);
    } else if (const auto found = object_.find(key); found != object_.end() && !found->is_null()) {
      transfer(*found, value);
    } else if constexpr (requires { value.has_value(); }) {
      value.reset();
    }
  }

  /// Refuses what is being read, unless `holds`.
  void require(bool holds, const char* otherwise) const {
    if (is_reading_ && !holds) throw std::invalid_argument(otherwise);
  }

 private:
  template <typename T>
  void take(Kept<T> entry) {
    (*this)(entry.key, entry.value);
  }
  void take(KeptUnbounded entry);
  template <typename T>
  void take(Sent<T> entry) {
    if (medium_ == Medium::frame) (*this)(entry.key, entry.value);
  }
  template <typename T>
  void take(Merged<T> entry) {
    visit(*this, entry.value);
  }
  template <typename T>
  void take(Local<T> /*entry*/) {}

  template <typename T>
  void transfer(Json& json, T& value) {
    if constexpr (std::is_enum_v<T>) {
      auto index = static_cast<std::size_t>(value);
      transfer_choice(json, index, choices(*this, value));
      if (is_reading_) value = static_cast<T>(index);
    } else if constexpr (std::is_integral_v<T>) {
      require(!is_reading_ || fits<T>(json), "an integer is out of range, or is none");
      is_reading_ ? void(json.get_to(value)) : void(json = value);
    } else {
      if (!is_reading_) json = Json::object();
      require(json.is_object(), "an object is needed");
      Fields inner(json, medium_, is_reading_);
      visit(inner, value);
    }
  }

  /// nlohmann-json would cast any number to any other.
  template <typename T>
  static bool fits(const Json& json) {
    return json.is_number_unsigned()
               ? std::in_range<T>(json.get<std::uint64_t>())
               : json.is_number_integer() && std::in_range<T>(json.get<std::int64_t>());
  }

  template <typename Unit>
  void transfer(Json& json, Quantity<Unit>& amount) {
    transfer(json, amount.value);
    require(medium_ == Medium::file || std::abs(amount.value) <= largest_wire_quantity,
            "a quantity is out of range");
  }

  template <typename Epoch>
  void transfer(Json& json, std::chrono::time_point<Epoch, Seconds>& time) {
    Seconds since = time.time_since_epoch();
    transfer(json, since);
    if (is_reading_) time = std::chrono::time_point<Epoch, Seconds>(since);
  }

  template <typename T>
  void transfer(Json& json, std::optional<T>& value) {
    if (is_reading_) value.emplace();
    if (value) transfer(json, *value);
  }

  template <typename T>
  void transfer(Json& json, std::shared_ptr<const T>& value) {
    if (is_reading_) value = std::make_shared<T>();
    if (value) transfer(json, const_cast<T&>(*value));
  }

  template <typename T>
  void transfer(Json& json, std::vector<T>& values) {
    if (!is_reading_) json = Json::array_t(values.size());
    require(json.is_array(), "a list is needed");
    if (is_reading_) values.resize(json.size());
    for (std::size_t i = 0; i < values.size(); ++i) transfer(json[i], values[i]);
  }

  void transfer(Json& json, bool& value);
  void transfer(Json& json, double& value);
  void transfer(Json& json, std::string& text);
  void transfer(Json& json, Seconds& time);
  void transfer(Json& json, Number& number);
  void transfer(Json& json, ParamValue& value);
  void transfer(Json& json, Params& params);
  void transfer(Json& json, GeneratedFile& file);
  void transfer_choice(Json& json, std::size_t& index, const Words& choices);
  /// For an enum that is only sent: by number, up to its last value.
  template <typename Enum>
  void transfer_choice(Json& json, std::size_t& index, Enum last) {
    transfer(json, index);
    require(index <= static_cast<std::size_t>(last), "a choice is unknown");
  }

  Json& object_;
  Medium medium_;
  bool is_reading_;
};

Fields::Words choices(Fields& field, EnergyMethod method);
Fields::Words choices(Fields& field, Language language);
Fields::Words choices(Fields& field, RunStatus status);

void visit(Fields& field, Caveat& caveat);
void visit(Fields& field, DebugRequest& request);
void visit(Fields& field, Diagnostic& diagnostic);
void visit(Fields& field, Job& job);
void visit(Fields& field, LaunchPlan& plan);
void visit(Fields& field, LayerProfile& profile);
void visit(Fields& field, NoEnergy& no_energy);
void visit(Fields& field, Progress& progress);
void visit(Fields& field, Ratio& ratio);
void visit(Fields& field, Run& run);
void visit(Fields& field, StoppedWarp& warp);

}  // namespace wattlab::lab
