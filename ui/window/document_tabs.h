#pragma once

#include <QStackedWidget>
#include <vector>

class QTabWidget;

namespace wattlab::ui {

class KernelPanel;

/// The documents of one of the PTX, MIL and MLIR tabs, each in a panel of its own.
class DocumentTabs : public QStackedWidget {
  Q_OBJECT

 public:
  explicit DocumentTabs(const QString& title);

  /// Adds a button to what is shown while there is no document.
  void offer(const QString& label, QAction* action);

  KernelPanel* current() const;
  std::vector<KernelPanel*> panels() const;
  /// Whether it has ever held a document.
  bool used() const { return used_; }
  void add(KernelPanel* panel);
  void select(KernelPanel& panel);
  /// Selects the document that many places on, going round.
  void step(int places);
  /// Deletes the panel, whatever it holds.
  void remove(KernelPanel& panel);

 signals:
  void current_changed();
  void close_requested(wattlab::ui::KernelPanel* panel);

 private:
  void refresh();

  QTabWidget* tabs_;
  QWidget* buttons_;
  bool used_ = false;
};

}  // namespace wattlab::ui
