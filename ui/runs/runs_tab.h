#pragma once

#include <QStackedWidget>
#include <optional>
#include <vector>

#include "ui/runs/run_record.h"

class QPushButton;
class QSortFilterProxyModel;
class QTableView;

namespace wattlab::ui {

class DifferenceView;
class RunsModel;
class Workspace;

/// Runs, and how the chosen one differs from the baseline.
class RunsTab : public QStackedWidget {
  Q_OBJECT

 public:
  /// For stored runs, which cannot be renamed.
  RunsTab();
  /// For the window's own runs, which its LiveSession adds.
  explicit RunsTab(Workspace& workspace);

  void add(std::vector<session::StoredRun> runs, bool are_earlier = false);
  /// Oldest first.
  const std::vector<RunRecord>& records() const;
  /// Their numbers, ascending.
  std::vector<int> selected_runs() const;

 signals:
  void restore_requested(const wattlab::lab::Job& job);
  void band_requested(int number);

 protected:
  void showEvent(QShowEvent* event) override;

 private:
  QWidget* make_page();
  QLayout* make_buttons();
  std::optional<int> chosen_row() const;
  void refresh();

  bool is_live_ = false;
  RunsModel* model_;
  QSortFilterProxyModel* sorted_;
  /// These are made with the first run.
  QTableView* table_ = nullptr;
  QPushButton* pin_ = nullptr;
  QPushButton* band_ = nullptr;
  DifferenceView* difference_ = nullptr;
};

}  // namespace wattlab::ui
