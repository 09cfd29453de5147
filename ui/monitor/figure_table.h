#pragma once

#include <QColor>
#include <QTreeWidget>
#include <vector>

#include "core/telemetry/history/series.h"

namespace wattlab::ui {

/// Rows that begin with a device and its symbol, rewritten in place so that scrolling and the
/// selection survive. A click on a heading sorts.
class FigureTable : public QTreeWidget {
 public:
  static constexpr int sparkline_columns = 80;

  struct Cell {
    QString text;
    /// What a column of numbers sorts by.
    double order = 0;
    /// Drawn in place of text, from 0 up to `top`, over `sparkline_columns`.
    std::vector<telemetry::TracePoint> sparkline;
    double top = 0;
  };
  struct Row {
    QColor colour;
    QString symbol;
    std::vector<Cell> cells;
  };
  struct Column {
    QString heading;
    bool is_number = false;
    /// Its least width; 0 for the usual.
    int letters = 0;
  };

  explicit FigureTable(std::vector<Column> columns, QWidget* parent = nullptr);

  void set_rows(std::vector<Row> rows);

 private:
  class Painter;
  void fill();

  std::vector<Column> columns_;
  /// In the order in which they were given.
  std::vector<Row> rows_;
  /// The row that each line shows.
  std::vector<std::size_t> order_;
};

}  // namespace wattlab::ui
