#pragma once

#include <algorithm>

namespace wattlab::ui {

/// Fits each column to its contents with some air, and leaves the rest of the width to the last.
template <typename View>
void fit_columns(View& view, int gap = 18) {
  constexpr int widest = 320;
  for (int column = 0; column + 1 < view.model()->columnCount(); ++column) {
    if (view.isColumnHidden(column)) continue;
    view.resizeColumnToContents(column);
    view.setColumnWidth(column, std::min(view.columnWidth(column) + gap, widest));
  }
}

}  // namespace wattlab::ui
