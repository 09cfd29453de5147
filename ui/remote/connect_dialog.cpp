#include "ui/remote/connect_dialog.h"

#include <QClipboard>
#include <QComboBox>
#include <QFormLayout>
#include <QGuiApplication>
#include <QHeaderView>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QProgressBar>
#include <QPushButton>
#include <QTreeWidget>

#include "ui/common/capitalized.h"
#include "ui/common/widgets.h"
#include "ui/remote/machines.h"

namespace wattlab::ui {

ConnectDialog::ConnectDialog(Machines& machines, QWidget* parent)
    : QDialog(parent),
      machines_(machines),
      prefix_(new QComboBox),
      program_(new QLineEdit),
      connect_(new QPushButton),
      bar_(new QProgressBar),
      status_(new ToneLabel),
      command_(new QPlainTextEdit),
      copy_(new QPushButton("Cop&y")),
      list_(new QTreeWidget),
      trouble_(new ToneLabel({}, Tone::bad)),
      disconnect_(new QPushButton("&Disconnect")) {
  setWindowTitle("Connect to a Machine");
  name_controls();
  lay_out();

  connect(connect_, &QPushButton::clicked, this, [this] {
    if (!machines_.is_connecting()) return start(prefix_->currentText());
    machines_.cancel();
    status_->clear();
  });
  connect(copy_, &QPushButton::clicked, this,
          [this] { QGuiApplication::clipboard()->setText(command_->toPlainText()); });
  connect(disconnect_, &QPushButton::clicked, this, [this] {
    if (const QTreeWidgetItem* item = list_->currentItem()) {
      status_->clear();
      machines_.disconnect_from(item->text(0).toStdString());
    }
  });
  connect(&machines, &Machines::changed, this, &ConnectDialog::refresh);
  connect(&machines, &Machines::progressed, status_, &QLabel::setText);
  connect(&machines, &Machines::failed, this, &ConnectDialog::show_failure);
  show_failure({}, {});
  refresh();
  if (!recent_.empty()) prefix_->setEditText(recent_.front());
}

void ConnectDialog::name_controls() {
  prefix_->setObjectName("prefix");
  prefix_->setAccessibleName("Command that reaches the machine");
  prefix_->setEditable(true);
  prefix_->setInsertPolicy(QComboBox::NoInsert);
  prefix_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
  prefix_->setCompleter(nullptr);
  prefix_->lineEdit()->setPlaceholderText("ssh HOST");
  program_->setAccessibleName("Wattlab on that machine");
  program_->setPlaceholderText("Found by itself, unless you give its path");
  connect_->setObjectName("start");
  connect_->setDefault(true);
  bar_->setAccessibleName("Connecting");
  bar_->setRange(0, 0);
  bar_->setTextVisible(false);
  bar_->setFixedHeight(8);
  status_->setObjectName("status");
  status_->setWordWrap(true);
  status_->setTextInteractionFlags(Qt::TextSelectableByMouse);
  status_->setAlignment(Qt::AlignTop);
  command_->setObjectName("command");
  command_->setAccessibleName("Command to run in a terminal");
  command_->setReadOnly(true);
  command_->setTabChangesFocus(true);
  command_->setFont(code_font());
  command_->setFixedHeight(5 * command_->fontMetrics().lineSpacing());
  list_->setAccessibleName("Connected machines");
  list_->setHeaderLabels({"Machine", "Command", "Link"});
  list_->setRootIsDecorated(false);
  list_->setColumnWidth(1, 340);
  list_->header()->setSectionResizeMode(0, QHeaderView::ResizeToContents);
  list_->setFixedHeight(7 * fontMetrics().lineSpacing());
  trouble_->setWordWrap(true);
  disconnect_->setObjectName("disconnect");
  for (QPushButton* button : {copy_, disconnect_}) button->setAutoDefault(false);
}

void ConnectDialog::lay_out() {
  auto* advice = new ToneLabel(
      "The machine's devices join the charts and the device chooser. Any "
      "command that runs another will do, such as ssh HOST or srun --gres=gpu:1. It must not ask "
      "for a password.",
      Tone::muted);
  advice->setWordWrap(true);
  advice->setMinimumWidth(600);
  auto* form = new QFormLayout;
  form->addRow("Co&mmand", prefix_);
  form->addRow("Path of &wattlab", program_);
  auto* remedy = new QHBoxLayout;
  remedy->addWidget(command_, 1);
  remedy->addWidget(copy_, 0, Qt::AlignTop);
  auto* close = new QPushButton("Close");
  close->setAutoDefault(false);
  connect(close, &QPushButton::clicked, this, &QDialog::reject);
  auto* buttons = new QHBoxLayout;
  buttons->addWidget(disconnect_);
  buttons->addStretch();
  buttons->addWidget(close);
  buttons->addWidget(connect_);

  auto* column = new QVBoxLayout(this);
  column->setSizeConstraint(QLayout::SetFixedSize);
  column->addWidget(advice);
  column->addLayout(form);
  column->addWidget(bar_);
  column->addWidget(status_);
  column->addLayout(remedy);
  column->addWidget(list_);
  column->addWidget(trouble_);
  column->addLayout(buttons);
}

void ConnectDialog::start(const QString& prefix) {
  prefix_->setEditText(prefix);
  show_failure({}, {});
  status_->set_tone(Tone::muted);
  status_->setText("Connecting…");
  machines_.connect_to(prefix.toStdString(), program_->text().trimmed().toStdString());
}

void ConnectDialog::reject() {
  machines_.cancel();
  show_failure({}, {});
  QDialog::reject();
}

void ConnectDialog::show_failure(const QString& explanation, const QString& command) {
  status_->set_tone(Tone::bad);
  status_->setText(explanation.isEmpty() ? "" : "✗ " + capitalized(explanation));
  command_->setPlainText(command);
  command_->setVisible(!command.isEmpty());
  copy_->setVisible(!command.isEmpty());
}

void ConnectDialog::refresh() {
  connect_->setText(machines_.is_connecting() ? "&Cancel" : "&Connect");
  bar_->setVisible(machines_.is_connecting());
  if (recent_ != machines_.recent()) {
    const QString typed = prefix_->currentText();
    recent_ = machines_.recent();
    prefix_->clear();
    prefix_->addItems(recent_);
    prefix_->setEditText(typed);
  }
  const auto& connected = machines_.connected();
  if (std::exchange(count_, connected.size()) < connected.size()) {
    status_->set_tone(Tone::good);
    status_->setText(to_qt(fmt::format(
        "✓ Connected. Choose a device that begins with {}/ beside Run.", connected.back().name)));
  }
  refresh_list();
}

void ConnectDialog::refresh_list() {
  const QString chosen = list_->currentItem() != nullptr ? list_->currentItem()->text(0) : "";
  list_->clear();
  QString trouble;
  for (const Machines::Machine& machine : machines_.connected()) {
    auto* item = new QTreeWidgetItem(list_, {to_qt(machine.name), to_qt(machine.prefix),
                                             machine.trouble.empty() ? "✓ up" : "✗ reconnecting"});
    item->setToolTip(1, plain_tooltip(to_qt(machine.prefix)));
    if (!machine.trouble.empty()) trouble = to_qt(machine.name + ": " + machine.trouble);
    if (list_->currentItem() == nullptr || item->text(0) == chosen) list_->setCurrentItem(item);
  }
  if (!trouble.isEmpty() && status_->text().startsWith("✓")) status_->clear();
  trouble_->setText(trouble);
  trouble_->setVisible(!trouble.isEmpty());
  list_->setVisible(count_ > 0);
  disconnect_->setVisible(count_ > 0);
}

}  // namespace wattlab::ui
