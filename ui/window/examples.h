#pragma once

#include <QString>
#include <vector>

#include "core/base/files.h"

namespace wattlab::ui {

struct Example {
  fs::path path;
  QString title;
  QString sentence;
};

/// The experiments in a folder of `resources/examples`, in the order of its `order.txt` and then by
/// name. Each opens with the comment "Title: sentence".
std::vector<Example> list_examples(std::string_view folder);

/// Whether the file is one that ships with the program, and so should not be saved over.
bool is_shipped(const fs::path& file);

}  // namespace wattlab::ui
