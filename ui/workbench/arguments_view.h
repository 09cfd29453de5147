#pragma once

#include <QWidget>
#include <functional>

#include "ui/common/theme.h"
#include "ui/workbench/argument_model.h"

class QGridLayout;
class QLineEdit;
class QTableView;
class QVBoxLayout;

namespace wattlab::ui {

class ToneLabel;

/// The Arguments tab: the entry, the launch shape, the parameters and the table of arguments.
class ArgumentsView : public QWidget {
  Q_OBJECT

 public:
  explicit ArgumentsView(lab::Experiment& experiment);

  /// Call after the experiment has changed from outside.
  void reload(const std::vector<Signature>& entries, const std::optional<Signature>& chosen);
  /// The same for a change of signature alone, which must not disturb typing in a field.
  void show_entries(const std::vector<Signature>& entries, const std::optional<Signature>& chosen);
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
  void reload_table(const std::optional<Signature>& chosen);
  void add_field(const QString& label, QWidget* field);
  void add_text_field(const QString& label, const QString& text,
                      const std::function<void(const QString&)>& apply);
  void add_entry_field(const std::optional<Signature>& chosen);
  void add_launch_fields();

  lab::Experiment& experiment_;
  ArgumentModel model_;
  QStringList entry_names_;
  QVBoxLayout* layout_;
  QWidget* fields_ = nullptr;
  QGridLayout* grid_ = nullptr;
  QTableView* table_;
  ToneLabel* advice_;
  QLineEdit* new_param_;
};

}  // namespace wattlab::ui
