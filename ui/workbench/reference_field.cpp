#include "ui/workbench/reference_field.h"

#include <QBoxLayout>
#include <QDir>
#include <QFileDialog>
#include <QLineEdit>
#include <QToolButton>

#include "core/experiment/experiment.h"
#include "ui/common/widgets.h"
#include "ui/workbench/cell_editing.h"

namespace wattlab::ui {
namespace {

/// Reads the name as an experiment's file would.
Result<std::optional<lab::Reference>> parse_reference(const fs::path& name,
                                                      const fs::path& folder) {
  const lab::Experiment bare{.source = folder / "any.ptx",
                             .reference = lab::Reference{.path = folder / name}};
  auto read =
      TRY(lab::parse_experiment({folder / "any.toml", lab::format_experiment(bare, folder)}));
  return std::move(read.reference);
}

QToolButton* make_button(const QString& text, const char* name, const QString& purpose) {
  auto* button = new QToolButton;
  button->setText(text);
  button->setObjectName(name);
  button->setAccessibleName(purpose);
  return button;
}

}  // namespace

ReferenceField::ReferenceField(lab::Experiment& experiment)
    : experiment_(experiment),
      name_(new QLineEdit),
      clear_(make_button("Clear", "clear_reference", "Clear the reference")) {
  name_->setObjectName("reference");
  name_->setAccessibleName("Reference");
  name_->setPlaceholderText("A Python file or another kernel, to check against");
  name_->setToolTip(
      "Where the right answers come from: ref.py, ref.py:function, or another kernel's .toml.\n"
      "It runs only when you press Run.");
  QToolButton* choose = make_button("Choose…", "choose_reference", "Choose a reference");
  auto* row = new QHBoxLayout(this);
  row->setContentsMargins(0, 0, 0, 0);
  row->addWidget(new ToneLabel("Reference"));
  row->addWidget(name_, 1);
  row->addWidget(choose);
  row->addWidget(clear_);

  connect(name_, &QLineEdit::editingFinished, this, &ReferenceField::commit_edit);
  connect(choose, &QToolButton::clicked, this, &ReferenceField::choose_file);
  connect(clear_, &QToolButton::clicked, this, [this] { take({}); });
}

fs::path ReferenceField::folder() const {
  return fs::path(experiment_.location().file).parent_path();
}

void ReferenceField::reload() {
  const lab::Reference reference = experiment_.reference.value_or(lab::Reference());
  std::string text;
  if (experiment_.reference) text = fs::path(reference.path).lexically_proximate(folder());
  if (!reference.function.empty() && reference.function != lab::default_reference_function)
    text += ':' + reference.function;
  name_->setText(to_qt(text));
  clear_->setEnabled(experiment_.reference.has_value());
}

void ReferenceField::commit_edit() {
  if (name_->isModified()) take(name_->text().trimmed());
}

void ReferenceField::take(const QString& text) {
  const QString name = text.startsWith("~/") ? QDir::homePath() + text.mid(1) : text;
  Result<std::optional<lab::Reference>> read = std::nullopt;
  if (!name.isEmpty()) read = parse_reference(name.toStdString(), folder());
  if (read) experiment_.reference = *read;
  if (read && experiment_.reference) experiment_.reference->location = experiment_.location();
  reload();
  read ? emit edited() : emit refused(refusal(text, read.error()));
}

void ReferenceField::choose_file() {
  auto* dialog = new QFileDialog(this, "Choose a reference", to_qt(folder().string()),
                                 "Python files and experiments (*.py *.toml);;All files (*)");
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  dialog->setFileMode(QFileDialog::ExistingFile);
  connect(dialog, &QFileDialog::fileSelected, this, &ReferenceField::take);
  dialog->open();
}

}  // namespace wattlab::ui
