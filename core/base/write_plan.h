#pragma once

#include <vector>

#include "core/base/files.h"

namespace wattlab {

/// The rule for every file that a user names for output, in a command or in the window: it is no
/// input, no other output, and no session that is being recorded, by any name or link.
class WritePlan {
 public:
  WritePlan() = default;
  /// All that the work reads, or would if it were there.
  explicit WritePlan(std::vector<fs::path> inputs) : inputs_(std::move(inputs)) {}

  /// Adds an output, or says why it may not be written. `writer` is what the message calls it,
  /// such as "--record". An empty path is no output.
  Status add(const fs::path& path, std::string writer);
  bool reads(const fs::path& path) const;

 private:
  struct Planned {
    fs::path path;
    std::string writer;
  };

  std::vector<fs::path> inputs_;
  std::vector<Planned> outputs_;
};

}  // namespace wattlab
