#include "core/mil/program.h"

#include <algorithm>

#include "core/base/text.h"

namespace wattlab::mil {
namespace {

constexpr int newest_ios_version = 19;

template <typename Item>
const Item* find_named(const std::vector<Item>& items, std::string_view name) {
  const auto found = std::ranges::find(items, name, &Item::name);
  return found == items.end() ? nullptr : &*found;
}

bool is_string(const Value& value, std::string_view text) {
  return value.strings.size() == 1 && value.strings[0] == text;
}

/// The item after the string `key`, in a dictionary or in a pair.
const Value* item_after(const Value& holder, std::string_view key) {
  for (std::size_t index = 0; index + 1 < holder.items.size(); index += 2) {
    if (is_string(holder.items[index], key)) return &holder.items[index + 1];
  }
  return nullptr;
}

}  // namespace

const Value* find_attribute(const Attributes& attributes, std::string_view name) {
  const Attribute* attribute = find_named(attributes, name);
  return attribute != nullptr ? &attribute->value : nullptr;
}

const Input* Operation::input(std::string_view name) const { return find_named(inputs, name); }

std::string_view Operation::name() const {
  if (!outputs.empty()) return outputs[0].name;
  const Value* given = attribute("name");
  return given != nullptr && given->strings.size() == 1 ? given->strings[0] : kind;
}

std::string Operation::label() const { return fmt::format("{} '{}'", kind, name()); }

int ios_version_of(std::string_view opset) {
  if (!opset.starts_with("ios")) return newest_ios_version;
  return parse_integer<int>(opset.substr(3)).value_or(newest_ios_version);
}

std::optional<Shape> Function::default_shape(std::string_view parameter) const {
  const Value* information = find_attribute(attributes, "FlexibleShapeInformation");
  if (information == nullptr) return std::nullopt;
  for (const Value& section : information->items) {
    const Value* defaults = item_after(section, "DefaultShapes");
    const Value* sizes = defaults != nullptr ? item_after(*defaults, parameter) : nullptr;
    if (sizes == nullptr || sizes->numbers.size() > max_rank) continue;
    Shape shape;
    for (std::size_t index = 0; index < sizes->numbers.size(); ++index) {
      const double size = to_double(sizes->numbers.at(index));
      if (!(size >= 0 && size < 0x1p62)) return std::nullopt;
      shape.push_back(static_cast<std::int64_t>(size));
    }
    return shape;
  }
  return std::nullopt;
}

const Function* Program::function(std::string_view name) const {
  return find_named(functions, name);
}

}  // namespace wattlab::mil
