#pragma once

#include "core/base/process.h"
#include "core/lab/study/roofline.h"
#include "core/lab/study/usage.h"
#include "core/record/fields.h"

namespace wattlab::lab {

// The lists of fields that sessions share with links to other machines, or with caches.

void visit(Fields& field, ComputeDevice& device);
void visit(Fields& field, Exit& exit);
void visit(Fields& field, Roofline& roofs);
void visit(Fields& field, Usage& usage);
void visit(Fields& field, telemetry::Absence& absence);
void visit(Fields& field, telemetry::DeviceInfo& info);
void visit(Fields& field, std::map<telemetry::Metric, telemetry::Absence>& absences);

struct PointFigures {
  Seconds time{};
  /// Half the 95% interval, as a part of the time.
  std::optional<double> time_error;
  int samples = 0;
  std::optional<Joules> energy;
  Joules energy_error;
};

/// What is kept of a sweep's point besides its run, and all that Wattlab 0.1 kept of it.
struct PointSummary {
  /// The swept parameters alone.
  Params params;
  RunStatus status = RunStatus::ok;
  bool checked = false;
  std::string remark;
  std::optional<PointFigures> figures;
};

PointSummary summarize(const Run& point, std::span<const SweepAxis> axes);
/// The run of a point of `job` that has only a summary. What that does not tell stays empty.
Run run_of(const PointSummary& summary, const Job& job);

}  // namespace wattlab::lab
