#pragma once

#include <QWidget>

#include "ui/workbench/pane_layout.h"

class QSplitter;

namespace wattlab::ui {

/// A panel's pages, in panes that the user splits and joins by dragging a tab. No page can change
/// the size of a pane.
///
/// QDockWidget is not used because a dock behind another still counts as visible, and pages put off
/// their work until they are shown.
class Panes : public QWidget {
  Q_OBJECT

 public:
  Panes();
  ~Panes() override;

  /// Adds a page after the others, in the pane of Arguments unless the layout has a place for it.
  void add(QWidget* page, const QString& title);
  /// The same, but just before the page with the title `next` and in its pane.
  void add_before(const QString& next, QWidget* page, const QString& title);
  /// Shows `header` beside the tabs of whichever pane has the page.
  void set_header(QWidget* page, QWidget* header);
  /// Shows or hides a page's tab.
  void offer(QWidget* page, bool offered);
  bool offers(const QString& title) const;
  /// In any letter case. Null if there is none.
  QWidget* page(const QString& title) const;

  /// Brings a page to the front of its pane.
  void bring_forward(QWidget* page);
  /// The same, unless the page in front was asked for or has the focus.
  void suggest(QWidget* page);
  bool is_in_front(const QWidget* page) const { return front_beside(page) == page; }
  /// The page in front of the pane that has this one.
  QWidget* front_beside(const QWidget* page) const;
  /// Each pane's tabs and then its page in front, in reading order.
  std::vector<QWidget*> parts() const;

  const PaneLayout& arrangement() const { return layout_; }
  void arrange(PaneLayout layout);
  /// Puts a page on that side of the pane which has `target`, as dragging its tab does.
  void dock(QWidget* page, const QWidget* target, Side side);

 signals:
  void front_changed();
  /// The user has moved a page or a divider.
  void rearranged();

 protected:
  bool eventFilter(QObject* watched, QEvent* event) override;

 private:
  class Pane;
  class DropMark;

  struct Page {
    QWidget* widget = nullptr;
    QString title;
    /// The title of the page that it joins where the layout does not name it.
    QString companion;
    QWidget* header = nullptr;
    Pane* pane = nullptr;
    bool is_offered = true;
    bool was_asked_for = false;
    /// The offered page with the greatest is in front.
    int turn = 0;
  };

  void insert(std::vector<Page>::iterator place, Page page);
  Page& find(const QWidget* widget);
  void rebuild();
  Pane* make_pane();
  void refresh(Pane& pane);
  void apply_sizes();
  void note_sizes(const QSplitter& splitter);
  void show_menu(Pane& pane, QPoint at);
  void drag_to(QPoint global, bool drops);

  std::vector<Page> pages_;
  PaneLayout layout_;
  QSplitter* columns_ = nullptr;
  std::vector<Pane*> panes_;
  int turns_ = 0;
  QWidget* dragged_ = nullptr;
  DropMark* mark_;
};

}  // namespace wattlab::ui
