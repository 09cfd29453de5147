#pragma once

#include "core/session/session.h"
#include "ui/report/document.h"

namespace wattlab::ui::report {

/// Of each kind. The sections have the rest.
inline constexpr std::size_t most_findings = 4;

/// Runs that can be ranked: they gave no wrong answer, on buffers of the same types and shapes.
/// The fastest is first.
using Rivals = std::vector<const session::StoredRun*>;
/// The group with the latest run is first.
std::vector<Rivals> rivals_of(const session::Session& session);

/// What the session shows, in sentences, the most telling first.
std::vector<Conclusion> findings_of(const session::Session& session);

// comparison_finding.cpp

Conclusion comparison_finding(const session::StoredComparison& stored);

// profiles.cpp

/// Of the latest runs that were profiled by line or by layer.
std::vector<Conclusion> profile_findings(const session::Session& session);

// sweep_finding.cpp

/// Its details are a line each for time, energy and troubles.
Conclusion sweep_finding(const session::StoredSweep& stored);

// reading_findings.cpp

/// Empty unless the sensor gave at least two values in a row.
std::optional<telemetry::Summary> summary_of(const session::DeviceLog& log,
                                             telemetry::Metric metric);

/// Of the readings, if there are any: a run may reach beyond a chosen range.
std::optional<session::TimeRange> span_of(const session::Session& session);

/// Empty if no device gave power.
std::optional<Conclusion> power_finding(const session::Session& session, Seconds length);
/// For readings that give no energy.
Conclusion powerless_finding(const session::Session& session, Seconds length);

}  // namespace wattlab::ui::report
