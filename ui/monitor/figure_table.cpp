#include "ui/monitor/figure_table.h"

#include <QHeaderView>
#include <QStyledItemDelegate>
#include <algorithm>
#include <numeric>

#include "ui/common/widgets.h"
#include "ui/monitor/symbols.h"
#include "ui/monitor/traces.h"

namespace wattlab::ui {
namespace {

constexpr int widest_id = 220;

constexpr int cell_margin = 4;

}  // namespace

/// It takes a fraction of the time of the style's, which counts in a table that is always changing.
class FigureTable::Painter : public QStyledItemDelegate {
 public:
  explicit Painter(FigureTable* table) : QStyledItemDelegate(table), table_(*table) {}

  QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override {
    return {QStyledItemDelegate::sizeHint(option, index).width() + symbol_width,
            option.fontMetrics.height() + 4};
  }

  void paint(QPainter* painter, const QStyleOptionViewItem& option,
             const QModelIndex& index) const override {
    const Row& row = table_.rows_[table_.order_[index.row()]];
    const Cell& cell = row.cells[index.column()];
    const bool is_selected = option.state.testFlag(QStyle::State_Selected);
    painter->setFont(option.font);
    if (is_selected) painter->fillRect(option.rect, option.palette.highlight());
    QRect room = option.rect.adjusted(cell_margin, 0, -cell_margin, 0);
    if (!cell.sparkline.empty()) {
      Trace line{cell.sparkline, blend(option.palette.base().color(), row.colour, 0.7)};
      const float stretch = static_cast<float>(room.width()) / sparkline_columns;
      for (telemetry::TracePoint& point : line.points) point.x *= stretch;
      return draw_traces(*painter, room.adjusted(0, 2, 0, -2), cell.top, {&line, 1});
    }
    if (index.column() == 0) {
      if (!row.symbol.isEmpty())
        draw_symbol(*painter, QPointF(room.left() + 5, room.center().y() + 1), row.symbol,
                    row.colour);
      room.setLeft(room.left() + symbol_width);
    }
    if (cell.text.isEmpty()) return;
    const QFontMetrics& metrics = option.fontMetrics;
    const int spare = room.width() - metrics.horizontalAdvance(cell.text);
    const int indent = table_.columns_[index.column()].is_number ? std::max(spare, 0) : 0;
    painter->setPen(option.palette.color(is_selected ? QPalette::HighlightedText : QPalette::Text));
    painter->drawText(
        room.left() + indent, room.top() + 2 + metrics.ascent(),
        spare >= 0 ? cell.text : metrics.elidedText(cell.text, Qt::ElideRight, room.width()));
  }

 private:
  const FigureTable& table_;
};

FigureTable::FigureTable(std::vector<Column> columns, QWidget* parent)
    : QTreeWidget(parent), columns_(std::move(columns)) {
  setRootIsDecorated(false);
  setUniformRowHeights(true);
  setFrameShape(QFrame::NoFrame);
  setFont(unshaped(font()));
  setItemDelegate(new Painter(this));
  header()->setMinimumSectionSize(20);
  setColumnCount(static_cast<int>(columns_.size()));
  const int letter = fontMetrics().averageCharWidth();
  for (int index = 0; const Column& column : columns_) {
    headerItem()->setText(index, column.heading);
    if (column.is_number) headerItem()->setTextAlignment(index, Qt::AlignRight | Qt::AlignVCenter);
    const int least = fontMetrics().horizontalAdvance(column.heading) + 22;
    const int usual = column.is_number ? 10 : 13;
    setColumnWidth(index++,
                   std::max(least, letter * (column.letters > 0 ? column.letters : usual)));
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
  order_.resize(rows_.size());
  std::iota(order_.begin(), order_.end(), 0);
  if (const int column = header()->sortIndicatorSection(); column >= 0 && column < columnCount()) {
    std::ranges::sort(order_, {}, [&](std::size_t row) {
      const Cell& cell = rows_[row].cells[column];
      return std::tuple(cell.order, cell.text, row);
    });
    if (header()->sortIndicatorOrder() == Qt::DescendingOrder) std::ranges::reverse(order_);
  }
  const auto count = static_cast<int>(rows_.size());
  while (topLevelItemCount() > count) delete takeTopLevelItem(topLevelItemCount() - 1);
  for (int index = 0; index < count; ++index) {
    QTreeWidgetItem* item =
        index < topLevelItemCount() ? topLevelItem(index) : new QTreeWidgetItem(this);
    const Row& row = rows_[order_[index]];
    if (item->text(0) != row.cells[0].text) {
      const int needed = fontMetrics().horizontalAdvance(row.cells[0].text) + symbol_width + 12;
      setColumnWidth(0, std::max(columnWidth(0), std::min(needed, widest_id)));
    }
    for (int column = 0; column < columnCount(); ++column) {
      const QString& text = row.cells[column].text;
      if (item->text(column) == text) continue;
      item->setText(column, text);
      if (!columns_[column].is_number)
        item->setToolTip(column, text.isEmpty() ? text : plain_tooltip(text));
    }
  }
  viewport()->update();
}

}  // namespace wattlab::ui
