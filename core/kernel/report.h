#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/base/diagnostic.h"
#include "core/base/units.h"

namespace wattlab {

struct LaunchPlan;
struct LayerProfile;
struct StoppedWarp;

/// Code that a compiler made on the way.
struct Listing {
  /// "PTX", "MLIR", "LLVM IR", "SASS" or "Assembly" choose the highlighting.
  std::string title;
  std::string text;
  /// Set for the IR after one pass, whose name is the title.
  std::optional<Seconds> pass_time;
  /// For each line of the text, the line of the user's source that it came from, or 0. It may be
  /// empty.
  std::vector<int> source_lines;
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
  /// The source that `.loc` names. Empty for the file that was run.
  std::string file;
  /// ptxas may merge its accesses with their neighbours, so a GPU may count fewer.
  bool is_upper_bound = false;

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
  /// These three are large, so copies of a run share them. Each may be null.
  std::shared_ptr<const LayerProfile> layers;
  std::shared_ptr<const LaunchPlan> launch_plan;
  std::shared_ptr<const StoppedWarp> stopped;

  void append(Report more);
};

/// Whether the same has been said of the same line.
bool is_among(const Diagnostics& known, const Diagnostic& one);

}  // namespace wattlab
