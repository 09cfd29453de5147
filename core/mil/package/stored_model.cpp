#include "core/mil/package/stored_model.h"

#include <fmt/ranges.h>

#include <set>

#include "core/base/text.h"
#include "core/mil/package/manifest.h"
#include "core/tensor/tensor.h"

namespace wattlab::mil {
namespace {

std::string extension_of(const fs::path& path) { return to_lower(path.extension().string()); }

/// By its contents, since a model that is zipped from within has lost its folder's name.
std::optional<fs::path> model_marked_by(const fs::path& file, const StoredModel& stored) {
  fs::path folder = file.parent_path();
  if (file.filename() == "model.mil" && folder.filename() == "model0") return folder.parent_path();
  if (file.filename() == "model.mil" || file.filename() == "coremldata.bin") return folder;
  // Other things have a manifest of that name too.
  if (file.filename() == manifest_name && stored.has(folder / "Data")) return folder;
  return extension_of(file) == ".mlmodel" ? std::optional(file) : std::nullopt;
}

bool is_within(const fs::path& part, const fs::path& folder) {
  return std::ranges::mismatch(folder, part).in1 == folder.end();
}

Result<fs::path> only_model_in(const StoredModel& stored) {
  constexpr std::size_t most_named = 10;
  std::set<fs::path> marked;
  for (const auto& [file, entry] : stored.zip->files()) {
    if (const auto model = model_marked_by(file, stored)) marked.insert(*model);
  }
  std::vector<fs::path> models;
  std::vector<std::string> names;
  for (const fs::path& model : marked) {
    if (!models.empty() && is_within(model, models.back())) continue;
    models.push_back(model);
    if (names.size() < most_named) names.push_back(model.filename().string());
  }
  if (models.size() == 1) return models.front();
  const Location location{stored.path.string(), {}};
  if (models.empty()) return fail(location, "the zip holds no .mlpackage, .mlmodelc or .mlmodel");
  return fail(location, "the zip holds {} models ({}); unzip it and open one", models.size(),
              fmt::join(names, ", "));
}

}  // namespace

Result<StoredModel> StoredModel::find(const fs::path& path) {
  StoredModel model{.path = path.has_filename() ? path : path.parent_path()};
  std::string extension = extension_of(model.path);
  if (extension == ".zip") {
    MappedFile archive = TRY(map_file(model.path));
    model.zip = TRY(Zip::open(model.path, std::move(archive)));
    model.path = TRY(only_model_in(model));
    extension = model.zip->files().contains(model.path) ? ".mlmodel"
                : model.has(model.path / manifest_name) ? ".mlpackage"
                                                        : ".mlmodelc";
  }
  if (extension == ".mlmodelc") model.form = Form::compiled;
  if (extension == ".mlpackage" || extension == ".mlmodel") model.form = Form::protobuf;
  if (extension == ".mlpackage") {
    model.path /= TRY(root_model_in(TRY(model.read_text(model.path / manifest_name))));
  }
  return model;
}

bool StoredModel::has(const fs::path& part) const {
  std::error_code ignored;
  if (!zip) return fs::exists(part, ignored);
  const auto next = zip->files().lower_bound(part.lexically_normal());
  return next != zip->files().end() && is_within(next->first, part.lexically_normal());
}

Status StoredModel::check_link(const fs::path& file) const {
  if (zip) return {};
  std::error_code error;
  const fs::path real = fs::canonical(file, error);
  const fs::path home = fs::canonical(folder() / ".", error);
  if (!error && is_within(real, home)) return {};
  const fs::path own = form != Form::compiled    ? path
                       : has(path / "model.mil") ? path / "model.mil"
                                                 : path / "model0/model.mil";
  if (fs::is_symlink(own, error) && fs::canonical(own, error).parent_path() == real.parent_path()) {
    return {};
  }
  return fail("{} is a link that leaves the model's folder", file.string());
}

Result<MappedFile> StoredModel::map(const fs::path& file) const {
  return zip ? zip->read(file, max_tensor_bytes) : map_file(file);
}

Result<Source> StoredModel::read_text(const fs::path& file) const {
  constexpr std::size_t max_json_bytes = 16 << 20;
  const bool is_json = extension_of(file) == ".json";
  if (!zip && !is_json) return read_source(file);
  if (!zip) return decode_source(file.string(), TRY(read_file(file, max_json_bytes)));
  const MappedFile text = TRY(zip->read(file, is_json ? max_json_bytes : max_source_bytes));
  return decode_source(file.string(), std::string(as_chars(text.bytes)));
}

}  // namespace wattlab::mil
