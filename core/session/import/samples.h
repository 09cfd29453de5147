#pragma once

#include <vector>

#include "core/session/import/layout.h"
#include "core/session/import/timeline.h"

namespace wattlab::session::importing {

/// A log's rows in the order of the file.
struct Samples {
  /// Their columns are filled, and their times are not.
  std::vector<DeviceLog> devices;
  std::vector<RowMark> rows;
  /// Nothing said which GPU a row is about.
  bool assumes_one_gpu = false;
};

/// Gives at least one row. What was left out goes to `remarks`.
Result<Samples> read_samples(const Source& log, Layout layout, const ImportOptions& options,
                             Diagnostics& remarks);

}  // namespace wattlab::session::importing
