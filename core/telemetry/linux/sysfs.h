#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/telemetry/sensor.h"

/// Files of sys/ and proc/. Each is opened for each read, so one that has gone is seen to be gone.
namespace wattlab::telemetry::sysfs {

/// The first `limit` bytes, trimmed.
Sensed<std::string> read_text(const fs::path& file, std::size_t limit = 4096);
/// Empty if it cannot be read.
std::string read_word(const fs::path& file);
/// An integer, over `divisor`.
Sensed<double> read_number(const fs::path& file, double divisor = 1);
Sensed<Joules> read_microjoules(const fs::path& file);

/// What follows `key` and its separator in lines of "key: value" or "key=value".
std::optional<std::string_view> field(std::string_view text, std::string_view key);
/// The integer that `text` begins with.
std::optional<double> leading_number(std::string_view text);
/// Without control characters or bytes that are not UTF-8, since firmware and users choose names.
std::string printable(std::string_view text);

bool is_present(const fs::path& path);
/// The first that is present, or else the first.
fs::path first_present(std::initializer_list<fs::path> paths);
/// Entries whose names begin with `prefix`; card2 comes before card10.
std::vector<fs::path> list(const fs::path& folder, std::string_view prefix = {});
/// The `_input` of each channel of a hwmon folder, such as temp2, whose label begins so.
std::vector<fs::path> labelled_inputs(const fs::path& hwmon, std::string_view kind,
                                      std::string_view label);
/// The first of those.
std::optional<fs::path> labelled_input(const fs::path& hwmon, std::string_view kind,
                                       std::string_view label);

std::string process_name(const fs::path& root, int pid);

/// Whether a PCI device is powered down. Asking does not wake it, as most of its other files do.
bool is_asleep(const fs::path& device);
Absence asleep();
Absence gone();

/// Temperatures that are each one file, in thousandths of a degree.
class Thermometers {
 public:
  void add(std::string name, fs::path file);
  /// Each channel, named by `prefix` and its label.
  void add_hwmon(const fs::path& hwmon, std::string_view prefix = {});
  /// Those that give a possible value.
  std::vector<Temperature> read() const;

 private:
  std::vector<std::pair<std::string, fs::path>> files_;
};

/// Metrics that are each one file.
class Gauges {
 public:
  /// A missing file is a reason for a basic metric, and is passed over for any other.
  void add(Metric metric, fs::path file, double divisor = 1);
  void read(Sample& sample) const;

 private:
  struct Gauge {
    Metric metric;
    fs::path file;
    double divisor;
  };
  std::vector<Gauge> gauges_;
};

}  // namespace wattlab::telemetry::sysfs
