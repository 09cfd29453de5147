#include "ui/window/file_dialogs.h"

#include <QFileDialog>
#include <QMessageBox>

#include "ui/common/theme.h"
#include "ui/window/examples.h"
#include "ui/workbench/kernel_panel.h"

namespace wattlab::ui {
namespace {

std::optional<fs::path> path_or_nothing(const QString& chosen) {
  if (chosen.isEmpty()) return std::nullopt;
  return chosen.toStdString();
}

/// A shipped example's copy goes to the working folder.
fs::path place_for_copy(const fs::path& original) {
  return is_shipped(original) ? original.filename() : original;
}

/// Where a packaged model's text has to lie for its `@model_path` to find the weights.
fs::path folder_of_weights(const fs::path& model) {
  std::error_code error;
  if (!fs::is_directory(model, error)) return model.parent_path();
  const fs::path inside_package = model / "Data" / "com.apple.CoreML";
  return fs::is_directory(inside_package, error) ? inside_package : model;
}

bool may_overwrite(KernelPanel& panel) {
  return QMessageBox::warning(&panel, "Changed on disk",
                              "Another program has changed this file. Save over its changes?",
                              QMessageBox::Save | QMessageBox::Cancel,
                              QMessageBox::Cancel) == QMessageBox::Save;
}

bool can_save_in_place(const KernelPanel& panel) {
  const std::string& source = panel.experiment().source;
  return !is_shipped(source) && !lab::is_packaged_model(source);
}

}  // namespace

std::optional<fs::path> ask_for_file(QWidget* parent) {
  return path_or_nothing(
      QFileDialog::getOpenFileName(parent, "Open", {},
                                   "Experiments, kernels and models (*.toml *.ptx *.lua *.cu "
                                   "*.mlir *.mil *.mlmodel);;All files (*)"));
}

std::optional<fs::path> ask_for_model_folder(QWidget* parent) {
  return path_or_nothing(
      QFileDialog::getExistingDirectory(parent, "Open a .mlpackage or .mlmodelc"));
}

std::optional<fs::path> ask_where_to_save(QWidget* parent, const QString& title,
                                          const fs::path& suggestion) {
  const QString ending = to_qt(suggestion.extension().string());
  QFileDialog dialog(parent, title, to_qt(suggestion.string()), "*" + ending);
  dialog.setAcceptMode(QFileDialog::AcceptSave);
  dialog.setDefaultSuffix(ending);
  if (dialog.exec() != QDialog::Accepted) return std::nullopt;
  return path_or_nothing(dialog.selectedFiles().value(0));
}

bool save(KernelPanel& panel) {
  if (!can_save_in_place(panel)) {
    if ((panel.source_modified() || !panel.experiment_modified()) && !save_source_as(panel))
      return false;
  } else if (panel.source_modified()) {
    if (panel.source_changed_on_disk() && !may_overwrite(panel)) return false;
    if (!succeeded(panel.save_source(panel.experiment().source), &panel, "It was not saved."))
      return false;
  }
  // The .toml is written anew, without the comments it may have had, so the user is asked where.
  return !panel.experiment_modified() || save_experiment_as(panel);
}

bool save_source_as(KernelPanel& panel) {
  fs::path suggestion = place_for_copy(panel.experiment().source);
  if (lab::is_packaged_model(suggestion)) suggestion = folder_of_weights(suggestion) / "edited.mil";
  const auto path = ask_where_to_save(&panel, "Save the source", suggestion);
  return path && succeeded(panel.save_source(*path), &panel, "It was not saved.");
}

bool save_experiment_as(KernelPanel& panel) {
  const lab::Experiment& experiment = panel.experiment();
  const fs::path suggestion = experiment.path.empty() || is_shipped(experiment.path)
                                  ? place_for_copy(experiment.source).replace_extension(".toml")
                                  : fs::path(experiment.path);
  const auto path = ask_where_to_save(&panel, "Save the arguments as an experiment", suggestion);
  return path && succeeded(panel.save_experiment(*path), &panel, "It was not saved.");
}

bool may_discard(KernelPanel& panel) {
  if (!panel.source_modified() && !panel.experiment_modified()) return true;
  const QString name = to_qt(fs::path(panel.experiment().source).filename().string());
  QMessageBox box(QMessageBox::Question, "Unsaved changes",
                  QString("Save the changes to %1%2?")
                      .arg(panel.source_modified() ? "" : "the arguments of ", name),
                  QMessageBox::Save | QMessageBox::Discard | QMessageBox::Cancel, &panel);
  box.setTextFormat(Qt::PlainText);
  const int answer = box.exec();
  return answer == QMessageBox::Discard || (answer == QMessageBox::Save && save(panel));
}

bool succeeded(const Status& status, QWidget* parent, const QString& otherwise) {
  if (status) return true;
  constexpr qsizetype longest = 2000;
  auto* box = new QMessageBox(QMessageBox::Warning, "Wattlab",
                              otherwise + "\n\n" + to_qt(status.error().text()).left(longest),
                              QMessageBox::Ok, parent);
  box->setTextFormat(Qt::PlainText);
  box->setAttribute(Qt::WA_DeleteOnClose);
  box->open();
  return false;
}

}  // namespace wattlab::ui
