#include "ui/mil/dot.h"

#include <gvc.h>

#include <array>
#include <memory>
#include <mutex>

extern "C" gvplugin_library_t gvplugin_dot_layout_LTX_library;

namespace wattlab::ui {
namespace {

constexpr double points_per_inch = 72;

/// With dot alone linked in: the usual context would also load Pango and scan the fonts.
GVC_t* dot_context() {
  static const std::array<lt_symlist_t, 2> plugins{
      {{"gvplugin_dot_layout_LTX_library", &gvplugin_dot_layout_LTX_library}, {nullptr, nullptr}}};
  static GVC_t* const context = gvContextPlugins(plugins.data(), 0);
  return context;
}

Agsym_t* declare(Agraph_t* graph, int kind, std::string name, std::string value) {
  return agattr(graph, kind, name.data(), value.data());
}

void set(void* object, Agsym_t* attribute, std::string value) {
  agxset(object, attribute, value.data());
}

std::string inches(double points) { return fmt::format("{:.4f}", points / points_per_inch); }

std::vector<Agnode_t*> add_nodes(Agraph_t* dot, const DotGraph& graph) {
  declare(dot, AGNODE, "shape", "box");
  declare(dot, AGNODE, "fixedsize", "true");
  declare(dot, AGNODE, "label", "");
  Agsym_t* width = declare(dot, AGNODE, "width", "1");
  Agsym_t* height = declare(dot, AGNODE, "height", "1");
  Agsym_t* rank = declare(dot, AGRAPH, "rank", "");
  std::vector<Agnode_t*> nodes;
  for (const DotGraph::Node& node : graph.nodes) {
    Agnode_t* added = nodes.emplace_back(agnode(dot, std::to_string(nodes.size()).data(), 1));
    set(added, width, inches(node.size.width()));
    set(added, height, inches(node.size.height()));
    if (node.layer == DotGraph::Layer::any) continue;
    std::string name = node.layer == DotGraph::Layer::top ? "source" : "sink";
    Agraph_t* layer = agsubg(dot, name.data(), 1);
    set(layer, rank, name);
    agsubnode(layer, added, 1);
  }
  return nodes;
}

QPainterPath path_of(Agedge_t* edge, double height) {
  const auto point = [height](pointf p) { return QPointF(p.x, height - p.y); };
  const splines* curves = ED_spl(edge);
  if (curves == nullptr || curves->size == 0 || curves->list[0].size < 4) {
    QPainterPath straight(point(ND_coord(agtail(edge))));
    straight.lineTo(point(ND_coord(aghead(edge))));
    return straight;
  }
  const std::span points(curves->list[0].list, curves->list[0].size);
  QPainterPath path(point(points[0]));
  for (std::size_t i = 1; i + 2 < points.size(); i += 3) {
    path.cubicTo(point(points[i]), point(points[i + 1]), point(points[i + 2]));
  }
  return path;
}

}  // namespace

Result<DotLayout> run_dot(const DotGraph& graph) {
  // Graphviz keeps its state in globals.
  static std::mutex graphviz;
  const std::scoped_lock lock(graphviz);
  GVC_t* context = dot_context();
  const std::unique_ptr<Agraph_t, int (*)(Agraph_t*)> owner(
      agopen(std::string("model").data(), Agdirected, nullptr), agclose);
  Agraph_t* dot = owner.get();
  declare(dot, AGRAPH, "ranksep", inches(graph.layer_gap));
  declare(dot, AGRAPH, "nodesep", inches(22));
  declare(dot, AGRAPH, "nslimit", "8");
  declare(dot, AGEDGE, "dir", "none");
  const std::vector<Agnode_t*> nodes = add_nodes(dot, graph);
  std::vector<Agedge_t*> edges;
  edges.reserve(graph.edges.size());
  for (const auto& [from, to] : graph.edges) {
    edges.push_back(agedge(dot, nodes[from], nodes[to], nullptr, 1));
  }
  if (gvLayout(context, dot, "dot") != 0) return fail("Graphviz could not lay out the graph");

  DotLayout layout{.size = {GD_bb(dot).UR.x, GD_bb(dot).UR.y}};
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    QRectF& box = layout.boxes.emplace_back(QPointF(), graph.nodes[i].size);
    box.moveCenter({ND_coord(nodes[i]).x, layout.size.height() - ND_coord(nodes[i]).y});
  }
  for (Agedge_t* edge : edges) layout.paths.push_back(path_of(edge, layout.size.height()));
  gvFreeLayout(context, dot);
  return layout;
}

}  // namespace wattlab::ui
