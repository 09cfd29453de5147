#include "core/session/import/device_logs.h"

#include <algorithm>
#include <bitset>

#include "core/base/text.h"
#include "core/session/export/csv_text.h"
#include "core/telemetry/linux/sysfs.h"
#include "core/telemetry/nvidia/averaging.h"
#include "core/telemetry/nvidia/throttle.h"

namespace wattlab::session::importing {
namespace {

using telemetry::Coverage;
using telemetry::Metric;
using telemetry::Throttle;

constexpr double no_value = std::numeric_limits<double>::quiet_NaN();
constexpr std::string_view gpus_advice =
    "no column tells the GPUs apart; if they take turns, give their number with --cards N";

/// What the sampler's device with such an id covers.
Coverage coverage_of(std::string_view id) {
  const auto is = [&](std::string_view kind) { return id.find(kind) != std::string_view::npos; };
  if (is("cuda:") || is("nvidia:")) return Coverage::card;
  if (is("battery:")) return Coverage::system;
  if (is("amd:") || is("intel:")) return Coverage::chip;
  if (is("apple:") || id.ends_with("ane")) return Coverage::block;
  return id.ends_with("cpu") ? Coverage::package : Coverage::card;
}

/// The inverse of format_value.
std::optional<double> parse_throttle_names(std::string_view cell) {
  const std::string text = to_lower(cell);
  if (text == "none") return 0;
  Throttle throttle;
  for (const std::string_view name : split(text, ',')) {
    const auto reasons = {Throttle::power, Throttle::thermal, Throttle::power_brake,
                          Throttle::other};
    const auto* reason = std::ranges::find_if(
        reasons, [&](unsigned bit) { return Throttle(bit).names().front() == trim(name); });
    if (reason == reasons.end()) return std::nullopt;
    throttle.add(*reason);
  }
  return throttle.bits();
}

std::optional<std::uint64_t> parse_reasons(std::string_view cell, unsigned reason_bit) {
  const std::string text = to_lower(cell);
  if (reason_bit == 0) {
    if (text.starts_with("0x")) return parse_integer<std::uint64_t>(text.substr(2), 16);
    return parse_integer<std::uint64_t>(text);
  }
  if (text == "active") return reason_bit;
  return text == "not active" ? std::optional<std::uint64_t>(0) : std::nullopt;
}

/// A spreadsheet takes dmon's 20261225 for a number, and may save it as 20,261,225 or 20261225.0.
std::string date_digits(std::string_view cell) {
  if (cell.size() == 10 && cell[2] == cell[6] && !is_digit(cell[2])) {
    return fmt::format("{}{}{}", cell.substr(0, 2), cell.substr(3, 3), cell.substr(7));
  }
  const std::optional<double> number = cell.size() > 8 ? parse_plain_number(cell) : std::nullopt;
  return number ? fmt::format("{}", *number) : std::string(cell);
}

std::string with_plain_spaces(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    const std::size_t space = space_length(text);
    plain += space > 0 ? ' ' : text[0];
    text.remove_prefix(std::max<std::size_t>(space, 1));
  }
  return plain;
}

/// A spike can be twice the limit. A faulty sensor can be far above it.
bool is_far_over_limit(const telemetry::Reading& reading) {
  constexpr double most_times_the_limit = 4;
  const std::optional<double> limit = reading[Metric::power_limit];
  return limit && reading[Metric::power] > most_times_the_limit * *limit;
}

}  // namespace

std::string_view DeviceLogs::cell(Label label) const {
  const std::optional<std::size_t> index = columns_[label];
  return index ? cells_[*index] : std::string_view();
}

void DeviceLogs::restart_turns() {
  turn_ = 0;
  break_in_rows_.reset();
}

void DeviceLogs::note_break(std::string_view cell) {
  if (!rows_.empty() && !break_in_rows_) break_in_rows_ = cell;
}

Samples DeviceLogs::take() {
  Samples samples{.rows = std::move(rows_), .assumes_one_gpu = assumes_one_gpu_};
  for (Gpu& gpu : gpus_) {
    count_unreadable(gpu);
    samples.devices.push_back(log_of(gpu));
  }
  return samples;
}

std::string DeviceLogs::text(Label label) const {
  const std::string_view raw = cell(label);
  if (!is_own() && is_absent(raw)) return {};
  return telemetry::sysfs::printable(with_plain_spaces(text_of_csv_cell(raw)));
}

/// A GPU without a fan has lost nothing, and Wattlab's own CSV has empty cells by design.
void DeviceLogs::count_unreadable(const Gpu& gpu) {
  for (std::size_t metric = 0; metric < telemetry::metric_count && !is_own(); ++metric) {
    const auto [count, first] = gpu.absent[metric];
    if (!gpu.columns[metric].empty() || tells_of_fault(first)) {
      losses_.unreadable[metric].add(first, count);
    }
  }
}

