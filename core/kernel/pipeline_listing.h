#pragma once

#include <string_view>

namespace wattlab {

/// The title of the listing that follows MLIR's passes: one sentence on which pipeline ran.
inline constexpr std::string_view pipeline_listing = "Pipeline";

}  // namespace wattlab
