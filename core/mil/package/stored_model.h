#pragma once

#include <optional>

#include "core/base/source.h"
#include "core/mil/package/zip.h"

namespace wattlab::mil {

/// The files of a model, on disk or in a zip.
struct StoredModel {
  enum class Form { text, compiled, protobuf };

  /// From the path that a user names.
  static Result<StoredModel> find(const fs::path& path);

  Form form = Form::text;
  /// The text, the `.mlmodelc` folder or the protobuf.
  fs::path path;
  std::optional<Zip> zip;

  /// What `@model_path` stands for.
  fs::path folder() const { return form == Form::compiled ? path : path.parent_path(); }
  /// A file or a folder.
  bool has(const fs::path& part) const;
  /// A link may lead out of the folder only to where the model's own file really is, as in the
  /// caches of model hubs, where every file is a link into one store.
  Status check_link(const fs::path& file) const;
  Result<MappedFile> map(const fs::path& file) const;
  Result<Source> read_text(const fs::path& file) const;
};

}  // namespace wattlab::mil
