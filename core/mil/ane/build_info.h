#pragma once

#include <string_view>

namespace wattlab::mil {

/// The attribute that programs known to compile for the Neural Engine carry.
inline constexpr std::string_view ane_build_info =
    R"([buildInfo = dict<string, string>({{"coremlc-component-MIL", "3510.2.1"}, {"coremlc-version", "3505.4.1"}})])";

}  // namespace wattlab::mil
