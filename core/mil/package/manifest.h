#pragma once

#include "core/base/files.h"
#include "core/base/source.h"

namespace wattlab::mil {

inline constexpr std::string_view manifest_name = "Manifest.json";
/// Where Core ML's own tools put the protobuf within a package. The weights are beside it.
inline constexpr std::string_view usual_root_model = "Data/com.apple.CoreML/model.mlmodel";

/// The protobuf that an `.mlpackage`'s manifest names, relative to the package.
Result<fs::path> root_model_in(const Source& source);
/// The manifest of a package with the usual layout.
std::string make_manifest(bool has_weights);

}  // namespace wattlab::mil
