#include "ui/workbench/panes.h"

#include <QBoxLayout>
#include <QMenu>
#include <QMouseEvent>
#include <QPainter>
#include <QPointer>
#include <QSplitter>
#include <QStackedWidget>
#include <QTabBar>

#include "ui/common/theme.h"

namespace wattlab::ui {
namespace {

/// The outer quarters of a pane split it.
Side side_at(QPoint point, const QRect& pane) {
  const double x = 1.0 * (point.x() - pane.left()) / pane.width();
  const double y = 1.0 * (point.y() - pane.top()) / pane.height();
  const auto [distance, side] =
      std::min({std::pair(x, Side::left), std::pair(1 - x, Side::right), std::pair(y, Side::above),
                std::pair(1 - y, Side::below)});
  return distance < 0.25 ? side : Side::within;
}

QRect half_of(const QRect& pane, Side side) {
  return pane.adjusted(
      side == Side::right ? pane.width() / 2 : 0, side == Side::below ? pane.height() / 2 : 0,
      side == Side::left ? -pane.width() / 2 : 0, side == Side::above ? -pane.height() / 2 : 0);
}

/// Gives a splitter's widgets these proportions, whatever its size.
template <typename Part>
void share_out(QSplitter& splitter, const std::vector<Part>& parts, int Part::* size) {
  constexpr int beyond_any_minimum = 100;
  QList<int> sizes;
  for (const Part& part : parts) sizes << part.*size * beyond_any_minimum;
  splitter.setSizes(sizes);
}

/// The reverse. A hidden part keeps its share.
template <typename Part>
void read_shares(const QSplitter& splitter, std::vector<Part>& parts, int Part::* size) {
  const QList<int> sizes = splitter.sizes();
  const double whole = std::max(1, std::reduce(sizes.begin(), sizes.end()));
  for (qsizetype i = 0; i < sizes.size(); ++i) {
    if (sizes[i] > 0) parts[i].*size = std::max(1, qRound(1000 * sizes[i] / whole));
  }
}

/// Keeps no room for its scroll buttons while all of its tabs take less.
class Tabs : public QTabBar {
 public:
  QSize minimumSizeHint() const override {
    return QTabBar::minimumSizeHint().boundedTo(sizeHint());
  }
};

}  // namespace

class Panes::Pane : public QWidget {
 public:
  Pane() {
    tabs->setDrawBase(false);
    tabs->setExpanding(false);
    tabs->setContextMenuPolicy(Qt::CustomContextMenu);
    head->addWidget(tabs, 0, Qt::AlignBottom);
    head->addStretch();
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins({});
    column->setSpacing(1);
    column->setSizeConstraint(QLayout::SetNoConstraint);
    column->addLayout(head);
    column->addWidget(stack, 1);
    stack->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
  }

  QSize sizeHint() const override { return minimumSizeHint(); }
  QSize minimumSizeHint() const override {
    int height = 110;
    for (int page = 0; page < stack->count(); ++page)
      height = std::max(height, stack->widget(page)->minimumHeight() + tabs->sizeHint().height());
    return {200, height};
  }

  QHBoxLayout* head = new QHBoxLayout;
  QTabBar* tabs = new Tabs;
  QStackedWidget* stack = new QStackedWidget;
  /// The page of each tab.
  std::vector<QWidget*> offered;

 protected:
  void paintEvent(QPaintEvent* /*event*/) override {
    QPainter painter(this);
    painter.fillRect(stack->geometry(), palette().base());
    painter.fillRect(0, stack->y() - 1, width(), 1, tone(Tone::grid));
  }
};

class Panes::DropMark : public QWidget {
 public:
  explicit DropMark(QWidget* parent) : QWidget(parent) { hide(); }

