#pragma once

#include <optional>
#include <vector>

#include "core/base/files.h"

class QString;
class QWidget;

namespace wattlab::ui {

class KernelPanel;

std::vector<fs::path> ask_for_files(QWidget* parent, const fs::path& folder);
std::optional<fs::path> ask_for_model_folder(QWidget* parent, const fs::path& folder);
/// Adds `suggestion`'s ending to a name that has none.
std::optional<fs::path> ask_where_to_save(QWidget* parent, const QString& title,
                                          const fs::path& suggestion);

/// Each gives false if the user backed out, or was told why it failed. All three save an example
/// as a copy.
bool save(KernelPanel& panel);
bool save_source_as(KernelPanel& panel);
bool save_experiment_as(KernelPanel& panel);
/// Offers to save unsaved work. True if the panel's contents may be replaced.
bool may_discard(KernelPanel& panel);

/// Shows a failure in a box that does not block. True if there was none.
bool succeeded(const Status& status, QWidget* parent, const QString& otherwise);

}  // namespace wattlab::ui
