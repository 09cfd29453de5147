#include "ui/workbench/pane_layout.h"

#include <algorithm>

#include "ui/common/screen.h"

namespace wattlab::ui {
namespace {

void drop_empty(PaneLayout& layout) {
  for (PaneLayout::Column& column : layout.columns)
    std::erase_if(column.panes, [](const auto& pane) { return pane.pages.empty(); });
  std::erase_if(layout.columns, [](const auto& column) { return column.panes.empty(); });
}

/// Gives half of a size to a new neighbour.
int halve(int& size) {
  size = std::max(size / 2, 1);
  return size;
}

}  // namespace

PaneLayout tall_results_layout(double source_share) {
  const int source = qRound(1000 * source_share);
  return {{{{{{"Text"}, 630}, {{"Summary"}, 370}}, source}, {{{{"Arguments"}}}, 1000 - source}}};
}

PaneLayout usual_layout(double source_share) {
  if (is_screen_short()) return tall_results_layout(source_share);
  const int source = qRound(1000 * source_share);
  return {{{{{{"Text"}}}, source}, {{{{"Summary"}, 370}, {{"Arguments"}, 630}}, 1000 - source}}};
}

PaneLayout profiling_layout() {
  return {{{{{{"Text"}, 520}, {{"Arguments", "Output"}, 480}}},
           {{{{"Summary"}, 370}, {{"Profile", "Layers"}, 630}}}}};
}

PaneLayout::Pane* find_pane(PaneLayout& layout, const QString& page) {
  for (PaneLayout::Column& column : layout.columns) {
    for (PaneLayout::Pane& pane : column.panes) {
      if (pane.pages.contains(page)) return &pane;
    }
  }
  return nullptr;
}

void move_page(PaneLayout& layout, const QString& page, const QString& target, Side side) {
  PaneLayout::Pane* from = find_pane(layout, page);
  PaneLayout::Pane* to = find_pane(layout, target);
  if (from == nullptr || to == nullptr) return;
  from->pages.removeAll(page);
  const auto is_target = [to](const PaneLayout::Pane& pane) { return &pane == to; };
  const auto column = std::ranges::find_if(
      layout.columns, [&](const auto& each) { return std::ranges::any_of(each.panes, is_target); });
  if (side == Side::within) {
    to->pages << page;
  } else if (side == Side::above || side == Side::below) {
    const auto place = std::ranges::find_if(column->panes, is_target);
    column->panes.insert(place + (side == Side::below ? 1 : 0), {{page}, halve(to->height)});
  } else {
    layout.columns.insert(column + (side == Side::right ? 1 : 0),
                          {{PaneLayout::Pane{{page}}}, halve(column->width)});
  }
  drop_empty(layout);
}

void keep_only(PaneLayout& layout, QStringList pages) {
  for (PaneLayout::Column& column : layout.columns) {
    for (PaneLayout::Pane& pane : column.panes) {
      for (const QString& page : std::exchange(pane.pages, {})) {
        if (pages.removeOne(page)) pane.pages << page;
      }
    }
  }
  drop_empty(layout);
}

}  // namespace wattlab::ui