 protected:
  void paintEvent(QPaintEvent* /*event*/) override {
    QColor colour = tone(Tone::accent);
    QPainter painter(this);
    painter.setPen(QPen(colour, 2));
    colour.setAlphaF(0.2F);
    painter.setBrush(colour);
    painter.drawRect(rect().adjusted(1, 1, -1, -1));
  }
};

Panes::Panes() : mark_(new DropMark(this)) { (new QVBoxLayout(this))->setContentsMargins({}); }

// The tabs outlive these members.
Panes::~Panes() {
  for (Pane* pane : panes_) {
    pane->tabs->disconnect(this);
    pane->tabs->removeEventFilter(this);
  }
}

void Panes::add(QWidget* page, const QString& title) {
  insert(pages_.end(), {page, title, "Arguments"});
}

void Panes::add_before(const QString& next, QWidget* page, const QString& title) {
  insert(std::ranges::find(pages_, next, &Page::title), {page, title, next});
}

void Panes::insert(std::vector<Page>::iterator place, Page page) {
  const auto companion = std::ranges::find(pages_, page.companion, &Page::title);
  page.pane = companion != pages_.end() ? companion->pane : nullptr;
  page.widget->setParent(this);
  const Page& added = *pages_.insert(place, std::move(page));
  if (added.pane == nullptr) return;
  (find_pane(layout_, added.companion)->pages << added.title).sort();
  added.pane->stack->addWidget(added.widget);
  refresh(*added.pane);
}

Panes::Page& Panes::find(const QWidget* widget) {
  return pages_.at(std::ranges::find(pages_, widget, &Page::widget) - pages_.begin());
}

void Panes::set_header(QWidget* page, QWidget* header) {
  find(page).header = header;
  header->setParent(this);
}

void Panes::offer(QWidget* page, bool offered) {
  Page& found = find(page);
  if (std::exchange(found.is_offered, offered) == offered) return;
  if (!offered) found.turn = 0;
  refresh(*found.pane);
}

bool Panes::offers(const QString& title) const {
  const auto found = std::ranges::find(pages_, page(title), &Page::widget);
  return found != pages_.end() && found->is_offered;
}

QWidget* Panes::page(const QString& title) const {
  const auto found = std::ranges::find_if(pages_, [&](const Page& page) {
    return page.title.compare(title, Qt::CaseInsensitive) == 0;
  });
  return found != pages_.end() ? found->widget : nullptr;
}

void Panes::bring_forward(QWidget* page) {
  Page& found = find(page);
  found.turn = ++turns_;
  found.was_asked_for = true;
  refresh(*found.pane);
}

void Panes::suggest(QWidget* page) {
  const QWidget* front = front_beside(page);
  if (front == nullptr || find(front).was_asked_for || front->isAncestorOf(focusWidget())) return;
  bring_forward(page);
  find(page).was_asked_for = false;
}

QWidget* Panes::front_beside(const QWidget* page) const {
  const auto found = std::ranges::find(pages_, page, &Page::widget);
  if (found == pages_.end() || found->pane->offered.empty()) return nullptr;
  return found->pane->stack->currentWidget();
}

std::vector<QWidget*> Panes::parts() const {
  std::vector<QWidget*> all;
  for (const Pane* pane : panes_) all.insert(all.end(), {pane->tabs, pane->stack->currentWidget()});
  return all;
}

void Panes::arrange(PaneLayout layout) {
  QStringList titles;
  for (const Page& page : pages_) titles << page.title;
  keep_only(layout, titles);
  if (layout.columns.empty()) layout = usual_layout();
  for (const Page& page : pages_) {
    if (find_pane(layout, page.title) != nullptr) continue;
    PaneLayout::Pane* home = find_pane(layout, page.companion);
    (home != nullptr ? *home : layout.columns.back().panes.back()).pages << page.title;
  }
  // The order of the tabs is that of `pages_`, so equal layouts need no rebuilding.
  for (PaneLayout::Column& column : layout.columns) {
    for (PaneLayout::Pane& pane : column.panes) pane.pages.sort();
  }
  if (layout == layout_) return;
  layout_ = std::move(layout);
  rebuild();
}

void Panes::dock(QWidget* page, const QWidget* target, Side side) {
  PaneLayout moved = layout_;
  move_page(moved, find(page).title, find(target).title, side);
  arrange(std::move(moved));
  bring_forward(page);
  emit rearranged();
}

void Panes::rebuild() {
  const QPointer<QWidget> focused = isAncestorOf(window()->focusWidget()) ? focusWidget() : nullptr;
  const auto make_splitter = [this](Qt::Orientation orientation) {
    auto* splitter = new QSplitter(orientation);
    splitter->setChildrenCollapsible(false);
    connect(splitter, &QSplitter::splitterMoved, this, [this, splitter] { note_sizes(*splitter); });
    return splitter;
  };
  for (Pane* pane : std::exchange(panes_, {})) pane->tabs->disconnect(this);
  QSplitter* old = std::exchange(columns_, make_splitter(Qt::Horizontal));
  for (const auto& [panes, width] : layout_.columns) {
    QSplitter* column = make_splitter(Qt::Vertical);
    columns_->addWidget(column);
    for (const auto& [titles, height] : panes) {
      Pane* pane = panes_.emplace_back(make_pane());
      column->addWidget(pane);
      // Each part is taken in turn, which makes that the order of the Tab key.
      for (Page& page : pages_) {
        if (titles.contains(page.title)) page.pane = pane;
        if (page.pane == pane && page.header != nullptr) pane->head->addWidget(page.header, 1);
      }
      for (const Page& page : pages_) {
        if (page.pane == pane) pane->stack->addWidget(page.widget);
      }
    }
  }
  for (Pane* pane : panes_) refresh(*pane);
  if (old != nullptr) {
    old->setParent(nullptr);
    old->deleteLater();  // One of its tabs may be what was dropped.
  }
  layout()->addWidget(columns_);
  columns_->show();
  apply_sizes();
  if (focused && isAncestorOf(focused)) focused->setFocus();
}

Panes::Pane* Panes::make_pane() {
  auto* pane = new Pane;
  pane->tabs->installEventFilter(this);
  const auto choose = [this, pane](int index) {
    if (index >= 0) bring_forward(pane->offered.at(index));
  };
  connect(pane->tabs, &QTabBar::currentChanged, this, choose);
  connect(pane->tabs, &QTabBar::tabBarClicked, this, choose);
  connect(pane->tabs, &QWidget::customContextMenuRequested, this,
          [this, pane](QPoint at) { show_menu(*pane, at); });
  return pane;
}

void Panes::refresh(Pane& pane) {
  std::vector<QWidget*> offered;
  QStringList titles;
  const Page* front = nullptr;
  for (const Page& page : pages_) {
    if (page.pane != &pane || !page.is_offered) continue;
    offered.push_back(page.widget);
    titles << page.title;
    if (front == nullptr || page.turn > front->turn) front = &page;
  }
  {
    const QSignalBlocker quiet(pane.tabs);
    if (std::exchange(pane.offered, offered) != offered) {
      while (pane.tabs->count() > 0) pane.tabs->removeTab(0);
      for (const QString& title : std::as_const(titles)) pane.tabs->addTab(title);
      pane.tabs->setAccessibleName("Pane of " + titles.join(", "));
    }
    if (front != nullptr)
      pane.tabs->setCurrentIndex(static_cast<int>(titles.indexOf(front->title)));
  }
  QWidget* column = pane.parentWidget();
  const bool is_column_empty = std::ranges::none_of(pages_, [column](const Page& page) {
    return page.is_offered && page.pane->parentWidget() == column;
  });
  if (pane.isHidden() != offered.empty() || column->isHidden() != is_column_empty) {
    pane.setHidden(offered.empty());
    column->setHidden(is_column_empty);
    apply_sizes();
  }
  if (front == nullptr || pane.stack->currentWidget() == front->widget) return;
  pane.stack->setCurrentWidget(front->widget);
  emit front_changed();
}

void Panes::apply_sizes() {
  share_out(*columns_, layout_.columns, &PaneLayout::Column::width);
  for (int i = 0; i < columns_->count(); ++i) {
    share_out(*qobject_cast<QSplitter*>(columns_->widget(i)), layout_.columns[i].panes,
              &PaneLayout::Pane::height);
  }
}

void Panes::note_sizes(const QSplitter& splitter) {
  if (&splitter == columns_) read_shares(splitter, layout_.columns, &PaneLayout::Column::width);
  for (int i = 0; i < columns_->count(); ++i) {
    if (columns_->widget(i) == &splitter)
      read_shares(splitter, layout_.columns[i].panes, &PaneLayout::Pane::height);
  }
  emit rearranged();
}

void Panes::show_menu(Pane& pane, QPoint at) {
  const int index = pane.tabs->tabAt(at);
  QWidget* page = index >= 0 ? pane.offered.at(index) : pane.stack->currentWidget();
  auto* menu = new QMenu(this);
  menu->setAttribute(Qt::WA_DeleteOnClose);
  for (const auto& [text, side] : {std::pair("Split to the &left", Side::left),
                                   {"Split to the &right", Side::right},
                                   {"Split &above", Side::above},
                                   {"Split &below", Side::below}}) {
    menu->addAction(text, this, [this, page, chosen = side] { dock(page, page, chosen); })
        ->setEnabled(pane.offered.size() > 1);
  }
  menu->addSeparator();
  for (const Pane* other : panes_) {
    if (other == &pane || other->offered.empty()) continue;
    const QWidget* target = other->stack->currentWidget();
    menu->addAction("Move to the pane of " + find(target).title, this,
                    [this, page, target] { dock(page, target, Side::within); });
  }
  menu->popup(pane.tabs->mapToGlobal(at));
}

bool Panes::eventFilter(QObject* watched, QEvent* event) {
  const auto pane = std::ranges::find(panes_, watched, &Pane::tabs);
  const auto* mouse = dynamic_cast<QMouseEvent*>(event);
  if (pane == panes_.end() || mouse == nullptr) return false;
  if (event->type() == QEvent::MouseButtonPress) {
    const int index = (*pane)->tabs->tabAt(mouse->position().toPoint());
    dragged_ = index >= 0 && mouse->button() == Qt::LeftButton ? (*pane)->offered[index] : nullptr;
    mark_->hide();
  } else if (dragged_ != nullptr) {
    drag_to(mouse->globalPosition().toPoint(), event->type() == QEvent::MouseButtonRelease);
  }
  return false;
}

void Panes::drag_to(QPoint global, bool drops) {
  QWidget* page = drops ? std::exchange(dragged_, nullptr) : dragged_;
  const QPoint point = mapFromGlobal(global);
  const auto area_of = [this](const Pane* pane) {
    return QRect(pane->mapTo(this, QPoint()), pane->size());
  };
  const auto under = std::ranges::find_if(
      panes_, [&](const Pane* pane) { return pane->isVisible() && area_of(pane).contains(point); });
  if (under == panes_.end()) return mark_->hide();
  const Pane& pane = **under;
  const QRect area = area_of(&pane);
  // A click that slips a little below the tabs is still a click.
  const bool is_on_tabs = point.y() < area.top() + pane.stack->y() * 3 / 2;
  const Side side = is_on_tabs ? Side::within : side_at(point, area);
  const bool stays = find(page).pane == &pane && (side == Side::within || pane.offered.size() == 1);
  mark_->setGeometry(half_of(area, side));
  mark_->setVisible(!drops && !stays);
  mark_->raise();
  if (drops && !stays) dock(page, pane.stack->currentWidget(), side);
}

}  // namespace wattlab::ui
