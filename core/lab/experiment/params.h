#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>

namespace wattlab::lab {

using ParamValue = std::variant<bool, std::int64_t, double, std::string>;
/// An experiment's `[params]`.
using Params = std::map<std::string, ParamValue, std::less<>>;

}  // namespace wattlab::lab
