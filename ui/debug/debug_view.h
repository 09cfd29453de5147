#pragma once

namespace wattlab::ui {

class KernelPanel;

enum class DebugCommand {
  /// Starts, or continues.
  go,
  step_line,
  step_instruction,
  step_back,
  end,
  toggle_breakpoint,
};

/// Gives the panel its Debug tab, and its editor a margin for breakpoints.
void add_debug_view(KernelPanel& panel);
/// Does nothing in a panel without that tab.
void debug(KernelPanel& panel, DebugCommand command);

}  // namespace wattlab::ui
