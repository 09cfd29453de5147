#include "ui/runs/runs.h"

#include "ui/runs/compare_view.h"
#include "ui/runs/roofline_view.h"
#include "ui/runs/sweep_view.h"
#include "ui/runs/timing_view.h"
#include "ui/workbench/kernel_panel.h"

namespace wattlab::ui {

void add_measuring_views(KernelPanel& panel) {
  Panes& panes = panel.panes();
  auto* timing = new TimingView;
  auto* sweep = new SweepView(panel);
  panes.add(timing, "Timing");
  panes.add(new RooflineView(panel), "Roofline");
  panes.add(sweep, "Sweep");
  auto* compare = new CompareView(panel);
  panes.add(compare, "Compare");

  const auto offer_studies = [&panel, &panes, sweep, compare] {
    const lab::Experiment& experiment = panel.chosen();
    panes.offer(sweep, !experiment.params.empty() || !experiment.sweep.empty());
    panes.offer(compare, panel.experiment().variants.size() > 1);
  };
  offer_studies();
  QObject::connect(&panel, &KernelPanel::opened, timing, [timing] { timing->clear(); });
  QObject::connect(&panel, &KernelPanel::opened, sweep, offer_studies);
  QObject::connect(&panel, &KernelPanel::changed, sweep, offer_studies);
  QObject::connect(&panel, &KernelPanel::ran, timing,
                   [timing](const lab::Job&, const lab::Run& run) { timing->show_run(run); });
  QObject::connect(&panel, &KernelPanel::preparing, timing, [timing](lab::Job& job) {
    if (job.measure) timing->apply_choices(*job.measure);
  });
}

}  // namespace wattlab::ui
