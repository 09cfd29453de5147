#pragma once

#include "core/base/files.h"

namespace wattlab::ui {

/// Makes `folder`, and gives it what a model's text finds through `@model_path`. A file becomes a
/// hard link where the disk allows. A model that cannot be read has no weights to give.
Status copy_weights(const fs::path& model, const fs::path& folder);

}  // namespace wattlab::ui
