#include "ui/monitor/alerts.h"

#include <QCheckBox>
#include <QDialog>
#include <QDialogButtonBox>
#include <QFormLayout>
#include <QSpinBox>

#include "ui/common/widgets.h"
#include "ui/monitor/time_text.h"

namespace wattlab::ui {
namespace {

struct Threshold {
  QCheckBox* used;
  QSpinBox* amount;

  std::optional<double> value() const {
    return used->isChecked() ? std::optional<double>(amount->value()) : std::nullopt;
  }
};

Threshold add_threshold(QFormLayout& form, const QString& name, const QString& unit, int most,
                        std::optional<double> value, int suggestion) {
  const Threshold row{new QCheckBox(name), new QSpinBox};
  row.used->setChecked(value.has_value());
  row.amount->setAccessibleName(QString(name).remove('&'));
  row.amount->setRange(1, most);
  row.amount->setSuffix(unit);
  row.amount->setKeyboardTracking(false);
  row.amount->setValue(qRound(value.value_or(suggestion)));
  row.amount->setEnabled(value.has_value());
  QObject::connect(row.used, &QCheckBox::toggled, row.amount, &QWidget::setEnabled);
  form.addRow(row.used, row.amount);
  return row;
}

QCheckBox* add_switch(QFormLayout& form, const QString& name, bool checked) {
  auto* box = new QCheckBox(name);
  box->setChecked(checked);
  form.addRow(box);
  return box;
}

}  // namespace

Alerts::Alerts(std::shared_ptr<telemetry::History> history, QObject* parent)
    : QObject(parent), history_(std::move(history)) {
  connect(&timer_, &QTimer::timeout, this, &Alerts::check);
  timer_.start(std::chrono::seconds(1));
}

void Alerts::set_rules(const telemetry::AlertRules& rules) { watch_.set_rules(rules); }

void Alerts::check() {
  const std::vector<telemetry::Alert> fresh = watch_.update(history_->devices());
  if (fresh.empty()) return;
  QStringList texts;
  for (const telemetry::Alert& alert : fresh) {
    texts << to_qt(alert.text());
    history_->end_band(history_->begin_band("⚠ " + alert.text(), alert.since), alert.since, true);
  }
  emit raised(tr("At %1, %2.")
                  .arg(clock_text(fresh.front().since + history_->wall_offset(), "HH:mm:ss"),
                       texts.join("; ")));
}

void Alerts::edit_rules(QWidget* parent) {
  auto* dialog = new QDialog(parent);
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  dialog->setWindowTitle(tr("Alerts"));
  auto* form = new QFormLayout(dialog);
  form->addRow(new ToneLabel(tr("Alert me when, for two seconds, any device is")));
  const std::optional<Watts> watts = rules().power;
  const Threshold heat =
      add_threshold(*form, tr("at or above a &temperature of"), " °C", 150, rules().celsius, 90);
  const Threshold power = add_threshold(*form, tr("at or above a &power of"), " W", 10'000,
                                        watts ? std::optional(watts->value) : std::nullopt, 300);
  QCheckBox* throttling =
      add_switch(*form, tr("throttled by &heat or by the hardware"), rules().throttling);
  QCheckBox* limit = add_switch(*form, tr("held back by its power &limit"), rules().power_limit);
  const auto apply = [=, this] {
    const std::optional<double> most = power.value();
    set_rules({heat.value(), most ? std::optional(Watts(*most)) : std::nullopt,
               throttling->isChecked(), limit->isChecked()});
  };
  for (QCheckBox* box : {heat.used, power.used, throttling, limit})
    connect(box, &QCheckBox::toggled, this, apply);
  for (QSpinBox* box : {heat.amount, power.amount})
    connect(box, &QSpinBox::valueChanged, this, apply);
  auto* buttons = new QDialogButtonBox(QDialogButtonBox::Close);
  connect(buttons, &QDialogButtonBox::rejected, dialog, &QDialog::reject);
  form->addRow(buttons);
  dialog->open();
}

}  // namespace wattlab::ui
