#pragma once

#include <QStackedWidget>
#include <vector>

class QComboBox;

namespace wattlab::ui {

class KernelPanel;

/// One of the PTX, MIL and MLIR tabs, which shows one of its documents at a time.
class DocumentsTab : public QStackedWidget {
  Q_OBJECT

 public:
  /// `languages` names what it holds, for when it is empty.
  DocumentsTab(const QString& title, const QString& languages);

  /// Adds a button to what is shown while there is no document.
  void offer(const QString& label, QAction* action);
  /// The list of its documents. The caller gives it a parent.
  QComboBox* chooser() const { return chooser_; }

  KernelPanel* current() const;
  std::vector<KernelPanel*> panels() const { return panels_; }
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

 private:
  void refresh();

  std::vector<KernelPanel*> panels_;
  QComboBox* chooser_;
  QWidget* buttons_;
  bool used_ = false;
};

}  // namespace wattlab::ui
