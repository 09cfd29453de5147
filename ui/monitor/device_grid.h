#pragma once

#include <QWidget>
#include <set>
#include <vector>

#include "core/telemetry/alerts.h"
#include "ui/monitor/readout.h"

class QGridLayout;

namespace wattlab::ui {

class DeviceTile;

/// A tile for each device, in as few rows as stay readable. Clicks choose which are charted.
class DeviceGrid : public QWidget {
  Q_OBJECT

 public:
  explicit DeviceGrid(std::shared_ptr<telemetry::History> history, QWidget* parent = nullptr);

  void refresh();
  /// They show from the next refresh.
  void set_alerts(std::vector<telemetry::Alert> alerts) { alerts_ = std::move(alerts); }
  /// The keys of the chosen devices; none for all.
  const std::set<std::string>& focus() const { return focus_; }

 signals:
  void focus_changed();

 protected:
  void resizeEvent(QResizeEvent* event) override;

 private:
  void arrange();
  void choose(const std::string& key, bool adds);

  std::shared_ptr<telemetry::History> history_;
  QGridLayout* grid_;
  std::vector<DeviceTile*> tiles_;
  std::set<std::string> focus_;
  std::vector<telemetry::Alert> alerts_;
};

}  // namespace wattlab::ui
