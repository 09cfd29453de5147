#include <nlohmann/json.hpp>

#include "core/mil/package/decode.h"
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

Result<fs::path> find_root_model(const fs::path& package) {
  constexpr std::size_t max_manifest_bytes = 1 << 20;
  const fs::path file = package / "Manifest.json";
  const Location location{file.string(), {}};
  const Source source = TRY(decode_source(file.string(), TRY(read_file(file, max_manifest_bytes))));
  const auto manifest = nlohmann::json::parse(source.text, nullptr, false);
  if (manifest.is_discarded()) return fail(location, "the manifest is not valid JSON");
  const std::string root = string_of(member(&manifest, "rootModelIdentifier"));
  const std::string path =
      string_of(member(member(member(&manifest, "itemInfoEntries"), root), "path"));
  if (path.empty()) return fail(location, "the manifest does not name a root model");
  return package / "Data" / TRY(at(location, relative_weights_path(path)));
}

}  // namespace wattlab::mil
