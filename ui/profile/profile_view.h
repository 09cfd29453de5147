#pragma once

namespace wattlab::ui {

class KernelPanel;

/// Gives the panel its Profile tab.
void add_profile_view(KernelPanel& panel);

}  // namespace wattlab::ui
