#pragma once

class QWidget;

namespace wattlab::ui {

class KernelPanel;
class Workspace;

/// Gives the panel its Timing, Roofline and Sweep tabs.
void add_measuring_views(KernelPanel& panel);

/// The Runs tab.
QWidget* make_runs_tab(Workspace& workspace);

}  // namespace wattlab::ui
