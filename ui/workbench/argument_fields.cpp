// The fields at the top of the Arguments tab: the sizes, the entry and the parameters.

#include <QComboBox>
#include <QGridLayout>
#include <QLineEdit>

#include "ui/common/widgets.h"
#include "ui/workbench/arguments_view.h"
#include "ui/workbench/launch_table.h"
#include "ui/workbench/variants.h"

namespace wattlab::ui {
namespace {

constexpr int fields_in_a_row = 3;

/// Such a name may stand for an entry that the source does not have yet.
bool is_template(const std::string& entry) { return entry.find_first_of("<$") != entry.npos; }

}  // namespace

void ArgumentsView::reload_fields() {
  entry_ = nullptr;
  if (fields_ != nullptr) {
    for (QWidget* field : fields_->findChildren<QWidget*>()) field->disconnect(this);
    fields_->setParent(nullptr);
    fields_->deleteLater();  // One of its fields may be what caused this call.
  }
  fields_ = new QWidget;
  grid_ = new QGridLayout(fields_);
  grid_->setContentsMargins(0, 0, 0, 0);
  layout_->insertWidget(0, fields_);
  const lab::Variant* variant = find_variant(whole_, experiment_.variant);
  const lab::Variant own = variant != nullptr ? *variant : lab::Variant();
  if (lab::launches_a_grid(experiment_.language)) add_launch_fields(own.launch);
  if (needs_entry_field()) add_entry_field(!own.launch.entry.empty());
  for (const auto& [name, value] : experiment_.params) {
    add_text_field(to_qt(name), to_qt(lab::to_string(value)), own.params.contains(name),
                   [this, key = name, first = value](const QString& text) {
                     // What was half typed must not decide whether this is a number or text.
                     const bool was_blank = lab::to_string(first).empty();
                     experiment_.params[key] =
                         was_blank ? lab::parse_param(text.toStdString()) : first;
                     // Text that is no value yet is kept as it is, and the run explains it.
                     if (!lab::set_param(experiment_, key + "=" + text.toStdString())) {
                       experiment_.params[key] = text.toStdString();
                     }
                   });
  }
  for (int column = 0; column < fields_in_a_row; ++column)
    grid_->setColumnStretch(2 * column + 1, column == 0 ? 4 : 1);
  fields_->setVisible(grid_->count() > 0);
  // New widgets join the end of the window's order for the Tab key.
  QWidget* before = launches_->previousInFocusChain();
  while (before->focusPolicy() == Qt::NoFocus || before->focusProxy() != nullptr ||
         fields_->isAncestorOf(before)) {
    before = before->previousInFocusChain();
    if (before == launches_) return;
  }
  for (int i = 1; i < grid_->count(); i += 2) {
    setTabOrder(before, grid_->itemAt(i)->widget());
    before = grid_->itemAt(i)->widget();
  }
}

void ArgumentsView::add_field(const QString& label, QWidget* field, bool is_own) {
  const int slot = grid_->count() / 2;
  field->setObjectName(label);
  field->setAccessibleName(label);
  if (!experiment_.variant.empty()) {
    field->setToolTip(is_own ? "This variant's own"
                             : "Shared by the variants that have none of their own");
  }
  grid_->addWidget(new ToneLabel(label, is_own ? std::optional(Tone::accent) : std::nullopt),
                   slot / fields_in_a_row, 2 * (slot % fields_in_a_row), Qt::AlignRight);
  grid_->addWidget(field, slot / fields_in_a_row, 2 * (slot % fields_in_a_row) + 1);
}

void ArgumentsView::add_text_field(const QString& label, const QString& text, bool is_own,
                                   const std::function<void(const QString&)>& apply) {
  auto* field = new QLineEdit(text);
  field->setCursorPosition(0);
  connect(field, &QLineEdit::textEdited, this, [this, apply](const QString& typed) {
    apply(typed);
    emit edited();
  });
  add_field(label, field, is_own);
}

bool ArgumentsView::needs_entry_field() const {
  const std::string& entry = experiment_.entry;
  return experiment_.launches.empty() &&
         (declared_.source.entries.size() > 1 || is_template(entry) ||
          (!entry.empty() && !experiment_.variant.empty()));
}

void ArgumentsView::add_entry_field(bool is_own) {
  entry_ = new QComboBox;
  entry_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
  entry_->setInsertPolicy(QComboBox::NoInsert);
  if (experiment_.language == lab::Language::cuda_cpp || is_template(experiment_.entry)) {
    entry_->setEditable(true);
    entry_->setCompleter(nullptr);
    entry_->lineEdit()->setAccessibleName("Entry");
    connect(entry_->lineEdit(), &QLineEdit::editingFinished, this, &ArgumentsView::commit_edit);
  }
  connect(entry_, &QComboBox::textActivated, this, &ArgumentsView::take_entry);
  add_field("Entry", entry_, is_own);
  show_entries();
}

void ArgumentsView::show_entries() {
  if (entry_ == nullptr || (entry_->isEditable() && entry_->lineEdit()->isModified())) return;
  QStringList names;
  for (const Signature& entry : declared_.source.entries) names << to_qt(entry.name);
  const QString current = to_qt(experiment_.entry.empty() && declared_.entry ? declared_.entry->name
                                                                             : experiment_.entry);
  if (!current.isEmpty() && !names.contains(current)) names.prepend(current);
  entry_->clear();
  entry_->addItems(names);
  entry_->setCurrentIndex(static_cast<int>(names.indexOf(current)));
}

void ArgumentsView::take_entry(const QString& name) {
  const std::string entry = name.trimmed().toStdString();
  if (entry_->isEditable()) entry_->lineEdit()->setModified(false);
  if (entry.empty()) return show_entries();
  if (std::exchange(experiment_.entry, entry) != entry) emit edited();
}

void ArgumentsView::add_launch_fields(const lab::LaunchSpec& own) {
  const auto add_dimensions = [this](const QString& label, lab::Expressions& sizes, bool is_own) {
    add_text_field(label, sizes.empty() ? "1" : join_expressions(sizes), is_own,
                   [&sizes](const QString& text) {
                     sizes = split_expressions(text);
                     // As one expression it can still be saved, and the run explains it.
                     if (sizes.size() > 3) sizes = {{text.toStdString()}};
                   });
  };
  add_dimensions("Grid", experiment_.grid, !own.grid.empty());
  if (experiment_.language == lab::Language::triton) {
    // Triton works out the block and the shared memory. What is blank is left to it too.
    const auto add_option = [this](const QString& label, std::optional<lab::Expression>& option) {
      add_text_field(label, option ? to_qt(option->text) : "", false,
                     [&option](const QString& text) {
                       option = lab::Expression{text.toStdString()};
                       if (text.trimmed().isEmpty()) option.reset();
                     });
      fields_->findChild<QLineEdit*>(label)->setPlaceholderText("default");
    };
    add_option("Warps", experiment_.triton.num_warps);
    return add_option("Stages", experiment_.triton.num_stages);
  }
  add_dimensions("Block", experiment_.block, !own.block.empty());
  if (!experiment_.cluster.empty())
    add_dimensions("Cluster", experiment_.cluster, !own.cluster.empty());
  auto& shared = experiment_.shared_bytes;
  add_text_field("Shared bytes", shared ? to_qt(shared->text) : "0", own.shared_bytes.has_value(),
                 [&shared](const QString& text) {
                   shared = lab::Expression{text.trimmed().isEmpty() ? "0" : text.toStdString()};
                 });
}

}  // namespace wattlab::ui
