#pragma once

#include "core/base/files.h"

namespace wattlab::ui {

class NoticeBar;

/// Gives `folder` what the model's text finds through `@model_path`, in the background, and tells
/// how that goes. Closing the document or the window does not stop it.
void copy_weights(const fs::path& model, const fs::path& folder, NoticeBar& notice);

}  // namespace wattlab::ui
