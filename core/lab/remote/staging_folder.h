#pragma once

#include "core/base/temporary.h"

namespace wattlab::lab {

/// This machine's name, without its domain.
std::string host_name();

/// An agent's private folder of the files that it is sent. It is removed with all it holds.
class StagingFolder {
 public:
  static Result<StagingFolder> create();

  /// A file's name follows this, and begins with a slash.
  std::string root() const { return folder_.path() / "files"; }

  // A file appears only when it is whole, since a job may be reading the one that it replaces.
  void begin(const std::string& name);
  void append(std::string_view bytes);
  void end();
  void remove(const std::string& name) const;
  /// The first failure since the last call.
  Status confirm();

 private:
  explicit StagingFolder(TemporaryFolder folder) : folder_(std::move(folder)) {}
  fs::path place_of(const std::string& name) const;
  void note_failure(const std::string& why);

  TemporaryFolder folder_;
  Descriptor incoming_;
  std::string name_;
  Status status_;
};

}  // namespace wattlab::lab
