#include "core/mil/package/manifest.h"

#include <nlohmann/json.hpp>

#include "core/mil/weights.h"

namespace wattlab::mil {
namespace {

const nlohmann::json* member(const nlohmann::json* object, const std::string& name) {
  if (object == nullptr || !object->is_object()) return nullptr;
  const auto found = object->find(name);
  return found == object->end() ? nullptr : &*found;
}

std::string string_of(const nlohmann::json* value) {
  return value != nullptr && value->is_string() ? value->get<std::string>() : "";
}

}  // namespace

Result<fs::path> root_model_in(const Source& source) {
  const Location location{source.path, {}};
  const auto manifest = nlohmann::json::parse(source.text, nullptr, false);
  if (manifest.is_discarded()) return fail(location, "the manifest is not valid JSON");
  const std::string root = string_of(member(&manifest, "rootModelIdentifier"));
  const std::string path =
      string_of(member(member(member(&manifest, "itemInfoEntries"), root), "path"));
  if (path.empty()) return fail(location, "the manifest does not name a root model");
  return "Data" / TRY(at(location, relative_weights_path(path)));
}

std::string make_manifest(bool has_weights, const Overlays& overlays) {
  nlohmann::json items;
  const auto add = [&](const std::string& name, const char* description) {
    // They need only differ within a package.
    std::string id = fmt::format("5C1F6B0E-3D52-4A87-9B14-7E2A60C4D{:03}", items.size() + 1);
    items[id] = {{"author", "com.apple.CoreML"},
                 {"description", description},
                 {"name", name},
                 {"path", "com.apple.CoreML/" + name}};
    return id;
  };
  const std::string root = add("model.mlmodel", "CoreML Model Specification");
  if (has_weights) add("weights", "CoreML Model Weights");
  for (const auto& [name, description] : overlay_kinds) {
    if (overlays.contains(name)) add(name, description);
  }
  const nlohmann::json manifest{
      {"fileFormatVersion", "1.0.0"}, {"itemInfoEntries", items}, {"rootModelIdentifier", root}};
  return manifest.dump(4) + '\n';
}

}  // namespace wattlab::mil
