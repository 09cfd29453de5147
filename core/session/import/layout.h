#pragma once

#include <optional>

#include "core/session/import/import.h"
#include "core/session/import/rows.h"

namespace wattlab::session::importing {

/// The columns that say when and of what a row speaks.
enum class Label {
  time,
  date,
  device,
  index,
  uuid,
  bus,
  serial,
  name,
  driver,
  after_gap,
  power_window
};
inline constexpr std::size_t label_count = static_cast<std::size_t>(Label::power_window) + 1;

struct ReadingColumn {
  std::size_t cell = 0;
  telemetry::Metric metric{};
  /// Turns a number that has no unit beside it into the metric's unit.
  double scale = 1;
  /// Its writer gives no fractions.
  bool whole = false;
  /// For a column that says whether one of NVML's reasons for throttling is active.
  unsigned reason_bit = 0;
  /// It gives the GPU's usual reading of power, which on most is a mean.
  bool may_be_averaged = false;
};

/// What each cell of a row means.
struct Columns {
  LogFormat format = LogFormat::nvidia_query;
  std::size_t count = 0;
  std::array<std::optional<std::size_t>, label_count> labels;
  /// Of two that give the same metric, the better comes first.
  std::vector<ReadingColumn> readings;
  Cells unused;

  std::optional<std::size_t> operator[](Label label) const {
    return labels[static_cast<std::size_t>(label)];
  }
  /// The column that tells the devices apart.
  std::optional<Label> identity() const;
};

/// How many of the cells are names of columns.
std::size_t known_names(const Cells& cells);
/// Fails, without a place, on a unit that does not fit or if no column is a reading.
Result<Columns> read_names(const Cells& names);

struct Layout {
  Dialect dialect;
  Columns columns;
  /// The log's text before the header, and from the first row on.
  std::string_view preamble;
  std::string_view body;
  /// Empty if the names were given.
  std::string_view header;
};

/// `given_names` are those of ImportOptions::columns.
Result<Layout> find_layout(const Source& log, std::string_view given_names);

}  // namespace wattlab::session::importing
