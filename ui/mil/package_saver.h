#pragma once

#include <functional>

#include "core/base/files.h"

namespace wattlab::ui {

class KernelPanel;

/// Writes the model in the editor as a new package, in the background, and tells how that goes.
/// `open` is called if the user then asks to see it. Closing the document does not stop it.
void save_as_package(KernelPanel& panel, const fs::path& package, std::function<void()> open);

}  // namespace wattlab::ui
