#pragma once

#include "core/session/session.h"
#include "ui/report/picture/drawing.h"
#include "ui/runs/figures.h"

/// The charts of a session. One with nothing to show is empty.
namespace wattlab::ui::report {

using MaybeDrawing = std::optional<Drawing>;

MaybeDrawing timeline_chart(const session::Session& session, int width);
MaybeDrawing runs_chart(const session::Session& session, Cost cost, QSize size);
MaybeDrawing timing_chart(const session::StoredRun& run, QSize size);
MaybeDrawing cost_chart(const lab::Sweep& sweep, Cost cost, QSize size);
MaybeDrawing trade_off_chart(const lab::Sweep& sweep, QSize size);
MaybeDrawing comparison_chart(const lab::KernelComparison& comparison, Cost cost, QSize size);
MaybeDrawing roofline_chart(const session::Session& session, const lab::Roofline& roofs,
                            QSize size);

struct PlacedRun {
  std::string name;
  lab::Placement placement;
};
/// The runs with a right answer that can stand under these roofs.
std::vector<PlacedRun> runs_under(const session::Session& session, const lab::Roofline& roofs);

/// By a name such as "timeline" or "timing:3". Fails with the names that the session has.
Result<Drawing> named_chart(const session::Session& session, std::string_view name);

}  // namespace wattlab::ui::report
