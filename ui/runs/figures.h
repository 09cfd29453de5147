#pragma once

#include <span>

#include "core/lab/study/kernel_comparison.h"
#include "core/lab/study/roofline.h"
#include "core/lab/study/sweep.h"
#include "ui/runs/figure.h"

namespace wattlab::ui {

/// A histogram of the samples, with the median marked.
Figure distribution_figure(const lab::Timing& time);

/// A mark's id is the index of its run.
Figure roofline_figure(const lab::Roofline& roofs, std::span<const lab::Placement> runs);
Figure with_latest_run_marked(Figure figure);

// In the figures of a sweep, an id is the index of a point.

/// Time against energy, with the Pareto front.
Figure trade_off_figure(const lab::Sweep& sweep, const lab::Ranking& ranking);

enum class Cost { time, energy };

/// A line over one parameter, a heat map over two, and a ranking of the points over more.
Figure cost_figure(const lab::Sweep& sweep, const lab::Ranking& ranking, Cost cost);

struct NamedRun {
  int number = 0;
  QString name;
  const lab::Run* run = nullptr;
};
/// Each measured run with its interval, by name or, if there are many, by number. Those with a
/// wrong answer are crosses.
Figure runs_figure(std::span<const NamedRun> runs, Cost cost);

/// Each kernel's cost over the baseline's, with its interval. An id is the index of a kernel.
Figure comparison_figure(const lab::KernelComparison& comparison, Cost cost);
/// Whether there is any such ratio.
bool has_ratios(const lab::KernelComparison& comparison, Cost cost);

/// "Time", "Bank conflicts"
QString heading_of(const lab::FigureInfo& figure);

/// "fastest", "lowest energy", both, "best of its size", or nothing.
QString title_of(std::size_t point, const lab::Ranking& ranking);

}  // namespace wattlab::ui
