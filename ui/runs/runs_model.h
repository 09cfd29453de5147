#pragma once

#include <QAbstractTableModel>
#include <vector>

#include "ui/runs/run_record.h"

namespace wattlab::ui {

/// A row for each run, oldest first. Sort it by Qt::UserRole.
class RunsModel : public QAbstractTableModel {
 public:
  enum Column {
    number,
    name,
    result,
    time,
    time_change,
    energy,
    energy_change,
    device,
    source,
    clock,
    params,
    columns
  };

  using QAbstractTableModel::QAbstractTableModel;

  void add(session::StoredRun run, bool is_earlier = false);
  void forbid_renaming() { can_rename_ = false; }
  const RunRecord& record(int row) const { return records_[row]; }
  const std::vector<RunRecord>& records() const { return records_; }
  std::optional<int> baseline() const { return baseline_; }
  void pin(std::optional<int> row);
  /// The last of the first `rows` that ran the same file and problem in the same conditions.
  std::optional<int> last_like(const lab::Run& run, int rows) const;
  /// The row to compare a run with: the baseline, or else the last like run before it.
  std::optional<int> reference_for(int row) const;

  int rowCount(const QModelIndex& parent = {}) const override;
  int columnCount(const QModelIndex& parent = {}) const override;
  QVariant headerData(int section, Qt::Orientation orientation, int role) const override;
  QVariant data(const QModelIndex& index, int role) const override;
  Qt::ItemFlags flags(const QModelIndex& index) const override;
  bool setData(const QModelIndex& index, const QVariant& value, int role) override;

 private:
  std::optional<lab::Ratio> change_at(const QModelIndex& index) const;
  QString text_at(const QModelIndex& index) const;
  QVariant sort_key_at(const QModelIndex& index) const;
  QVariant colour_at(const QModelIndex& index) const;

  std::vector<RunRecord> records_;
  std::optional<int> baseline_;
  bool can_rename_ = true;
};

}  // namespace wattlab::ui
