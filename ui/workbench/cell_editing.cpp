#include "ui/workbench/cell_editing.h"

#include <QHeaderView>
#include <QTableView>

#include "ui/common/theme.h"

namespace wattlab::ui {

QVariant Heading::data(int role) const {
  if (role == Qt::DisplayRole) return title;
  return role == Qt::ToolTipRole ? help : QVariant();
}

void edit_cells_in_place(QTableView& table, std::initializer_list<int> stretched) {
  QHeaderView& header = *table.horizontalHeader();
  header.setSectionResizeMode(QHeaderView::ResizeToContents);
  for (const int column : stretched) header.setSectionResizeMode(column, QHeaderView::Stretch);
  header.setDefaultAlignment(Qt::AlignLeft | Qt::AlignVCenter);
  header.setMinimumSectionSize(48);
  table.verticalHeader()->hide();
  table.verticalHeader()->setDefaultSectionSize(table.fontMetrics().height() + 9);
  table.setTextElideMode(Qt::ElideMiddle);
  table.setSelectionMode(QAbstractItemView::SingleSelection);
  table.setWordWrap(false);
  table.setTabKeyNavigation(false);
  table.setEditTriggers(QAbstractItemView::DoubleClicked | QAbstractItemView::EditKeyPressed |
                        QAbstractItemView::AnyKeyPressed);
  table.setContextMenuPolicy(Qt::ActionsContextMenu);
  QAction* clear = table.addAction("C&lear", QKeySequence::Delete, &table, [&table] {
    const QModelIndex cell = table.currentIndex();
    if (cell.flags().testFlag(Qt::ItemIsEditable)) table.model()->setData(cell, QString());
  });
  clear->setShortcutContext(Qt::WidgetShortcut);
}

void commit_cell(QTableView& table) {
  if (table.indexWidget(table.currentIndex()) != nullptr) table.setFocus();
}

QString refusal(const QString& entered, const Failure& reason) {
  return QString("“%1” was not taken: %2").arg(entered, to_qt(reason.message()));
}

}  // namespace wattlab::ui
