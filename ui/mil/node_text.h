#pragma once

#include "ui/mil/node_layers.h"

namespace wattlab::ui {

// Both are rich text, with all that comes from the model escaped.

/// The node's name, work, figures and notes. It links to "line", and to "rewrite" if it has a cure.
/// `layer` is null without a profile.
QString node_heading(const ModelDocument& document, mil::NodeId id, const Layer* layer);
/// Its inputs, attributes and outputs, and its text.
QString node_details(const ModelDocument& document, mil::NodeId id);

}  // namespace wattlab::ui
