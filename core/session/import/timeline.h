#pragma once

#include <vector>

#include "core/session/import/stamp.h"

namespace wattlab::session::importing {

/// What a row said of its time and device.
struct RowMark {
  /// The cell of its time, or else its first.
  std::string_view cell;
  std::optional<Stamp> stamp;
  std::size_t device = 0;
};

/// The options' `start`, if there is one.
Result<std::optional<Stamp>> read_start(const ImportOptions& options);

/// The time of each row, from its stamp and the options. What had to be assumed goes to `remarks`.
Result<std::vector<Timestamp>> resolve_times(const Source& log, const std::vector<RowMark>& rows,
                                             const ImportOptions& options, Diagnostics& remarks);

}  // namespace wattlab::session::importing
