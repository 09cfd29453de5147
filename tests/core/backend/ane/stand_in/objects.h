#pragma once

// One library that stands in for libobjc, Foundation, IOSurface and AppleNeuralEngine. It aborts at
// any call that the real ones would not survive or that is known to go wrong on them.

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/base/files.h"

namespace wattlab::stand_in {

struct CompiledProgram;

enum class Stage { described, compiled, loaded, unloaded };

/// Any object. Its class decides which members mean something.
struct Object {
  std::string class_name;
  bool is_class = false;
  int references = 1;
  /// The objects that this one retains.
  std::vector<Object*> items;
  /// A dictionary's entries, which are among the items.
  std::map<std::string, Object*> entries;
  std::string text;
  std::uint64_t number = 0;
  /// The bytes of an NSData, which may be borrowed.
  std::string_view data;
  /// A surface's lock options, while it is locked.
  std::optional<std::uint32_t> lock;
  bool is_output = false;
  Stage stage = Stage::described;
  std::shared_ptr<CompiledProgram> compiled;
};

/// The integer and pointer arguments after the selector. Those not passed hold garbage.
using Arguments = std::array<std::uintptr_t, 7>;
using Method = std::uintptr_t (*)(Object& self, const Arguments&);
/// Keyed by "+Class selector" or "-Class selector".
using Methods = std::map<std::string, Method>;

const Methods& engine_methods();

void require(bool holds, std::string_view rule);
/// Whether STAND_IN_ANE_FAIL names this step, or this way to misbehave. "unusual" is an engine that
/// works, with another order, other strides and fp16 in place of fp32.
bool told_to_fail(std::string_view step);
/// STAND_IN_ANE_CHIP, or an M4 Pro.
const char* chip();

/// An autoreleased object that retains `items`.
Object& make(std::string class_name, std::vector<Object*> items = {});
Object& make_string(std::string text);
Object& make_number(std::uint64_t value);
Object& make_dictionary(std::map<std::string, Object*> entries);
/// The live instance of that class at `address`.
Object& instance(std::uintptr_t address, std::string_view class_name);
inline std::uintptr_t address_of(const Object& object) {
  return reinterpret_cast<std::uintptr_t>(&object);
}
inline Object& instance(const Object* object, std::string_view class_name) {
  return instance(reinterpret_cast<std::uintptr_t>(object), class_name);
}

}  // namespace wattlab::stand_in
