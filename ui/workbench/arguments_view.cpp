#include "ui/workbench/arguments_view.h"

#include <QComboBox>
#include <QFileDialog>
#include <QGridLayout>
#include <QHeaderView>
#include <QLineEdit>
#include <QRegularExpression>
#include <QTableView>

#include "core/experiment/experiment.h"
#include "ui/common/widgets.h"

namespace wattlab::ui {
namespace {

constexpr int fields_in_a_row = 3;
constexpr const char* editing_advice = "F2 changes a cell; right-click for a file.";

QStringList names_to_choose_from(const std::vector<Signature>& entries) {
  QStringList names;
  for (const Signature& entry : entries) names << to_qt(entry.name);
  return names.size() > 1 ? names : QStringList();
}

}  // namespace

ArgumentsView::ArgumentsView(lab::Experiment& experiment)
    : experiment_(experiment),
      model_(experiment),
      layout_(new QVBoxLayout(this)),
      table_(new QTableView),
      advice_(new ToneLabel),
      new_param_(new QLineEdit) {
  table_->setObjectName("arguments");
  table_->setAccessibleName("Arguments");
  table_->setModel(&model_);
  table_->verticalHeader()->hide();
  table_->horizontalHeader()->setSectionResizeMode(QHeaderView::ResizeToContents);
  // File names and lists are cut short in the middle, so that every column stays in sight.
  for (const int column : {ArgumentModel::contents, ArgumentModel::expect}) {
    table_->horizontalHeader()->setSectionResizeMode(column, QHeaderView::Stretch);
  }
  table_->setTextElideMode(Qt::ElideMiddle);
  table_->horizontalHeader()->setDefaultAlignment(Qt::AlignLeft | Qt::AlignVCenter);
  table_->horizontalHeader()->setMinimumSectionSize(48);
  table_->setSelectionMode(QAbstractItemView::SingleSelection);
  table_->setWordWrap(false);
  table_->setTabKeyNavigation(false);
  table_->setEditTriggers(QAbstractItemView::DoubleClicked | QAbstractItemView::EditKeyPressed |
                          QAbstractItemView::AnyKeyPressed);
  table_->setContextMenuPolicy(Qt::ActionsContextMenu);
  QAction* take = table_->addAction("Take the &contents from a .npy file…", this,
                                    [this] { choose_file(ArgumentModel::contents); });
  table_->addAction("&Expect a .npy file…", this, [this] { choose_file(ArgumentModel::expect); });
  QAction* clear = table_->addAction("C&lear", QKeySequence::Delete);
  clear->setShortcutContext(Qt::WidgetShortcut);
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
  foot->addWidget(new_param_, 0, Qt::AlignBottom);
  layout_->addWidget(table_, 1);
  layout_->addLayout(foot);

  connect(table_->selectionModel(), &QItemSelectionModel::currentRowChanged, take,
          [take](const QModelIndex& cell) {
            const QModelIndex contents = cell.siblingAtColumn(ArgumentModel::contents);
            take->setEnabled(contents.flags().testFlag(Qt::ItemIsEditable));
          });
  connect(clear, &QAction::triggered, this, [this] {
    const QModelIndex cell = table_->currentIndex();
    if (cell.flags().testFlag(Qt::ItemIsEditable)) model_.setData(cell, QString());
  });
  connect(new_param_, &QLineEdit::returnPressed, this, &ArgumentsView::take_new_param);
  connect(&model_, &ArgumentModel::dataChanged, this, [this] {
    advise(editing_advice, Tone::muted);
    emit edited();
  });
  connect(&model_, &ArgumentModel::refused, this,
          [this](const QString& reason) { advise(reason, Tone::bad); });
}

void ArgumentsView::advise(const QString& text, Tone colour) {
  advice_->setText(text);
  advice_->set_tone(colour);
}

void ArgumentsView::choose_file(ArgumentModel::Column column) {
  const QPersistentModelIndex cell = table_->currentIndex().siblingAtColumn(column);
  if (!cell.isValid()) return advise("Choose a row first.", Tone::bad);
  const fs::path folder = fs::path(experiment_.location().file).parent_path();
  auto* dialog = new QFileDialog(this, "Choose an array", to_qt(folder.string()), "*.npy");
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

void ArgumentsView::reload_table(const std::optional<Signature>& chosen) {
  model_.reload(chosen);
  advise(model_.rowCount() > 0 ? editing_advice : "The entry's arguments will be listed here.",
         Tone::muted);
}

void ArgumentsView::show_entries(const std::vector<Signature>& entries,
                                 const std::optional<Signature>& chosen) {
  names_to_choose_from(entries) == entry_names_ ? reload_table(chosen) : reload(entries, chosen);
}

void ArgumentsView::reload(const std::vector<Signature>& entries,
                           const std::optional<Signature>& chosen) {
  reload_table(chosen);
  entry_names_ = names_to_choose_from(entries);

  if (fields_ != nullptr) {
    fields_->setParent(nullptr);
    fields_->deleteLater();  // One of its fields may be what caused this call.
  }
  fields_ = new QWidget;
  grid_ = new QGridLayout(fields_);
  grid_->setContentsMargins(0, 0, 0, 0);
  layout_->insertWidget(0, fields_);
  if (lab::launches_a_grid(experiment_.language)) add_launch_fields();
  if (!entry_names_.isEmpty()) add_entry_field(chosen);
  for (const auto& [name, value] : experiment_.params) {
    add_text_field(to_qt(name), to_qt(lab::to_string(value)),
                   [this, key = name](const QString& text) {
                     // Text that is no value yet is kept as it is, and the run explains it.
                     if (!lab::set_param(experiment_, key + "=" + text.toStdString())) {
                       experiment_.params[key] = text.toStdString();
                     }
                   });
  }
  for (int column = 0; column < fields_in_a_row; ++column)
    grid_->setColumnStretch(2 * column + 1, column == 0 ? 2 : 1);
  fields_->setVisible(grid_->count() > 0);
  // New widgets join the end of the window's order for the Tab key.
  QWidget* before = table_->previousInFocusChain();
  while (before->focusPolicy() == Qt::NoFocus || before->focusProxy() != nullptr ||
         fields_->isAncestorOf(before)) {
    before = before->previousInFocusChain();
    if (before == table_) return;
  }
  for (int i = 1; i < grid_->count(); i += 2) {
    setTabOrder(before, grid_->itemAt(i)->widget());
    before = grid_->itemAt(i)->widget();
  }
}

void ArgumentsView::commit_edit() {
  if (table_->indexWidget(table_->currentIndex()) != nullptr) table_->setFocus();
}

void ArgumentsView::add_field(const QString& label, QWidget* field) {
  const int slot = grid_->count() / 2;
  field->setObjectName(label);
  field->setAccessibleName(label);
  grid_->addWidget(new ToneLabel(label), slot / fields_in_a_row, 2 * (slot % fields_in_a_row),
                   Qt::AlignRight);
  grid_->addWidget(field, slot / fields_in_a_row, 2 * (slot % fields_in_a_row) + 1);
}

void ArgumentsView::add_text_field(const QString& label, const QString& text,
                                   const std::function<void(const QString&)>& apply) {
  auto* field = new QLineEdit(text);
  field->setCursorPosition(0);
  connect(field, &QLineEdit::textEdited, this, [this, apply](const QString& typed) {
    apply(typed);
    emit edited();
  });
  add_field(label, field);
}

void ArgumentsView::add_entry_field(const std::optional<Signature>& chosen) {
  auto* box = new QComboBox;
  box->addItems(entry_names_);
  box->setCurrentIndex(chosen ? box->findText(to_qt(chosen->name)) : -1);
  box->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
  connect(box, &QComboBox::textActivated, this, [this](const QString& name) {
    experiment_.entry = name.toStdString();
    emit edited();
  });
  add_field("Entry", box);
}

void ArgumentsView::add_launch_fields() {
  const auto add_dimensions = [this](const QString& label, lab::Expressions& sizes) {
    add_text_field(label, sizes.empty() ? "1" : join_expressions(sizes),
                   [&sizes](const QString& text) {
                     sizes = split_expressions(text);
                     // As one expression it can still be saved, and the run explains it.
                     if (sizes.size() > 3) sizes = {{text.toStdString()}};
                   });
  };
  add_dimensions("Grid", experiment_.grid);
  add_dimensions("Block", experiment_.block);
  auto& shared = experiment_.shared_bytes;
  add_text_field("Shared bytes", shared ? to_qt(shared->text) : "0",
                 [&shared](const QString& text) {
                   shared = lab::Expression{text.trimmed().isEmpty() ? "0" : text.toStdString()};
                 });
}

}  // namespace wattlab::ui
