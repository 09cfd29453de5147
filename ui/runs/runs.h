#pragma once

namespace wattlab::ui {

class KernelPanel;

/// Gives the panel its Timing, Roofline, Sweep and Compare tabs.
void add_measuring_views(KernelPanel& panel);

}  // namespace wattlab::ui
