#pragma once

#include <QObject>
#include <QTimer>
#include <memory>

#include "core/telemetry/alerts.h"
#include "core/telemetry/history/history.h"

namespace wattlab::ui {

/// Checks the latest readings against the user's rules, even while no window is in sight, and marks
/// each alert on the charts.
class Alerts : public QObject {
  Q_OBJECT

 public:
  Alerts(std::shared_ptr<telemetry::History> history, QObject* parent);

  const telemetry::AlertRules& rules() const { return watch_.rules(); }
  void set_rules(const telemetry::AlertRules& rules);
  /// Opens a dialog whose changes apply at once.
  void edit_rules(QWidget* parent);

  /// It is called every second.
  void check();
  std::vector<telemetry::Alert> active() const { return watch_.active(); }

 signals:
  /// In one line, for all that began together.
  void raised(const QString& text);

 private:
  std::shared_ptr<telemetry::History> history_;
  telemetry::AlertWatch watch_;
  QTimer timer_;
};

}  // namespace wattlab::ui
