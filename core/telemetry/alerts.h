#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/telemetry/device.h"

namespace wattlab::telemetry {

/// When a device calls for attention. An empty threshold raises no alert.
struct AlertRules {
  /// For the device's main temperature.
  std::optional<double> celsius = 90;
  std::optional<Watts> power;
  /// By temperature or by the hardware. A busy GPU is often at its power limit, and is fine there.
  bool throttling = true;
  bool power_limit = false;

  bool operator==(const AlertRules&) const = default;
};

struct Alert {
  /// The device's id.
  std::string device;
  Timestamp since;
  /// Such as "reached 92 °C".
  std::string complaint;

  std::string text() const { return device + ' ' + complaint; }
};

/// Raises an alert when a rule has been broken for two seconds, and ends it after five good ones.
class AlertWatch {
 public:
  void set_rules(const AlertRules& rules);
  const AlertRules& rules() const { return rules_; }

  /// Gives the alerts that these reports raise.
  std::vector<Alert> update(std::span<const DeviceReport> devices);
  /// Each names the highest reading since it was raised.
  std::vector<Alert> active() const;

 private:
  struct Episode {
    Timestamp first;
    Timestamp last;
    std::optional<Alert> alert;
    double peak = 0;
  };
  /// Empty if the reading breaks no rule.
  std::string complaint(const Reading& reading, Metric metric) const;

  AlertRules rules_;
  std::map<std::pair<std::string, Metric>, Episode> episodes_;
};

}  // namespace wattlab::telemetry
