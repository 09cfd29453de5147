#pragma once

#include "core/base/files.h"

namespace wattlab::ane {

/// The folder from which the engine's compiler reads a model. It is removed when this ends. A
/// marker beside it names this process, so that a later one can remove it if this one is killed.
class StagingFolder {
 public:
  /// `name` is the model's identifier.
  static Result<std::unique_ptr<StagingFolder>> create(const fs::path& parent,
                                                       const std::string& name);
  StagingFolder(fs::path folder, fs::path marker)
      : folder_(std::move(folder)), marker_(std::move(marker)) {}
  StagingFolder(const StagingFolder&) = delete;
  StagingFolder& operator=(const StagingFolder&) = delete;
  ~StagingFolder();

  Status write(const fs::path& relative, std::string_view bytes) const;

 private:
  fs::path folder_;
  fs::path marker_;
};

}  // namespace wattlab::ane
