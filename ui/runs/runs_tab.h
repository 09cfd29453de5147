#pragma once

#include <QStackedWidget>
#include <optional>

class QPushButton;
class QSortFilterProxyModel;
class QTableView;

namespace wattlab::ui {

class DifferenceView;
class RunsModel;
class Workspace;

/// Every run of every panel, and how the chosen one differs from the baseline.
class RunsTab : public QStackedWidget {
 public:
  explicit RunsTab(Workspace& workspace);

 protected:
  void showEvent(QShowEvent* event) override;

 private:
  QWidget* make_page();
  QLayout* make_buttons();
  std::optional<int> chosen_row() const;
  void restore(int row);
  void refresh();

  Workspace& workspace_;
  RunsModel* model_;
  QSortFilterProxyModel* sorted_;
  /// These are made with the first run.
  QTableView* table_ = nullptr;
  QPushButton* pin_ = nullptr;
  DifferenceView* difference_ = nullptr;
};

}  // namespace wattlab::ui
