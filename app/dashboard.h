#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "core/telemetry/device.h"

namespace wattlab::app {

struct TerminalSize {
  int columns = 80;
  int rows = 24;
};

/// The picture that `wattlab monitor` keeps on a terminal.
class Dashboard {
 public:
  void add(const telemetry::Tick& tick);
  /// They fit the terminal, with a row left for the cursor.
  std::vector<std::string> lines(TerminalSize size) const;

 private:
  struct Past {
    std::deque<telemetry::Reading> readings;
    telemetry::Timestamp latest;
    std::optional<Joules> energy;
  };

  std::vector<std::string> tile(const telemetry::DeviceReport& device, int columns) const;
  std::string row(const telemetry::DeviceReport& device, int columns) const;

  std::vector<telemetry::DeviceReport> devices_;
  std::map<std::string, Past> pasts_;
};

}  // namespace wattlab::app
