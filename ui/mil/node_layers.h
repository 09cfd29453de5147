#pragma once

#include "core/kernel/layers.h"
#include "ui/mil/document.h"

namespace wattlab::ui {

/// A profile's layers, by the nodes of a graph.
class NodeLayers {
 public:
  NodeLayers() = default;
  /// Empty if either is null.
  NodeLayers(const DocumentPointer& document, std::shared_ptr<const LayerProfile> profile);

  const LayerProfile* profile() const { return profile_.get(); }
  /// Null for a node that was not profiled.
  const Layer* at(mil::NodeId node) const {
    return node < layers_.size() ? layers_[node] : nullptr;
  }
  std::optional<mil::NodeId> node_of(const Layer* layer) const;

 private:
  std::shared_ptr<const LayerProfile> profile_;
  std::vector<const Layer*> layers_;
};

/// "−3.2 to 41.5"
QString range_text(const Layer& layer);

}  // namespace wattlab::ui
