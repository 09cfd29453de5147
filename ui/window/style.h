#pragma once

namespace wattlab::ui {

/// Gives every widget flat surfaces, hairlines and one accent, in the colours of the palette.
void install_style();

}  // namespace wattlab::ui
