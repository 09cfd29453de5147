#include "ui/runs/roofline_view.h"

#include <QBoxLayout>
#include <QPushButton>

#include "core/lab/lab.h"
#include "core/record/verdict.h"
#include "ui/common/progress_line.h"
#include "ui/common/widgets.h"
#include "ui/runs/figures.h"
#include "ui/runs/plot.h"
#include "ui/runs/run_record.h"
#include "ui/workbench/kernel_panel.h"
#include "ui/workbench/run_summary.h"

namespace wattlab::ui {

RooflineView::RooflineView(KernelPanel& panel)
    : panel_(panel),
      plot_(new Plot),
      caption_(new ToneLabel),
      measure_(new QPushButton),
      count_(new QPushButton("Count its work")),
      progress_(new ProgressLine([this] { stop(); })) {
  plot_->setAccessibleName("Roofline");
  plot_->set_explainer([this](int id) { return descriptions_.value(id); });
  caption_->setObjectName("caption");
  caption_->setWordWrap(true);
  measure_->setObjectName("measure");
  count_->setObjectName("count");
  count_->setToolTip("Launch the kernel once on the CPU, counting its operations and bytes");
  auto* foot = new QHBoxLayout;
  foot->addWidget(caption_, 1);
  foot->addWidget(count_, 0, Qt::AlignTop);
  foot->addWidget(measure_, 0, Qt::AlignTop);
  auto* column = new QVBoxLayout(this);
  column->addWidget(plot_, 1);
  column->addWidget(progress_);
  column->addLayout(foot);

  connect(measure_, &QPushButton::clicked, this, &RooflineView::measure_roofs);
  connect(count_, &QPushButton::clicked, this, &RooflineView::count_work);
  connect(&panel, &KernelPanel::ran, this, &RooflineView::note_run);
  connect(&panel, &KernelPanel::start_requested, this, [this](const QWidget* page) {
    if (page != this || measuring_ || counting_) return;
    // One at a time, since counting would disturb the measurement.
    if (!roofs_) return measure_roofs();
    if (!count_->isHidden()) count_work();
  });
  connect(&panel, &KernelPanel::stop_requested, this, &RooflineView::stop);
  connect(&panel, &KernelPanel::opened, this, [this] { note_run({}, {}); });
  refresh();
}

void RooflineView::stop() {
  roof_work_.request_stop();
  count_work_.request_stop();
}

void RooflineView::showEvent(QShowEvent* /*event*/) { follow_device(); }

void RooflineView::note_run(const lab::Job& job, const lab::Run& run) {
  // After a profile, the Summary still shows the run that was measured.
  if (!run.measurement && panel_.summary().has_current_figures()) return refresh();
  count_work_.cancel();
  counting_ = false;
  problem_.clear();
  job_ = job;
  run_ = run.measurement ? std::optional(lab::without_bulk(run)) : std::nullopt;
  if (run_ || isVisible()) follow_device();
  place_latest();
}

void RooflineView::place_latest() {
  constexpr std::size_t most_kept = 20;
  if (const auto placement = run_ ? lab::place(*run_) : std::nullopt) {
    if (placed_.size() == most_kept) {
      placed_.erase(placed_.begin());
      descriptions_.removeFirst();
    }
    placed_.push_back(*placement);
    descriptions_ << to_qt(
        fmt::format("{} {}\n{} at {:.3g} FLOP/B", fs::path(run_->source).filename().string(),
                    lab::describe_params(run_->params),
                    format_si(placement->operations_per_second, "FLOP/s"), placement->intensity));
  }
  refresh();
}

void RooflineView::follow_device() {
  const std::string device = run_ ? run_->device : panel_.device();
  if (device != device_) {
    device_ = device;
    roofs_.reset();
    placed_.clear();
    descriptions_.clear();
    measuring_ = false;
    refresh();
  }
  if (measuring_) return;
  roof_work_.start(
      [device, lab = panel_.workspace().lab()](const std::stop_token&) {
        const Result<ComputeDevice> found = lab::resolve_device(*lab, device, {});
        return found ? lab::cached_roofs(*found, 0) : std::nullopt;
      },
      [this](std::optional<lab::Roofline> roofs) {
        if (roofs) emit panel_.workspace().roofs_known(roofs_.emplace(std::move(*roofs)));
        refresh();
      });
}

void RooflineView::measure_roofs() {
  if (measuring_) return roof_work_.request_stop();
  measuring_ = true;
  problem_.clear();
  roof_work_.start(
      [device = device_,
       lab = panel_.workspace().lab()](const std::stop_token& stop) -> Result<lab::Roofline> {
        return lab::measure_roofs(TRY(lab::resolve_device(*lab, device, {})), 0,
                                  [&](const lab::Job& job) { return lab->run(job, {}, stop); });
      },
      [this](Result<lab::Roofline> roofs) {
        measuring_ = false;
        if (roofs) {
          emit panel_.workspace().roofs_known(roofs_.emplace(std::move(*roofs)));
        } else {
          problem_ = to_qt("The roofline was not measured: " + roofs.error().message());
        }
        refresh();
      });
  refresh();
}

void RooflineView::count_work() {
  counting_ = true;
  count_work_.start(
      [job = job_, run = *run_,
       lab = panel_.workspace().lab()](const std::stop_token& stop) mutable -> Result<lab::Run> {
        TRY(lab::count_work(job, run,
                            [&](const lab::Job& one) { return lab->run(one, {}, stop); }));
        return run;
      },
      [this](Result<lab::Run> counted) {
        counting_ = false;
        if (counted) {
          run_ = std::move(*counted);
        } else {
          problem_ = to_qt("Its work was not counted: " + counted.error().message());
        }
        place_latest();
      });
  refresh();
}

QString RooflineView::caption() const {
  QStringList lines;
  const auto placement = run_ ? lab::place(*run_) : std::nullopt;
  if (!run_) {
    lines << "Press Run to place the kernel.";
  } else if (!placement) {
    lines << "Placing the run needs its “operations” and “bytes”; the experiment can state them.";
  } else {
    lines << to_qt(fmt::format(
        "{} at {:.3g} FLOP/B{}.", format_si(placement->operations_per_second, "FLOP/s"),
        placement->intensity, roofs_ ? ": " + describe_placement(*placement, *roofs_) : ""));
  }
  if (roofs_) {
    lines << to_qt(fmt::format("The bandwidth is {}. The roofline was measured on {}.",
                               format_si(roofs_->bytes_per_second, "B/s"), roofs_->measured_on));
    if (!roofs_->warning.empty())
      lines << to_qt("The roofline may be low: " + roofs_->warning + '.');
  }
  return lines.join('\n');
}

void RooflineView::refresh() {
  if (measuring_) {
    plot_->show_hint("Measuring bandwidth and peak arithmetic…");
  } else if (roofs_) {
    plot_->show_figure(with_latest_run_marked(roofline_figure(*roofs_, placed_)));
  } else {
    plot_->show_hint(
        "A roofline shows whether memory or arithmetic holds a kernel back.\n"
        "Measuring this device's roofline takes a few seconds, once.");
  }
  if (run_ && panel_.summary().has_current_figures() && !panel_.busy()) {
    const auto placement = lab::place(*run_);
    panel_.summary().show_roofline(placement ? &*placement : nullptr, roofs_ ? &*roofs_ : nullptr);
  }
  caption_->setText(problem_.isEmpty() ? caption() : problem_);
  caption_->set_tone(problem_.isEmpty() ? std::nullopt : std::optional(Tone::bad));
  measure_->setText(measuring_ ? "Stop" : (roofs_ ? "Measure again" : "Measure the roofline"));
  count_->setVisible(run_ && launches_a_grid(job_.experiment.language) &&
                     !(run_->fact("operations") && run_->fact("bytes")));
  count_->setEnabled(!counting_);
  measuring_ || counting_ ? progress_->begin(measuring_ ? "Measuring…" : "Counting…")
                          : progress_->end();
}

}  // namespace wattlab::ui
