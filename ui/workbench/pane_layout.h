#pragma once

#include <QStringList>
#include <vector>

namespace wattlab::ui {

/// Columns of panes, each of which holds pages as tabs. Only the proportions of the sizes count.
struct PaneLayout {
  struct Pane {
    QStringList pages;
    int height = 500;

    bool operator==(const Pane&) const = default;
  };

  struct Column {
    std::vector<Pane> panes;
    int width = 500;

    bool operator==(const Column&) const = default;
  };

  std::vector<Column> columns;

  bool operator==(const PaneLayout&) const = default;
};

/// Where a page goes, as seen from a pane.
enum class Side { within, left, right, above, below };

/// The source on the left with that share of the width, and the summary above the other results.
PaneLayout usual_layout(double source_share = 0.5);
/// The source, the output and the profile, all at once.
PaneLayout profiling_layout();
/// The Summary under the source, and the other pages beside both. It is usual on a short screen.
PaneLayout tall_results_layout(double source_share = 0.5);

/// Null if no pane has that page.
PaneLayout::Pane* find_pane(PaneLayout& layout, const QString& page);
/// Puts `page` on that side of the pane which has `target`.
void move_page(PaneLayout& layout, const QString& page, const QString& target, Side side);
/// Drops each page that is not among `pages` or is named twice, and what is then empty.
void keep_only(PaneLayout& layout, QStringList pages);

}  // namespace wattlab::ui
