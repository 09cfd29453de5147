#include "ui/mil/node_layers.h"

#include <algorithm>
#include <unordered_map>

#include "ui/common/theme.h"

namespace wattlab::ui {

NodeLayers::NodeLayers(const DocumentPointer& document,
                       std::shared_ptr<const LayerProfile> profile) {
  if (!document || !profile) return;
  profile_ = std::move(profile);
  std::unordered_map<std::string_view, const Layer*> by_name;
  for (const Layer& layer : profile_->layers) by_name[layer.name] = &layer;
  for (const mil::GraphNode& node : document->graph.nodes) {
    layers_.push_back(node.operation != nullptr ? by_name[node.name()] : nullptr);
  }
}

std::optional<mil::NodeId> NodeLayers::node_of(const Layer* layer) const {
  const auto found = std::ranges::find(layers_, layer);
  if (layer == nullptr || found == layers_.end()) return std::nullopt;
  return found - layers_.begin();
}

QString range_text(const Layer& layer) {
  if (!layer.range) return "nothing finite";
  return to_qt(fmt::format("{:.4g} to {:.4g}", layer.range->min, layer.range->max));
}

}  // namespace wattlab::ui
