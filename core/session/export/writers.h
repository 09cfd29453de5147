#pragma once

#include <nlohmann/json_fwd.hpp>

#include "core/session/session.h"

namespace wattlab::session::exporting {

/// A row for each sample of each device.
std::string samples_csv(const Session& session);
/// A row for each process of each device, about every second.
std::string processes_csv(const Session& session);
/// Lists of cells: the headings, then one for each run, sweep point, side of a comparison, program
/// and phase.
using ResultTable = std::vector<nlohmann::ordered_json>;
ResultTable result_table(const Session& session);
std::string runs_csv(const Session& session);
std::string records_json(const Session& session);
std::string trace_json(const Session& session);

/// A record for each run, sweep, comparison, program, roofline and note. Each has `kind`, and what
/// `--json` prints of it. Those that have them start with `time`, `end` and `name`.
std::vector<nlohmann::ordered_json> event_records(const Session& session);

/// To a thousandth, as `monitor --json` gives it.
void append_reading(std::string& out, double value);
/// Seconds since 1970, to a microsecond.
double rounded_seconds(Timestamp time);

}  // namespace wattlab::session::exporting
