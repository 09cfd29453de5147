#include "ui/monitor/figure_table.h"

#include <QHeaderView>
#include <algorithm>
#include <numeric>

#include "ui/common/widgets.h"
#include "ui/monitor/symbols.h"

namespace wattlab::ui {
namespace {

constexpr int widest_id = 220;

QPixmap picture_of(const FigureTable::Row& row, const QWidget& table) {
  const double density = table.devicePixelRatio();
  QPixmap picture(QSize(symbol_width, symbol_width) * density);
  picture.setDevicePixelRatio(density);
  picture.fill(Qt::transparent);
  QPainter painter(&picture);
  painter.setFont(table.font());
  draw_symbol(painter, QPointF(symbol_width, symbol_width) / 2, row.symbol, row.colour);
  painter.end();
  return picture;
}

}  // namespace

FigureTable::FigureTable(std::vector<Column> columns, QWidget* parent)
    : QTreeWidget(parent), columns_(std::move(columns)) {
  setRootIsDecorated(false);
  setUniformRowHeights(true);
  setFrameShape(QFrame::NoFrame);
  setIconSize({symbol_width, symbol_width});
  setColumnCount(static_cast<int>(columns_.size()));
  const int letter = fontMetrics().averageCharWidth();
  for (int index = 0; const Column& column : columns_) {
    headerItem()->setText(index, column.heading);
    if (column.is_number) headerItem()->setTextAlignment(index, Qt::AlignRight | Qt::AlignVCenter);
    const int least = fontMetrics().horizontalAdvance(column.heading) + 28;
    setColumnWidth(index++, std::max(least, letter * (column.is_number ? 10 : 13)));
  }
  // The last column stretches, but never shrinks below this.
  setColumnWidth(columnCount() - 1, 0);
  header()->setSectionsClickable(true);
  header()->setSortIndicatorShown(true);
  header()->setSortIndicator(-1, Qt::DescendingOrder);
  connect(header(), &QHeaderView::sortIndicatorChanged, this, &FigureTable::fill);
}

void FigureTable::set_rows(std::vector<Row> rows) {
  rows_ = std::move(rows);
  fill();
}

void FigureTable::fill() {
  std::vector<std::size_t> order(rows_.size());
  std::iota(order.begin(), order.end(), 0);
  if (const int column = header()->sortIndicatorSection(); column >= 0 && column < columnCount()) {
    std::ranges::sort(order, {}, [&](std::size_t row) {
      const Cell& cell = rows_[row].cells[column];
      return std::tuple(cell.order, cell.text, row);
    });
    if (header()->sortIndicatorOrder() == Qt::DescendingOrder) std::ranges::reverse(order);
  }
  const auto count = static_cast<int>(rows_.size());
  while (topLevelItemCount() > count) delete takeTopLevelItem(topLevelItemCount() - 1);
  for (int index = 0; index < count; ++index) {
    QTreeWidgetItem* item =
        index < topLevelItemCount() ? topLevelItem(index) : new QTreeWidgetItem(this);
    const Row& row = rows_[order[index]];
    item->setToolTip(columnCount() - 1, plain_tooltip(row.cells.back().text));
    if (item->data(0, Qt::UserRole) != row.colour || item->text(0) != row.cells[0].text) {
      item->setData(0, Qt::UserRole, row.colour);
      item->setData(0, Qt::DecorationRole, picture_of(row, *this));
      const int needed = fontMetrics().horizontalAdvance(row.cells[0].text) + symbol_width + 16;
      setColumnWidth(0, std::max(columnWidth(0), std::min(needed, widest_id)));
    }
    for (int column = 0; column < columnCount(); ++column) {
      item->setText(column, row.cells[column].text);
      if (columns_[column].is_number)
        item->setTextAlignment(column, Qt::AlignRight | Qt::AlignVCenter);
    }
  }
}

}  // namespace wattlab::ui
