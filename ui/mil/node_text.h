#pragma once

#include "ui/mil/document.h"

namespace wattlab::ui {

// Both are rich text, with all that comes from the model escaped.

/// The node's name, work and notes, and a link to its line.
QString node_heading(const ModelDocument& document, mil::NodeId id);
/// Its inputs, attributes and outputs, and its text.
QString node_details(const ModelDocument& document, mil::NodeId id);

}  // namespace wattlab::ui
