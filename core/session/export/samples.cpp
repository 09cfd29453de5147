#include <algorithm>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>
#include <queue>

#include "core/record/run_json.h"
#include "core/session/export/csv_text.h"
#include "core/session/export/writers.h"

namespace wattlab::session::exporting {
namespace {

using telemetry::MetricInfo;

/// The samples of all devices as one table.
class SampleTable {
 public:
  struct Row {
    Timestamp time;
    std::size_t device;
    std::size_t sample;

    auto operator<=>(const Row&) const = default;
  };

  explicit SampleTable(const Session& session) : devices_(session.devices) {
    for (const MetricInfo& info : telemetry::metrics()) {
      const auto has_it = [&](const DeviceLog& log) { return log.columns.contains(info.metric); };
      if (info.basic || std::ranges::any_of(devices_, has_it)) metrics_.push_back(info);
    }
  }

  /// The basic ones, and those that some device has.
  const std::vector<MetricInfo>& metrics() const { return metrics_; }
  bool has_gaps() const {
    return std::ranges::any_of(devices_, [](const DeviceLog& log) { return !log.gaps.empty(); });
  }

  bool has_averaged_power() const {
    return std::ranges::any_of(
        devices_, [](const DeviceLog& log) { return log.info.power_window > Seconds(0); });
  }

  std::optional<double> value(const Row& row, const MetricInfo& info) const {
    const auto& columns = devices_[row.device].columns;
    const auto column = columns.find(info.metric);
    if (column == columns.end() || !std::isfinite(column->second[row.sample])) return std::nullopt;
    return column->second[row.sample];
  }
  bool follows_gap(const Row& row) const {
    return std::ranges::binary_search(devices_[row.device].gaps, row.sample);
  }

  /// In order of time.
  template <typename Visit>
  void for_each_row(const Visit& visit) const {
    std::priority_queue<Row, std::vector<Row>, std::greater<>> next;
    const auto offer = [&](std::size_t device, std::size_t sample) {
      const std::vector<Timestamp>& times = devices_[device].times;
      if (sample < times.size()) next.push({times[sample], device, sample});
    };
    for (std::size_t device = 0; device < devices_.size(); ++device) offer(device, 0);
    while (!next.empty()) {
      const Row row = next.top();
      next.pop();
      visit(row);
      offer(row.device, row.sample + 1);
    }
  }

 private:
  const std::vector<DeviceLog>& devices_;
  std::vector<MetricInfo> metrics_;
};

/// The shortest digits that read back as `value`, with no exponent at any likely size.
void append_number(std::string& out, double value) {
  std::array<char, 64> text;
  char* const end = text.data() + text.size();
  const auto format =
      std::abs(value) < 1e18 ? std::chars_format::fixed : std::chars_format::general;
  out.append(text.data(), std::abs(value) < 1e18 && value == std::trunc(value)
                              ? std::to_chars(text.data(), end, std::llround(value)).ptr
                              : std::to_chars(text.data(), end, value, format).ptr);
}

/// The text of each set of reasons for throttling, made once.
class ThrottleTexts {
 public:
  template <typename Format>
  explicit ThrottleTexts(const Format& format) {
    for (unsigned bits = 0; bits < texts_.size(); ++bits) texts_[bits] = format(bits);
  }
  const std::string& operator[](double bits) const {
    return texts_[static_cast<unsigned>(std::clamp(bits, 0.0, 255.0)) % texts_.size()];
  }

 private:
  std::array<std::string, 2 * telemetry::Throttle::other> texts_;
};

}  // namespace

void append_reading(std::string& out, double value) {
  append_number(out, std::abs(value) < 1e12 ? std::round(value * 1e3) / 1e3 : value);
}

double rounded_seconds(Timestamp time) {
  return std::round(time.time_since_epoch().count() * 1e6) / 1e6;
}

std::string samples_csv(const Session& session) {
  const SampleTable table(session);
  const bool has_gaps = table.has_gaps();
  std::string out = "time,device";
  for (const MetricInfo& info : table.metrics()) out.append(",").append(info.key);
  out += has_gaps ? ",after_gap,name" : ",name";
  out += table.has_averaged_power() ? ",power_window_s\n" : "\n";

  std::vector<std::string> ids;
  std::vector<std::string> endings;
  for (const DeviceLog& device : session.devices) {
    ids.push_back(csv_cell_of_text(device.info.id));
    std::string& ending = endings.emplace_back(csv_cell_of_text(device.info.name));
    if (table.has_averaged_power()) append_reading(ending += ',', device.info.power_window.count());
  }
  const ThrottleTexts throttle([](unsigned bits) {
    return csv_cell_of_text(format_value(telemetry::Metric::throttle, bits));
  });
  table.for_each_row([&](const SampleTable::Row& row) {
    append_number(out, rounded_seconds(row.time));
    out.append(",").append(ids[row.device]);
    for (const MetricInfo& info : table.metrics()) {
      out += ',';
      const std::optional<double> value = table.value(row, info);
      if (!value) continue;
      if (info.unit == telemetry::Unit::flags) {
        out += throttle[*value];
      } else {
        append_reading(out, *value);
      }
    }
    if (has_gaps) out += table.follows_gap(row) ? ",1" : ",0";
    out.append(",").append(endings[row.device]) += '\n';
  });
  return out;
}

std::string records_json(const Session& session) {
  const SampleTable table(session);
  const bool has_gaps = table.has_gaps();
  std::vector<std::string> labels;
  labels.reserve(session.devices.size());
  for (const DeviceLog& device : session.devices) {
    labels.push_back(fmt::format(R"(,"device":{},"name":{})", lab::dump_json(device.info.id),
                                 lab::dump_json(device.info.name)));
    if (table.has_averaged_power())
      append_reading(labels.back() += R"(,"power_window_s":)", device.info.power_window.count());
  }
  const ThrottleTexts throttle(
      [](unsigned bits) { return lab::dump_json(telemetry::Throttle(bits).names()); });
  std::string out = "[";
  const auto start_record = [&] { out += out.size() == 1 ? "\n" : ",\n"; };
  table.for_each_row([&](const SampleTable::Row& row) {
    start_record();
    out += R"({"kind":"sample","time":)";
    append_number(out, rounded_seconds(row.time));
    out += labels[row.device];
    for (const MetricInfo& info : table.metrics()) {
      out.append(",\"").append(info.key).append("\":");
      const std::optional<double> value = table.value(row, info);
      if (!value) {
        out += "null";
      } else if (info.unit == telemetry::Unit::flags) {
        out += throttle[*value];
      } else {
        append_reading(out, *value);
      }
    }
    if (has_gaps) out += table.follows_gap(row) ? R"(,"after_gap":1)" : R"(,"after_gap":0)";
    out += '}';
  });
  for (const DeviceLog& device : session.devices) {
    for (const auto& [time, use] : device.processes) {
      start_record();
      out += fmt::format(
          R"({{"kind":"process","time":{:.6f},"end":{:.6f},"device":{},"pid":{},"name":{},)"
          R"("util_pct":{},"mem_bytes":{}}})",
          rounded_seconds(time.begin), rounded_seconds(time.end), lab::dump_json(device.info.id),
          use.pid, lab::dump_json(use.name),
          use.share ? fmt::format("{:.3f}", use.share->value) : "null",
          use.memory_bytes ? std::to_string(*use.memory_bytes) : "null");
    }
  }
  for (const nlohmann::ordered_json& record : event_records(session)) {
    start_record();
    out += lab::dump_json(record);
  }
  out += "\n]\n";
  return out;
}

}  // namespace wattlab::session::exporting
