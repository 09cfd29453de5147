#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/base/diagnostic.h"
#include "core/base/units.h"

namespace wattlab {

/// Code that a compiler made on the way.
struct Listing {
  /// "PTX", "MLIR", "LLVM IR", "SASS" or "Assembly" choose the highlighting.
  std::string title;
  std::string text;
  /// Set for the IR after one pass, whose name is the title.
  std::optional<Seconds> pass_time;
};

/// Something to save, such as an object file.
struct GeneratedFile {
  std::string name;
  std::string bytes;
};

/// A figure about a kernel, such as its registers or occupancy.
struct Fact {
  /// The field in JSON, such as "shared_bytes". "operations" and "bytes" are one launch's work.
  std::string key;
  /// For people, such as "Shared memory".
  std::string label;
  double value = 0;
  /// "B", "%" or none.
  std::string unit;
  /// Where the figure comes from, if that is not plain.
  std::string note;
};

/// What one line of the user's source did in a profiled launch.
struct LineProfile {
  int line = 0;
  /// Counted once for each warp.
  std::uint64_t executions = 0;
  std::uint64_t active_lanes = 0;
  std::uint64_t divergent_branches = 0;
  std::uint64_t sectors_needed = 0;
  std::uint64_t sectors_touched = 0;
  std::uint64_t bank_conflicts = 0;
  /// For a load or store, the address of each lane of one warp; -1 for an inactive lane.
  std::vector<std::int64_t> lane_addresses;
  int lane_bytes = 0;
  bool in_shared_memory = false;

  void add_counts(const LineProfile& more);
};

/// What a front end or a device has to say besides the answer.
struct Report {
  /// Warnings and notes.
  Diagnostics diagnostics;
  std::vector<Listing> listings;
  std::vector<Fact> facts;
  std::vector<LineProfile> profile;
  std::vector<GeneratedFile> files;
  /// The code is a GPU's, and the CPU stands in for one.
  bool emulated = false;
  /// Tuning was asked for and not done, so the code is far slower than it could be.
  bool untuned = false;

  void append(Report more);
};

/// Whether the same has been said of the same line.
bool is_among(const Diagnostics& known, const Diagnostic& one);

}  // namespace wattlab