Status DeviceLogs::add_row() {
  RowMark row{.cell = cells_[columns_[Label::time].value_or(columns_[Label::date].value_or(0))]};
  if (reads_stamps_) row.stamp = TRY(read_stamp(row.cell));
  const telemetry::Reading reading = TRY(read_reading());
  row.device = TRY(find_gpu());
  Gpu& gpu = gpus_[row.device];
  if (gpu.samples == 0) gpu.log.info.power_window = TRY(read_power_window());
  std::bitset<telemetry::metric_count> done;
  for (const ReadingColumn& column : columns_.readings) {
    const auto metric = static_cast<std::size_t>(column.metric);
    const std::string_view content = cells_[column.cell];
    if (done[metric]) continue;
    if (const std::optional<double> value = reading[column.metric]) {
      gpu.columns[metric].resize(gpu.samples, no_value);
      gpu.columns[metric].push_back(*value);
    } else {
      gpu.excuses[metric] = content;
      if (is_absent(content)) gpu.absent[metric].add(content);
    }
    done.set(metric);
  }
  if (reading[Metric::power]) gpu.averaged_lead += may_be_averaged_ ? 1 : -1;
  if (cell(Label::after_gap) == "1" && gpu.samples > 0) gpu.log.gaps.push_back(gpu.samples);
  ++gpu.samples;
  rows_.push_back(row);
  return {};
}

Result<std::optional<Stamp>> DeviceLogs::read_stamp(std::string_view first) {
  if (!columns_[Label::time] && !columns_[Label::date]) return std::nullopt;
  std::optional<Stamp> stamp;
  if (columns_[Label::time] && columns_[Label::date]) {
    joined_.assign(date_digits(cell(Label::date))).append(" ").append(first);
    stamp = parse_stamp(joined_);
  }
  if (!stamp && columns_[Label::time]) {
    const std::optional<double> number = parse_plain_number(first);
    if (number) stamp = stamp_from_number(*number, columns_.format);
  }
  if (!stamp) {
    stamp = parse_stamp(first);
    // A time of day must not hide a date that cannot be read.
    if (stamp && stamp->kind != Stamp::Kind::dated && columns_[Label::date]) stamp.reset();
  }
  if (stamp) return stamp;
  return fail(place(first),
              "{} is not a time that can be read; --start and --interval together replace the "
              "log's times",
              cited(columns_[Label::time] && columns_[Label::date] ? joined_ : first));
}

Result<Seconds> DeviceLogs::read_power_window() const {
  constexpr double longest = 60;
  const std::string_view content = cell(Label::power_window);
  if (is_absent(content)) return Seconds(0);
  const std::optional<double> seconds = parse_plain_number(content);
  if (seconds && *seconds >= 0 && *seconds <= longest) return Seconds(*seconds);
  return fail(place(content), "{} is not a number of seconds from 0 to {}", cited(content),
              longest);
}

Result<telemetry::Reading> DeviceLogs::read_reading() {
  telemetry::Reading reading;
  std::optional<std::uint64_t> reasons;
  std::string_view power_cell;
  for (const ReadingColumn& column : columns_.readings) {
    const std::string_view content = cells_[column.cell];
    if (column.metric == Metric::throttle) {
      const auto named = is_own() ? parse_throttle_names(content) : std::nullopt;
      const auto bits = is_own() ? std::nullopt : parse_reasons(content, column.reason_bit);
      if (!named && !bits && !is_absent(content)) {
        return fail(place(content), "{} is not a reason for throttling", cited(content));
      }
      if (bits) reasons = reasons.value_or(0) | *bits;
      reading.set(column.metric, named);
    } else if (!is_absent(content)) {
      Result<double> value = numbers_.read(content, column);
      if (!value) return Failed(std::move(value.error()).at(place(content)));
      if (reading[column.metric]) continue;
      if (!is_possible(column.metric, *value)) {
        losses_.impossible[static_cast<std::size_t>(column.metric)].add(content);
        continue;
      }
      reading.set(column.metric, *value);
      if (column.metric != Metric::power) continue;
      may_be_averaged_ = column.may_be_averaged;
      power_cell = content;
    }
  }
  if (!is_own() && is_far_over_limit(reading)) {
    losses_.impossible[static_cast<std::size_t>(Metric::power)].add(power_cell);
    reading.set(Metric::power, std::nullopt);
  }
  if (reasons) reading.set(Metric::throttle, telemetry::nvidia::throttle_of(*reasons).bits());
  return reading;
}

