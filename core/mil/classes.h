#pragma once

#include "core/mil/program.h"

namespace wattlab::mil {

/// A classifier's labels, which are either all text or all integers.
struct Classes {
  std::vector<std::string> names;
  std::vector<std::int64_t> numbers;
};

/// Of a list of scalars, or of a tensor.
inline Classes classes_in(const Value& value) {
  Classes classes;
  for (const Value& item : value.items.empty() ? std::span(&value, 1) : std::span(value.items)) {
    classes.names.insert(classes.names.end(), item.strings.begin(), item.strings.end());
    for (std::size_t i = 0; i < item.numbers.size() && !is_float(item.numbers.type()); ++i) {
      classes.numbers.push_back(std::visit(
          [](auto each) { return static_cast<std::int64_t>(each); }, item.numbers.at(i)));
    }
  }
  return classes;
}

}  // namespace wattlab::mil
