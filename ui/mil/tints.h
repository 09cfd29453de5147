#pragma once

#include "ui/common/theme.h"
#include "ui/mil/node_layers.h"

namespace wattlab::ui {

/// What the graph is coloured by. Those from `time` on need a profile.
enum class ColourBy { family, ane, time, range, nonfinite, drift };

struct Colouring {
  const char* title;
  const char* legend;
};

/// In the order of ColourBy.
inline constexpr auto colourings = std::to_array<Colouring>({
    {"Kind of op", ""},
    {"Neural Engine", "Green runs, red fails, and grey is unknown."},
    {"Time", "The strongest colour is the costliest op."},
    {"Range", "The colour grows with the largest magnitude, from 1 to 65504. Red has overflowed."},
    {"Infinities and NaNs", "Red ops give some."},
    {"Drift from f32", "The colour grows from 0.01% to 10%. Red has overflowed."},
});

/// How a node is marked. Its label says in words what its colour shows.
struct Tint {
  Tone tone = Tone::muted;
  /// From 0 to 1.
  double strength = 0;
  QString label;
};

/// By node; empty for ColourBy::family.
std::vector<Tint> tint_nodes(const ModelDocument& document, const NodeLayers& layers, ColourBy by);
Tone tone_of(AneStatus status);

}  // namespace wattlab::ui
