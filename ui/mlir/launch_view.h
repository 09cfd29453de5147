#pragma once

namespace wattlab::ui {

class KernelPanel;

/// Adds the Launches tab, for MLIR and MIL: the choice to lower as for a GPU, and the launch plan.
/// The Profile tab is offered while that is chosen.
void add_launch_view(KernelPanel& panel);

}  // namespace wattlab::ui