Result<std::size_t> DeviceLogs::find_gpu() {
  const std::optional<Label> identity = columns_.identity();
  if (!identity && options_.gpus > 1 && break_in_rows_) {
    return fail(place(*break_in_rows_),
                "a GPU's row may be missing here, and no column tells GPUs apart; import the "
                "parts apart");
  }
  const std::size_t index = identity ? TRY(find_named_gpu(*identity)) : find_gpu_by_turn();
  const Gpu& gpu = gpus_[index];
  const auto differs = [&](Label label, std::string_view first) {
    return cell(label) != first && !is_absent(cell(label)) && !is_absent(first);
  };
  if (!identity && options_.gpus != 1 && differs(Label::name, gpu.name)) {
    return fail(place(cell(Label::name)), "this is a different GPU from {}, and {}",
                cited(gpu.name), gpus_advice);
  }
  if (differs(Label::uuid, gpu.uuid)) {
    return fail(place(cell(Label::uuid)),
                "two GPUs are both {}; import each machine's log separately", gpu.log.info.id);
  }
  return index;
}

std::size_t DeviceLogs::find_gpu_by_turn() {
  assumes_one_gpu_ = !options_.gpus;
  const std::size_t index = turn_++ % options_.gpus.value_or(1);
  if (index == gpus_.size()) add_gpu(fmt::format("cuda:{}", index));
  return index;
}

Result<std::size_t> DeviceLogs::find_named_gpu(Label identity) {
  const std::string_view key = cell(identity);
  if (const auto known = by_cell_.find(key); known != by_cell_.end()) return known->second;
  std::string id = fmt::format("cuda:{}", gpus_.size());
  if (identity == Label::index) {
    const double number = parse_plain_number(key).value_or(-1);
    const bool is_index = number >= 0 && number < 1e6 && number == std::floor(number);
    id = is_index ? fmt::format("cuda:{}", static_cast<int>(number)) : "";
  } else if (identity == Label::device) {
    id = text(identity);
  } else if (is_absent(key)) {
    id.clear();
  }
  if (id.empty()) return fail(place(key), "{} does not say which device this is", cited(key));
  const auto same = std::ranges::find_if(gpus_, [&](auto& c) { return c.log.info.id == id; });
  const std::size_t index = same - gpus_.begin();
  if (index == max_log_devices) {
    return fail(place(key), "there are more devices than the limit of {}", max_log_devices);
  }
  if (index == gpus_.size()) add_gpu(std::move(id));
  return by_cell_[key] = index;
}

void DeviceLogs::add_gpu(std::string id) {
  Gpu& gpu = gpus_.emplace_back();
  gpu.name = cell(Label::name);
  gpu.uuid = cell(Label::uuid);
  telemetry::DeviceInfo& info = gpu.log.info;
  info.coverage = coverage_of(id);
  if (id.find("cuda:") != std::string::npos) info.vendor = "nvidia";
  info.name = text(Label::name);
  if (info.name.empty()) info.name = is_own() ? id : "NVIDIA GPU";
  info.source = to_string(columns_.format);
  info.uuid = text(Label::uuid);
  info.driver_version = text(Label::driver);
  info.pci_address = to_lower(text(Label::bus));
  // nvidia-smi gives the domain eight digits, and Linux four.
  if (info.pci_address.find(':') == 8 && info.pci_address.starts_with("0000")) {
    info.pci_address.erase(0, 4);
  }
  info.id = std::move(id);
}

DeviceLog DeviceLogs::log_of(Gpu& gpu) const {
  const auto column = [&](Metric metric) -> std::vector<double>& {
    return gpu.columns[static_cast<std::size_t>(metric)];
  };
  bool is_averaged = gpu.averaged_lead > 0 && telemetry::nvidia::averages_power(gpu.log.info.name);
  if (column(Metric::power).empty() && !is_own()) {
    column(Metric::power).swap(column(Metric::average_power));
    is_averaged = !column(Metric::power).empty();
  }
  if (is_averaged) gpu.log.info.power_window = telemetry::nvidia::averaging_window;
  for (const telemetry::MetricInfo& info : telemetry::metrics()) {
    std::vector<double>& values = column(info.metric);
    const std::string_view excuse = gpu.excuses[static_cast<std::size_t>(info.metric)];
    if (values.size() < gpu.samples && !excuse.empty()) {
      gpu.log.absences[info.metric] = {"the log has " + cited(excuse) + " for it"};
    } else if (values.empty() && info.basic) {
      gpu.log.absences[info.metric] = {"the log does not have it"};
    }
    if (values.empty()) continue;
    values.resize(gpu.samples, no_value);
    gpu.log.columns[info.metric] = std::move(values);
  }
  return std::move(gpu.log);
}

}  // namespace wattlab::session::importing
