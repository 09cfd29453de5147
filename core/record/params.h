#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>

namespace wattlab::lab {

using ParamValue = std::variant<bool, std::int64_t, double, std::string>;
/// An experiment's `[params]`.
using Params = std::map<std::string, ParamValue, std::less<>>;

/// A float always has a point, so that every source language reads it as one.
std::string to_string(const ParamValue& value);
/// "block=64 n=512"
std::string describe_params(const Params& params);

}  // namespace wattlab::lab
