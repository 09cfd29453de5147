#include "ui/data/tensor_table.h"

#include <QApplication>
#include <QClipboard>
#include <QGridLayout>
#include <QHeaderView>
#include <QKeyEvent>
#include <QScopedValueRollback>
#include <QScrollBar>
#include <QTableView>

#include "ui/common/theme.h"
#include "ui/data/labels.h"
#include "ui/data/slow_work.h"

namespace wattlab::ui {
namespace {

QString cells_text(const Sheet& sheet, Stretch rows, Stretch columns, const Watch& watch) {
  std::string text;
  for (std::size_t row = rows.first; row < rows.end(); ++row) {
    if (!watch.goes_on(row - rows.first, rows.count)) break;
    if (row > rows.first) text += '\n';
    for (std::size_t column = columns.first; column < columns.end(); ++column) {
      const std::optional<std::size_t> index = sheet.index_at(row, column);
      if (!index) break;
      if (column > columns.first) text += '\t';
      text += sheet.text(*index, column);
    }
  }
  return to_qt(text);
}

std::size_t minus_or_zero(std::size_t from, std::size_t amount) {
  return from - std::min(from, amount);
}

}  // namespace

TensorTable::TensorTable(const QString& name, const QString& title)
    : model_(new TensorModel(this)),
      view_(new QTableView),
      down_(new QScrollBar(Qt::Vertical)),
      across_(new QScrollBar(Qt::Horizontal)),
      copying_(new SlowWork) {
  view_->setObjectName(name);
  view_->setAccessibleName(title);
  view_->setModel(model_);
  view_->setFont(code_font());
  view_->setWordWrap(false);
  view_->setTabKeyNavigation(false);
  view_->setSelectionMode(QAbstractItemView::ContiguousSelection);
  view_->setVerticalScrollMode(QAbstractItemView::ScrollPerItem);
  view_->setHorizontalScrollMode(QAbstractItemView::ScrollPerItem);
  view_->setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  view_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  view_->setMinimumHeight(3 * view_->fontMetrics().height());
  view_->verticalHeader()->setSectionResizeMode(QHeaderView::Fixed);
  view_->verticalHeader()->setDefaultSectionSize(view_->fontMetrics().height() + 6);
  view_->verticalHeader()->setDefaultAlignment(Qt::AlignRight | Qt::AlignVCenter);
  view_->installEventFilter(this);
  view_->setContextMenuPolicy(Qt::ActionsContextMenu);
  connect(view_->addAction("&Copy"), &QAction::triggered, this, &TensorTable::copy);
  down_->setAccessibleName("Rows");
  across_->setAccessibleName("Columns");

  auto* grid = new QGridLayout(this);
  grid->setContentsMargins({});
  grid->setSpacing(0);
  grid->addWidget(view_, 0, 0);
  grid->addWidget(down_, 0, 1);
  grid->addWidget(across_, 1, 0);
  grid->addWidget(copying_, 2, 0, 1, 2);

  for (const Qt::Orientation along : {Qt::Vertical, Qt::Horizontal}) {
    const auto follow = [this, along] { follow_inner_bar(along); };
    // Queued, as the page must not turn in the middle of the view's own scrolling.
    connect(inner_bar(along), &QScrollBar::valueChanged, this, follow, Qt::QueuedConnection);
    connect(inner_bar(along), &QScrollBar::rangeChanged, this, follow, Qt::QueuedConnection);
    connect(outer_bar(along), &QScrollBar::valueChanged, this, [this, along](int value) {
      if (!moving_) scroll_to(along, value * grain(along));
    });
    outer_bar(along)->hide();
  }
  const auto announce = [this](const QModelIndex& cell) {
    const std::optional<std::size_t> element = model_->element_at(cell);
    if (element && !moving_) emit chosen(*element);
  };
  connect(view_->selectionModel(), &QItemSelectionModel::currentChanged, this, announce);
  connect(view_, &QTableView::pressed, this, announce);
  connect(view_, &QTableView::clicked, this, [this](const QModelIndex& cell) {
    const std::optional<std::size_t> element = model_->element_at(cell);
    if (element && QGuiApplication::keyboardModifiers() == Qt::NoModifier) emit clicked(*element);
  });
}

QScrollBar* TensorTable::inner_bar(Qt::Orientation along) const {
  return along == Qt::Vertical ? view_->verticalScrollBar() : view_->horizontalScrollBar();
}

QScrollBar* TensorTable::outer_bar(Qt::Orientation along) const {
  return along == Qt::Vertical ? down_ : across_;
}

std::size_t TensorTable::grain(Qt::Orientation along) const {
  return (model_->total(along) >> 30) + 1;
}

void TensorTable::show_sheet(Sheet sheet) {
  model_->show(std::move(sheet));
  fit_sections();
  for (const Qt::Orientation along : {Qt::Vertical, Qt::Horizontal}) follow_inner_bar(along);
}

void TensorTable::fit_sections() {
  const Sheet& sheet = model_->sheet();
  const Values& values = sheet.slice.values();
  const bool paired = sheet.form == Sheet::Form::side_by_side;
  const auto room_for = [&](qsizetype letters) {
    return view_->fontMetrics().horizontalAdvance(QString(letters, '0')) + 12;
  };
  const bool wide = size_of(values.got.type()) == 8 && (paired || values.are_integers());
  const bool narrow = size_of(values.got.type()) <= 2 && values.are_integers();
  const bool fills =
      !wide && sheet.form != Sheet::Form::matrix && sheet.columns() >= 3 && sheet.columns() <= 4;
  QHeaderView* header = view_->horizontalHeader();
  header->setDefaultSectionSize(room_for(wide ? 22 : (narrow ? 6 : 12)));
  header->setSectionResizeMode(fills ? QHeaderView::Stretch : QHeaderView::Interactive);
  // Qt would size the labels by those on the first page.
  const std::size_t last = minus_or_zero(sheet.slice.size(), 1);
  const QString longest =
      paired ? "✗ " + place_text(values, last)
             : QString::number(sheet.form == Sheet::Form::folded ? last : sheet.rows());
  view_->verticalHeader()->setFixedWidth(room_for(longest.size()));
}

void TensorTable::follow_inner_bar(Qt::Orientation along) {
  const QScrollBar* inner = inner_bar(along);
  const Stretch page = model_->page(along);
  const std::size_t off_page = model_->total(along) - page.count;
  const std::size_t first = page.first + inner->value();
  const auto margin = static_cast<int>(page.count / 10);
  if ((inner->value() < margin && page.first > 0) ||
      (inner->value() > inner->maximum() - margin && page.first < off_page)) {
    scroll_to(along, first);
  }
  const QScopedValueRollback guard(moving_, true);
  QScrollBar* outer = outer_bar(along);
  const std::size_t each = grain(along);
  outer->setRange(0, static_cast<int>((off_page + inner->maximum() + each - 1) / each));
  outer->setPageStep(inner->pageStep());
  outer->setValue(static_cast<int>(first / each));
  outer->setVisible(outer->maximum() > 0);
}

void TensorTable::scroll_to(Qt::Orientation along, std::size_t first) {
  const QScopedValueRollback guard(moving_, true);
  const Stretch before = model_->page(along);
  if (first < before.first + before.count / 4 || first > before.first + before.count / 2) {
    model_->turn_page(along, minus_or_zero(first, before.count / 3));
  }
  const std::size_t start = model_->page(along).first;
  if (start != before.first) {
    // The current cell keeps its element, if that is still on the page.
    const QModelIndex cell = view_->currentIndex();
    const auto shift =
        static_cast<int>(std::clamp<std::int64_t>(before.first - start, -INT_MAX / 2, INT_MAX / 2));
    view_->selectionModel()->setCurrentIndex(along == Qt::Vertical
                                                 ? cell.siblingAtRow(cell.row() + shift)
                                                 : cell.siblingAtColumn(cell.column() + shift),
                                             QItemSelectionModel::ClearAndSelect);
  }
  inner_bar(along)->setValue(static_cast<int>(first - start));
}

void TensorTable::make_current(std::size_t row, std::size_t column) {
  for (const auto& [along, nth] : {std::pair{Qt::Vertical, row}, {Qt::Horizontal, column}}) {
    const Stretch page = model_->page(along);
    if (nth < page.first || nth >= page.end()) scroll_to(along, nth);
  }
  const QScopedValueRollback guard(moving_, true);
  const QModelIndex cell =
      model_->index(static_cast<int>(row - model_->page(Qt::Vertical).first),
                    static_cast<int>(column - model_->page(Qt::Horizontal).first));
  view_->selectionModel()->setCurrentIndex(cell, QItemSelectionModel::ClearAndSelect);
  view_->scrollTo(cell, QAbstractItemView::PositionAtCenter);
}

void TensorTable::mark(std::size_t index) {
  const Sheet& sheet = model_->sheet();
  const std::optional<std::size_t> position = sheet.slice.position_of(index);
  if (!position) return;
  const std::size_t width = sheet.form == Sheet::Form::side_by_side ? 1 : sheet.slice.width();
  make_current(*position / width, *position % width);
}

void TensorTable::copy() {
  const QItemSelection selection = view_->selectionModel()->selection();
  if (selection.empty()) return;
  // Selecting all of a page, as Ctrl+A and the headers do, means all of the sheet.
  const auto selected = [&](Qt::Orientation along, int first, std::size_t count) {
    const Stretch page = model_->page(along);
    return count == page.count ? Stretch{0, model_->total(along)}
                               : Stretch{page.first + first, count};
  };
  const Stretch rows = selected(Qt::Vertical, selection[0].top(), selection[0].height());
  const Stretch columns = selected(Qt::Horizontal, selection[0].left(), selection[0].width());
  if (rows.count * columns.count > most_copied) {
    return emit noticed(QString("At most %1 cells can be copied; save as .npy instead.")
                            .arg(count_text(most_copied)));
  }
  copying_->start(
      "Copying…",
      [sheet = model_->sheet(), rows, columns](const Watch& watch) {
        return cells_text(sheet, rows, columns, watch);
      },
      [](const QString& text) { QApplication::clipboard()->setText(text); });
}

bool TensorTable::handle_key(const QKeyEvent& key) {
  if (key.matches(QKeySequence::Copy)) {
    copy();
    return true;
  }
  const Sheet& sheet = model_->sheet();
  const bool home = key.key() == Qt::Key_Home;
  if ((!home && key.key() != Qt::Key_End) || key.modifiers().testFlag(Qt::ShiftModifier) ||
      sheet.rows() == 0) {
    return false;
  }
  if (key.modifiers().testFlag(Qt::ControlModifier)) {
    mark(sheet.slice.index_at(home ? 0 : sheet.slice.size() - 1));
  } else {
    make_current(model_->page(Qt::Vertical).first + std::max(view_->currentIndex().row(), 0),
                 home ? 0 : sheet.columns() - 1);
  }
  if (const auto element = model_->element_at(view_->currentIndex())) emit chosen(*element);
  return true;
}

bool TensorTable::eventFilter(QObject* /*watched*/, QEvent* event) {
  if (event->type() == QEvent::FocusIn && !view_->currentIndex().isValid()) {
    // Qt would choose the page's first cell, as if the user had.
    const QScopedValueRollback guard(moving_, true);
    view_->selectionModel()->setCurrentIndex(view_->indexAt({}), QItemSelectionModel::NoUpdate);
  }
  if (event->type() == QEvent::ShortcutOverride &&
      static_cast<QKeyEvent*>(event)->matches(QKeySequence::Copy)) {
    event->accept();
    return true;
  }
  return event->type() == QEvent::KeyPress && handle_key(*static_cast<QKeyEvent*>(event));
}

}  // namespace wattlab::ui
