#pragma once

#include <optional>

#include "core/session/import/layout.h"

namespace wattlab::session::importing {

/// What turns a number in `unit` into the metric's unit; empty if it is not a unit of that metric.
std::optional<double> scale_of(std::string_view unit, telemetry::Metric metric);

/// Whether the cell says that there is no value: empty, "-", "[N/A]" and the like.
bool is_absent(std::string_view cell);

/// Reads numbers as any locale writes them. Only those like "1,234" need the locale to be known.
class NumberReader {
 public:
  /// Unless the mark is given, it is learnt from the first rows.
  NumberReader(const Layout& layout, std::optional<DecimalMark> mark);

  /// In the metric's unit. A failure has no place.
  Result<double> read(std::string_view cell, const ReadingColumn& column) const;

 private:
  std::optional<DecimalMark> mark_;
  bool is_given_;
};

/// A number without a unit, whose last point or comma is the decimal mark.
std::optional<double> parse_plain_number(std::string_view cell);

}  // namespace wattlab::session::importing
