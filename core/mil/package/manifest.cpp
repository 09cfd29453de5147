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

std::string make_manifest(bool has_weights) {
  // They need only differ within a package.
  constexpr const char* model_id = "5C1F6B0E-3D52-4A87-9B14-7E2A60C4D001";
  constexpr const char* weights_id = "5C1F6B0E-3D52-4A87-9B14-7E2A60C4D002";
  const auto item = [](const std::string& name, const char* description) {
    return nlohmann::json{{"author", "com.apple.CoreML"},
                          {"description", description},
                          {"name", name},
                          {"path", "com.apple.CoreML/" + name}};
  };
  nlohmann::json manifest{{"fileFormatVersion", "1.0.0"}, {"rootModelIdentifier", model_id}};
  nlohmann::json& items = manifest["itemInfoEntries"];
  items[model_id] = item("model.mlmodel", "CoreML Model Specification");
  if (has_weights) items[weights_id] = item("weights", "CoreML Model Weights");
  return manifest.dump(4) + '\n';
}

}  // namespace wattlab::mil
