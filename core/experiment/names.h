#pragma once

#include <string_view>
#include <vector>

namespace wattlab::lab {

/// For a message that lists what there is to choose from.
template <typename Named>
std::vector<std::string_view> names_of(const std::vector<Named>& items) {
  std::vector<std::string_view> names;
  names.reserve(items.size());
  for (const Named& item : items) names.emplace_back(item.name);
  return names;
}

}  // namespace wattlab::lab
