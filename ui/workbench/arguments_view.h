#pragma once

#include <QWidget>
#include <functional>

#include "ui/common/theme.h"
#include "ui/workbench/argument_model.h"

class QComboBox;
class QGridLayout;
class QLineEdit;
class QMenu;
class QTableView;
class QToolButton;
class QVBoxLayout;

namespace wattlab::ui {

class LaunchTable;
class ReferenceField;
class ToneLabel;

/// The Arguments tab: the launches, the parameters, the table of arguments and the reference.
class ArgumentsView : public QWidget {
  Q_OBJECT

 public:
  /// It edits `experiment`, which is `whole` with a variant applied.
  ArgumentsView(lab::Experiment& experiment, const lab::Experiment& whole);

  /// Call after the experiment has changed from outside.
  void reload(Declarations declared);
  /// The same for a change of signature alone, which must not disturb typing in a field.
  void show_declarations(Declarations declared);
  /// Adds what a run tells of the launches and the checks. An empty one takes that away.
  void show_run(const lab::Run& run);
  bool has_row(std::string_view output) const { return model_.find_row(output) >= 0; }
  void set_tolerance(std::string_view output, Tolerance tolerance);
  /// Takes what is being typed in a cell, as pressing Enter would.
  void commit_edit();

 signals:
  void edited();
  /// The user asks for a parameter more or less.
  void params_changed(const wattlab::lab::Params& params);

 private:
  void advise(const QString& text, Tone colour);
  void choose_file(ArgumentModel::Column column);
  void take_new_param();
  void reload_table();
  void note_edit();
  void note_rows_edit();
  void fill_add_menu(QMenu& menu);
  void add_struct_field(const ArgumentRow& row);
  bool can_remove(const QModelIndex& cell) const;
  void remove_row();
  void reload_fields();
  /// `is_own` says that the variant has this key.
  void add_field(const QString& label, QWidget* field, bool is_own);
  void add_text_field(const QString& label, const QString& text, bool is_own,
                      const std::function<void(const QString&)>& apply);
  bool needs_entry_field() const;
  void add_entry_field(bool is_own);
  void show_entries();
  void take_entry(const QString& name);
  void add_launch_fields(const lab::LaunchSpec& own);

  lab::Experiment& experiment_;
  const lab::Experiment& whole_;
  Declarations declared_;
  ArgumentModel model_;
  QVBoxLayout* layout_;
  QWidget* fields_ = nullptr;
  QGridLayout* grid_ = nullptr;
  QComboBox* entry_ = nullptr;
  LaunchTable* launches_;
  QTableView* table_;
  ReferenceField* reference_;
  ToneLabel* advice_;
  QToolButton* add_;
  QLineEdit* new_param_;
};

}  // namespace wattlab::ui
