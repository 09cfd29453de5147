#pragma once

#include <QColor>
#include <QTreeWidget>
#include <vector>

namespace wattlab::ui {

/// Rows that begin with a device and its symbol, rewritten in place so that scrolling and the
/// selection survive. A click on a heading sorts.
class FigureTable : public QTreeWidget {
 public:
  struct Cell {
    QString text;
    /// What a column of numbers sorts by.
    double order = 0;
  };
  struct Row {
    QColor colour;
    QString symbol;
    std::vector<Cell> cells;
  };
  struct Column {
    QString heading;
    bool is_number = false;
  };

  explicit FigureTable(std::vector<Column> columns, QWidget* parent = nullptr);

  void set_rows(std::vector<Row> rows);

 private:
  void fill();

  std::vector<Column> columns_;
  std::vector<Row> rows_;
};

}  // namespace wattlab::ui
