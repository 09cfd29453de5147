#pragma once

#include <functional>

#include "core/session/session.h"

namespace wattlab::session {

/// Gives the row of the `sources` table that holds a text.
using StoreText = std::function<std::int64_t(const std::string& text)>;
/// Empty if there is no such row.
using FindText = std::function<std::optional<std::string>(std::int64_t id)>;

// The JSON in the `details` columns. It leaves out what has a column of its own.

std::string details_of(const DeviceLog& log);
std::string details_of(StoredRun run, const StoreText& store);
std::string details_of(StoredSweep sweep, const StoreText& store);
std::string details_of(StoredComparison comparison, const StoreText& store);
std::string details_of(StoredProgram program);
std::string details_of(lab::Roofline roofs);

// An unknown field is ignored and a missing one keeps its default. Each fails on a field of the
// wrong type, and on values that contradict each other.

Status read_details(std::string_view json, DeviceLog& log);
Status read_details(std::string_view json, StoredRun& run, const FindText& find);
Status read_details(std::string_view json, StoredSweep& sweep, const FindText& find);
Status read_details(std::string_view json, StoredComparison& comparison, const FindText& find);
Status read_details(std::string_view json, StoredProgram& program);
Status read_details(std::string_view json, lab::Roofline& roofs);

}  // namespace wattlab::session
