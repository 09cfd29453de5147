#pragma once

#include "core/session/session.h"
#include "ui/report/document.h"

namespace wattlab::ui::report {

/// Runs that can be ranked: they gave no wrong answer, on buffers of the same types and shapes.
/// The fastest is first.
using Rivals = std::vector<const session::StoredRun*>;
/// The group with the latest run is first.
std::vector<Rivals> rivals_of(const session::Session& session);

/// Wrong, or with no answer; a run that its user stopped has not failed.
bool has_failed(lab::RunStatus status);

/// Empty unless the sensor gave at least two values in a row.
std::optional<telemetry::Summary> summary_of(const session::DeviceLog& log,
                                             telemetry::Metric metric);

/// Of the readings, if there are any: a run may reach beyond a chosen range.
std::optional<session::TimeRange> span_of(const session::Session& session);

/// What the session shows, in sentences, the most telling first.
std::vector<Finding> findings_of(const session::Session& session);

}  // namespace wattlab::ui::report
