#include "ui/window/file_dialogs.h"

#include <QAbstractButton>
#include <QFileDialog>
#include <QMessageBox>

#include "ui/common/saving.h"
#include "ui/common/shipped.h"
#include "ui/common/theme.h"
#include "ui/mil/weights_copy.h"
#include "ui/window/examples.h"
#include "ui/workbench/kernel_document.h"
#include "ui/workbench/kernel_panel.h"

namespace wattlab::ui {
namespace {

std::optional<fs::path> path_or_nothing(const QString& chosen) {
  if (chosen.isEmpty()) return std::nullopt;
  return chosen.toStdString();
}

/// A packaged model is a folder, but going into it can only mean that it is wanted.
class OpenDialog : public QFileDialog {
 public:
  OpenDialog(QWidget* parent, const QString& title, const QString& folder, const QString& filters)
      : QFileDialog(parent, title, folder, filters) {
    setFileMode(ExistingFiles);
    connect(this, &QFileDialog::directoryEntered, this, &OpenDialog::take_package);
  }

  std::optional<fs::path> package;

 protected:
  void accept() override {
    if (selectedFiles().size() != 1 || !take_package(selectedFiles().front()))
      QFileDialog::accept();
  }

 private:
  bool take_package(const QString& name) {
    const fs::path path = QDir::cleanPath(name).toStdString();
    std::error_code ignored;
    if (!lab::is_packaged_model(path) || !fs::is_directory(path, ignored)) return false;
    // Earlier releases saved edited text in these places, which must stay within reach.
    for (const char* edited : {"edited.mil", "Data/com.apple.CoreML/edited.mil"}) {
      if (fs::exists(path / edited, ignored)) return false;
    }
    package = path;
    setDirectory(to_qt(path.parent_path().string()));
    done(Accepted);
    return true;
  }
};

int ask(QWidget& parent, const QString& title, const QString& question,
        QMessageBox::StandardButtons buttons, QMessageBox::StandardButton usual) {
  QMessageBox box(QMessageBox::Question, title, question, buttons, &parent);
  box.setTextFormat(Qt::PlainText);
  box.setDefaultButton(usual);
  if (QAbstractButton* save = box.button(QMessageBox::Save)) save->setText("&Save");
  if (QAbstractButton* discard = box.button(QMessageBox::Discard)) discard->setText("&Discard");
  return box.exec();
}

bool may_save_anyway(KernelPanel& panel, const QString& title, const QString& question) {
  return ask(panel, title, question, QMessageBox::Save | QMessageBox::Cancel,
             QMessageBox::Cancel) == QMessageBox::Save;
}

bool may_overwrite(KernelPanel& panel, const fs::path& file) {
  return may_save_anyway(
      panel, "Changed on disk",
      QString("%1 has changed on disk since it was read. Save over those changes?")
          .arg(file_name(file)));
}

bool saved(const Status& status, KernelPanel& panel) {
  return succeeded(status, &panel, "It was not saved. Your edits are still here.");
}

std::optional<fs::path> ask_for_own_place(KernelPanel& panel, const QString& title,
                                          const fs::path& suggestion) {
  auto path = ask_where_to_save(&panel, title, suggestion);
  if (!path || !is_shipped(*path)) return path;
  saved(fail(Location{*path}, "this folder belongs to Wattlab; choose another"), panel);
  return std::nullopt;
}

/// The dialog has asked about the file that was named, but not about those that come with it.
bool may_replace_companions(KernelPanel& panel, const ExampleCopy& plan, const fs::path& named) {
  QStringList taken;
  const auto note = [&](const fs::path& file) {
    std::error_code ignored;
    if (file != named && fs::exists(file, ignored)) taken << to_qt(file.string());
  };
  note(plan.experiment.path);
  note(plan.source);
  for (const auto& [from, to] : plan.inputs) note(to);
  return taken.isEmpty() ||
         may_save_anyway(panel, "Replace files", "Saving would replace:\n\n" + taken.join('\n'));
}

bool save_copy(KernelPanel& panel) {
  const fs::path name = panel.document().path().filename().replace_extension(".toml");
  const auto path = ask_for_own_place(panel, "Save the experiment, with its files beside it", name);
  if (!path) return false;
  // People also name the source, or give a name with a dot in it.
  fs::path toml = *path;
  if (const auto language = lab::language_of(toml); language == panel.chosen().language) {
    toml.replace_extension();
  }
  if (!lab::is_experiment_file(toml)) toml += ".toml";
  const ExampleCopy plan = plan_copy(panel.experiment(), panel.chosen().source, toml);
  std::vector<fs::path> outputs{plan.experiment.path, plan.source};
  for (const auto& [from, to] : plan.inputs) outputs.push_back(to);
  return may_write(&panel, outputs) && may_replace_companions(panel, plan, *path) &&
         saved(copy_inputs(plan), panel) && saved(panel.document().save_as(plan.experiment), panel);
}

/// The text and the weights go in a new folder, so that they outlive the package's next export.
bool save_text_of_package(KernelPanel& panel) {
  const fs::path package = panel.chosen().source;
  const auto named =
      ask_for_own_place(panel, "Save the text, in a folder of this name with the weights",
                        package.parent_path() / (package.stem().string() + "_edited.mil"));
  if (!named) return false;
  const fs::path folder = fs::path(*named).replace_extension();
  if (std::error_code error; !fs::create_directory(folder, error)) {
    return saved(fail(Location{folder}, "cannot make the folder: {}",
                      error ? error.message() : "it is already there; choose another name"),
                 panel);
  }
  const fs::path text = folder / (folder.filename().string() + ".mil");
  if (!saved(panel.document().save_source(text), panel)) return false;
  copy_weights(package, folder, *panel.notice());
  return true;
}

bool save_other_sources(KernelPanel& panel) {
  KernelDocument& document = panel.document();
  while (!document.set_aside().empty()) {
    const fs::path source = document.set_aside().front().path;
    if (is_shipped(source) || lab::is_packaged_model(source)) {
      return saved(fail(Location{source}, "this needs another name; choose its variant, and save"),
                   panel);
    }
    if (document.source_changed_on_disk(source) && !may_overwrite(panel, source)) return false;
    if (!saved(document.save_set_aside(source), panel)) return false;
  }
  return true;
}

bool save_source_if_modified(KernelPanel& panel) {
  KernelDocument& document = panel.document();
  const fs::path source = document.chosen().source;
  if (!document.source_modified()) return true;
  if (is_shipped(source) || lab::is_packaged_model(source)) return save_source_as(panel);
  return (!document.source_changed_on_disk(source) || may_overwrite(panel, source)) &&
         saved(document.save_source(source), panel);
}

}  // namespace

std::vector<fs::path> ask_for_files(QWidget* parent, const fs::path& folder) {
  QString kernels = "*.toml *.mlmodel";
  for (const lab::LanguageInfo& language : lab::languages) {
    for (const std::string_view ending : language.extensions) {
      if (!ending.empty()) kernels += " *" + to_qt(ending);
    }
  }
  const QString logs = "*.csv *.txt *.log";
  const QString filters = QString(
                              "All that Wattlab opens (%1 *.wattlab %2);;"
                              "Experiments, kernels and models (%1);;Sessions (*.wattlab);;"
                              "Logs of other tools (%2);;All files (*)")
                              .arg(kernels, logs);
  OpenDialog dialog(parent, "Open", to_qt(folder.string()), filters);
  if (dialog.exec() != QDialog::Accepted) return {};
  if (dialog.package) return {*dialog.package};
  std::vector<fs::path> files;
  for (const QString& file : dialog.selectedFiles()) files.emplace_back(file.toStdString());
  return files;
}

std::optional<fs::path> ask_for_model_folder(QWidget* parent, const fs::path& folder) {
  return path_or_nothing(QFileDialog::getExistingDirectory(parent, "Open a .mlpackage or .mlmodelc",
                                                           to_qt(folder.string())));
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
  panel.commit_edit();
  KernelDocument& document = panel.document();
  if (is_shipped(document.path())) return save_copy(panel);
  if (!save_source_if_modified(panel) || !save_other_sources(panel)) return false;
  if (!document.experiment_modified()) return true;
  const fs::path toml = document.experiment().path;
  if (toml.empty()) return save_experiment_as(panel);
  return (!document.experiment_changed_on_disk() || may_overwrite(panel, toml)) &&
         saved(document.save_experiment(toml), panel);
}

bool save_source_as(KernelPanel& panel) {
  panel.commit_edit();
  if (is_shipped(panel.document().path())) return save_copy(panel);
  fs::path suggestion = panel.chosen().source;
  if (is_shipped(suggestion)) suggestion = suggestion.filename();
  if (lab::is_packaged_model(suggestion)) return save_text_of_package(panel);
  const auto path = ask_for_own_place(panel, "Save the source", suggestion);
  return path && may_write(&panel, {*path}, {panel.chosen().source}) &&
         saved(panel.document().save_source(*path), panel);
}

bool save_experiment_as(KernelPanel& panel) {
  panel.commit_edit();
  KernelDocument& document = panel.document();
  if (is_shipped(document.path())) return save_copy(panel);
  const auto path =
      ask_for_own_place(panel, "Save as an experiment", document.path().replace_extension(".toml"));
  return path && may_write(&panel, {*path}, {document.experiment().path}) &&
         save_source_if_modified(panel) && save_other_sources(panel) &&
         saved(document.save_experiment(*path), panel);
}

bool may_discard(KernelPanel& panel) {
  if (!panel.document().modified()) return true;
  QStringList names;
  if (panel.source_modified()) names << file_name(panel.chosen().source);
  for (const SourceSetAside& other : panel.document().set_aside()) names << file_name(other.path);
  if (names.isEmpty()) names << "the arguments of " + file_name(panel.chosen().source);
  const int answer =
      ask(panel, "Unsaved changes", QString("Save the changes to %1?").arg(names.join(" and ")),
          QMessageBox::Save | QMessageBox::Discard | QMessageBox::Cancel, QMessageBox::Save);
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
