#include "ui/workbench/arguments_view.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QFileDialog>
#include <QLineEdit>
#include <QMenu>
#include <QRegularExpression>
#include <QTableView>
#include <QToolButton>

#include "core/experiment/experiment.h"
#include "ui/common/widgets.h"
#include "ui/workbench/cell_editing.h"
#include "ui/workbench/launch_table.h"
#include "ui/workbench/reference_field.h"

namespace wattlab::ui {
namespace {

constexpr const char* editing_advice = "F2 changes a cell; right-click for a file.";

}  // namespace

ArgumentsView::ArgumentsView(lab::Experiment& experiment, const lab::Experiment& whole)
    : experiment_(experiment),
      whole_(whole),
      model_(experiment),
      layout_(new QVBoxLayout(this)),
      launches_(new LaunchTable(experiment)),
      table_(new QTableView),
      reference_(new ReferenceField(experiment)),
      advice_(new ToneLabel),
      add_(new QToolButton),
      new_param_(new QLineEdit) {
  table_->setObjectName("arguments");
  table_->setAccessibleName("Arguments");
  table_->setModel(&model_);
  QAction* take = table_->addAction("Take the &contents from a file…", this,
                                    [this] { choose_file(ArgumentModel::contents); });
  table_->addAction("&Expect a .npy file…", this, [this] { choose_file(ArgumentModel::expect); });
  QAction* remove = table_->addAction("&Remove the row", this, &ArgumentsView::remove_row);
  edit_cells_in_place(*table_, {ArgumentModel::contents, ArgumentModel::expect});
  auto* additions = new QMenu(add_);
  add_->setObjectName("add");
  add_->setText("Add");
  add_->setAccessibleName("Add a launch, an argument, a variable or a field");
  add_->setToolTip(add_->accessibleName());
  add_->setMenu(additions);
  add_->setPopupMode(QToolButton::InstantPopup);
  advice_->setWordWrap(true);
  new_param_->setObjectName("new_param");
  new_param_->setAccessibleName("New parameter");
  new_param_->setPlaceholderText("New parameter");
  new_param_->setToolTip(
      "Type n = 1024 and press Enter. The fields and cells can then use n, and the source ${n}.\n"
      "With nothing after the =, the parameter is removed.");
  new_param_->setFixedWidth(fontMetrics().horizontalAdvance(new_param_->placeholderText()) + 16);
  auto* foot = new QHBoxLayout;
  foot->addWidget(advice_, 1);
  foot->addWidget(add_, 0, Qt::AlignBottom);
  foot->addWidget(new_param_, 0, Qt::AlignBottom);
  layout_->addWidget(launches_);
  layout_->addWidget(table_, 1);
  layout_->addWidget(reference_);
  layout_->addLayout(foot);

  connect(table_->selectionModel(), &QItemSelectionModel::currentRowChanged, take,
          [this, take, remove](const QModelIndex& cell) {
            const QModelIndex contents = cell.siblingAtColumn(ArgumentModel::contents);
            take->setEnabled(contents.flags().testFlag(Qt::ItemIsEditable));
            remove->setEnabled(can_remove(cell));
          });
  connect(additions, &QMenu::aboutToShow, this, [this, additions] { fill_add_menu(*additions); });
  connect(new_param_, &QLineEdit::returnPressed, this, &ArgumentsView::take_new_param);
  connect(&model_, &ArgumentModel::edited, this, &ArgumentsView::note_edit);
  connect(reference_, &ReferenceField::edited, this, &ArgumentsView::note_edit);
  connect(launches_, &LaunchTable::edited, this, &ArgumentsView::note_rows_edit);
  connect(launches_, &LaunchTable::recounted, this, [this] {
    reload(declared_);
    emit edited();
  });
  const auto complain = [this](const QString& reason) { advise(reason, Tone::bad); };
  connect(&model_, &ArgumentModel::refused, this, complain);
  connect(reference_, &ReferenceField::refused, this, complain);
  connect(launches_, &LaunchTable::refused, this, complain);
}

void ArgumentsView::note_edit() {
  advise(editing_advice, Tone::muted);
  emit edited();
}

void ArgumentsView::note_rows_edit() {
  reload_table();
  emit edited();
}

void ArgumentsView::advise(const QString& text, Tone colour) {
  advice_->setText(text);
  advice_->set_tone(colour);
}

void ArgumentsView::choose_file(ArgumentModel::Column column) {
  const QPersistentModelIndex cell = table_->currentIndex().siblingAtColumn(column);
  if (!cell.isValid()) return advise("Choose a row first.", Tone::bad);
  const fs::path folder = fs::path(experiment_.location().file).parent_path();
  const bool takes_pictures =
      experiment_.language == lab::Language::mil && column != ArgumentModel::expect;
  auto* dialog = new QFileDialog(this, "Choose an array", to_qt(folder.string()),
                                 takes_pictures ? "*.npy *.png *.jpg *.jpeg" : "*.npy");
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  dialog->setFileMode(QFileDialog::ExistingFile);
  connect(dialog, &QFileDialog::fileSelected, this, [this, cell](const QString& file) {
    if (cell.isValid()) model_.setData(cell, file);
  });
  dialog->open();
}

void ArgumentsView::take_new_param() {
  static const QRegularExpression assignment(R"(^\s*([A-Za-z_]\w*)\s*=\s*(.*?)\s*$)");
  const QRegularExpressionMatch parts = assignment.match(new_param_->text());
  if (!parts.hasMatch()) {
    return advise("A parameter is a name and a value, such as n = 1024.", Tone::bad);
  }
  lab::Params params = experiment_.params;
  const std::string name = parts.captured(1).toStdString();
  if (parts.capturedLength(2) == 0) {
    params.erase(name);
  } else {
    const std::string text = parts.captured(2).toStdString();
    lab::ParamValue value = lab::parse_param(text);
    if (std::holds_alternative<std::string>(value)) {
      const auto number = lab::evaluate({text}, params, lab::Division::exact);
      if (number) value = lab::parse_param(to_string(*number));
    }
    params[name] = std::move(value);
  }
  new_param_->clear();
  emit params_changed(params);
}

void ArgumentsView::fill_add_menu(QMenu& menu) {
  commit_edit();
  menu.clear();
  const auto label = [](const char* noun, const std::string& name) {
    return noun + to_qt(name).replace('&', "&&");
  };
  const auto offer = [&](const char* noun, std::vector<lab::ValueSpec>& list,
                         const std::vector<lab::ValueSpec>& specs) {
    for (const lab::ValueSpec& spec : specs) {
      menu.addAction(label(noun, spec.name), this, [this, &list, spec] {
        list.push_back(spec);
        note_rows_edit();
      });
    }
  };
  if (lab::launches_a_grid(experiment_.language)) {
    menu.addAction("Launch", this,
                   [this] { launches_->add_launch(declared_.entry.value_or(Signature()).name); });
  }
  offer("Argument ", experiment_.arguments, missing_arguments(experiment_, declared_));
  offer("Variable ", experiment_.globals, unset_variables(experiment_, declared_));
  for (int i = 0; i < model_.rowCount(); ++i) {
    const ArgumentRow& row = model_.row_at(i);
    if (row.spec_in(experiment_).fields.empty() &&
        (!row.parameter || row.parameter->passing != Passing::bytes)) {
      continue;
    }
    menu.addAction(label("Field of ", row.name), this, [this, name = row.name] {
      if (has_row(name)) add_struct_field(model_.row_at(model_.find_row(name)));
    });
  }
  if (menu.isEmpty()) menu.addAction("Nothing is missing")->setEnabled(false);
}

void ArgumentsView::add_struct_field(const ArgumentRow& row) {
  lab::ValueSpec& spec = row.spec_in(experiment_);
  spec = {.name = spec.name,
          .content = lab::Content{lab::ContentKind::fields},
          .location = spec.location,
          .fields = spec.fields};
  std::string name;
  for (std::size_t number = spec.fields.size();
       name.empty() || std::ranges::count(spec.fields, name, &lab::ValueSpec::name) > 0; ++number) {
    name = fmt::format("field{}", number);
  }
  spec.fields.push_back({.name = name,
                         .content = lab::Content{lab::ContentKind::scalar, {{"0"}}},
                         .type = ElementType::i32});
  const std::string added = row.name + '.' + name;
  note_rows_edit();
  table_->setCurrentIndex(model_.index(model_.find_row(added), ArgumentModel::name));
  table_->setFocus();
}

/// The other rows come and go with the signature.
bool ArgumentsView::can_remove(const QModelIndex& cell) const {
  if (!cell.isValid()) return false;
  const ArgumentRow& row = model_.row_at(cell.row());
  if (row.is_field()) return row.siblings_in(experiment_).size() > 1;
  return row.list == ArgumentRow::List::globals ||
         (row.list == ArgumentRow::List::arguments && shares_arguments(experiment_));
}

void ArgumentsView::remove_row() {
  if (!can_remove(table_->currentIndex())) return advise("Choose a row first.", Tone::bad);
  const ArgumentRow& row = model_.row_at(table_->currentIndex().row());
  std::vector<lab::ValueSpec>& siblings = row.siblings_in(experiment_);
  siblings.erase(siblings.begin() + static_cast<std::ptrdiff_t>(row.place.back()));
  note_rows_edit();
}

void ArgumentsView::reload_table() {
  model_.reload(declared_);
  const char* when_empty =
      shares_arguments(experiment_)
          ? "Each entry gets its arguments from its signature, unless you add them."
          : "The entry's arguments will be listed here.";
  advise(model_.rowCount() > 0 ? editing_advice : when_empty, Tone::muted);
}

void ArgumentsView::show_declarations(Declarations declared) {
  declared_ = std::move(declared);
  reload_table();
  needs_entry_field() == (entry_ != nullptr) ? show_entries() : reload_fields();
}

void ArgumentsView::reload(Declarations declared) {
  declared_ = std::move(declared);
  reload_table();
  model_.show_checks({});
  launches_->reload();
  reference_->reload();
  add_->setVisible(lab::launches_a_grid(experiment_.language) || shares_arguments(experiment_));
  reload_fields();
}

void ArgumentsView::show_run(const lab::Run& run) {
  model_.show_checks(run.outputs);
  launches_->show_figures(run.launches);
  launches_->viewport()->update();  // The sizes that launches inherit may be new.
}

void ArgumentsView::set_tolerance(std::string_view output, Tolerance tolerance) {
  if (!has_row(output)) return;
  model_.row_at(model_.find_row(output)).spec_in(experiment_).tolerance = tolerance;
  note_rows_edit();
}

void ArgumentsView::commit_edit() {
  commit_cell(*table_);
  commit_cell(*launches_);
  reference_->commit_edit();
  if (entry_ != nullptr && entry_->isEditable() && entry_->lineEdit()->isModified())
    take_entry(entry_->currentText());
}

}  // namespace wattlab::ui
