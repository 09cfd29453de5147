#pragma once

#include <array>
#include <map>

#include "core/base/files.h"
#include "core/base/source.h"

namespace wattlab::mil {

inline constexpr std::string_view manifest_name = "Manifest.json";
/// Where Core ML's own tools put the protobuf within a package. The weights are beside it.
inline constexpr std::string_view usual_root_model = "Data/com.apple.CoreML/model.mlmodel";

/// Xcode keeps edits to the description and the metadata in files beside the protobuf. These are
/// their names, and what the manifest calls them.
inline constexpr auto overlay_kinds = std::to_array<std::pair<const char*, const char*>>({
    {"FeatureDescriptions.json", "External FeatureDescription Overlay"},
    {"Metadata.json", "External Metadata Overlay"},
});
/// The text of each, by its name.
using Overlays = std::map<std::string, std::string>;

/// The protobuf that an `.mlpackage`'s manifest names, relative to the package.
Result<fs::path> root_model_in(const Source& source);
/// The manifest of a package with the usual layout.
std::string make_manifest(bool has_weights, const Overlays& overlays);

}  // namespace wattlab::mil
