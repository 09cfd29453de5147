#include "core/session/import/import.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/base/text.h"
#include "core/session/import/other_tools.h"
#include "core/session/import/samples.h"
#include "core/telemetry/linux/sysfs.h"
#include "core/telemetry/nvidia/averaging.h"

namespace wattlab::session {
namespace {

using namespace importing;

/// The steps from each time to the next, shortest first.
std::vector<Seconds> sorted_steps(std::span<const Timestamp> times) {
  std::vector<Seconds> steps;
  for (std::size_t i = 1; i < times.size(); ++i) steps.push_back(times[i] - times[i - 1]);
  std::ranges::sort(steps);
  return steps;
}

/// nvidia-smi prints all GPUs at once and then waits, so their rows come in bursts.
bool comes_in_bursts(std::span<const Timestamp> times) {
  const std::vector<Seconds> steps =
      sorted_steps(times.first(std::min<std::size_t>(times.size(), 1000)));
  if (steps.size() < 2) return false;
  const Seconds usual = steps[steps.size() * 2 / 5];
  return usual >= Seconds(0) && usual < Seconds(0.1) && usual * 4 < steps[steps.size() * 19 / 20];
}

/// Leaves the samples at `order`, in that order.
void keep_samples(DeviceLog& device, const std::vector<std::size_t>& order) {
  const auto pick = [&](auto& values) {
    std::remove_reference_t<decltype(values)> picked;
    picked.reserve(order.size());
    for (const std::size_t index : order) picked.push_back(values[index]);
    values = std::move(picked);
  };
  pick(device.times);
  for (auto& [metric, values] : device.columns) pick(values);
  const std::vector<std::size_t> gaps = std::exchange(device.gaps, {});
  for (std::size_t index = 1; index < order.size(); ++index) {
    if (std::ranges::binary_search(gaps, order[index])) device.gaps.push_back(index);
  }
}

/// Gives the devices their times, and makes those rise.
class Arranger {
 public:
  Arranger(const Source& log, Samples& samples, Diagnostics& remarks)
      : log_(log), samples_(samples), remarks_(remarks) {}

  Status arrange(const std::vector<Timestamp>& times) {
    if (samples_.assumes_one_gpu && comes_in_bursts(times)) {
      return fail(locate(log_, samples_.rows[1].cell),
                  "rows come several at a time, and no column tells GPUs apart; give the number "
                  "of GPUs with --cards N, and --interval MS if the times were cut short");
    }
    for (std::size_t row = 0; row < times.size(); ++row) {
      samples_.devices[samples_.rows[row].device].times.push_back(times[row]);
    }
    for (std::size_t device = 0; device < samples_.devices.size(); ++device) TRY(sort(device));
    return {};
  }

 private:
  std::string_view cell_of(std::size_t device, std::size_t sample) const {
    const auto is_it = [&](const RowMark& row) { return row.device == device && sample-- == 0; };
    return std::ranges::find_if(samples_.rows, is_it)->cell;
  }

  Status sort(std::size_t index) {
    DeviceLog& device = samples_.devices[index];
    const std::vector<Timestamp>& times = device.times;
    if (std::ranges::adjacent_find(times, std::greater_equal()) == times.end()) return {};
    const auto early = std::ranges::is_sorted_until(times);
    if (early != times.end() && !std::exchange(said_unsorted_, true)) {
      remarks_.push_back({locate(log_, cell_of(index, early - times.begin())), Severity::warning,
                          "time goes back here, so the rows were sorted; if summer time ended, "
                          "give the log's zone with --timezone"});
    }
    std::vector<std::size_t> order(times.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](std::size_t i) { return std::pair(times[i], i); });
    TRY(drop_repeats(index, order));
    keep_samples(device, order);
    return {};
  }

  /// A few are a logger's jitter. More mean that the times have lost their last digits.
  Status drop_repeats(std::size_t index, std::vector<std::size_t>& order) {
    const DeviceLog& device = samples_.devices[index];
    const auto time_of = [&](std::size_t sample) { return device.times[sample]; };
    const auto first = std::ranges::adjacent_find(order, {}, time_of);
    if (first == order.end()) return {};
    const std::size_t repeated = first[1];
    const std::size_t repeats = std::ranges::unique(order, {}, time_of).size();
    if (repeats * (repeats == 1 ? 8 : 100) > order.size()) {
      const std::string_view cell = cell_of(index, repeated);
      return fail(locate(log_, cell),
                  "{} has several samples at {}, so the times seem to be cut short; give the time "
                  "between samples with --interval MS{}",
                  device.info.id, cited(cell),
                  samples_.assumes_one_gpu ? ", or the number of GPUs with --cards N" : "");
    }
    order.resize(order.size() - repeats);
    if (!std::exchange(said_repeats_, true)) {
      remarks_.push_back({locate(log_, cell_of(index, repeated)), Severity::warning,
                          "of a device's samples at one time, only the first was kept"});
    }
    return {};
  }

  const Source& log_;
  Samples& samples_;
  Diagnostics& remarks_;
  bool said_unsorted_ = false;
  bool said_repeats_ = false;
};

/// Where the logger did not run, nothing may be drawn or added up.
void mark_pauses(DeviceLog& device) {
  const std::vector<Seconds> steps = sorted_steps(device.times);
  if (steps.empty()) return;
  const Seconds longest = std::max(steps[(steps.size() - 1) / 2] * 10, Seconds(2));
  device.gaps.clear();
  for (std::size_t i = 1; i < device.times.size(); ++i) {
    if (device.times[i] - device.times[i - 1] > longest) device.gaps.push_back(i);
  }
}

/// A moving mean takes its whole window to cross its range, so readings that jump are not means.
/// A few lone readings that jump and come straight back are only glitches.
bool outpaces_averaging(const DeviceLog& device) {
  const auto column = device.columns.find(telemetry::Metric::power);
  if (column == device.columns.end() || device.info.power_window == Seconds(0)) return false;
  const std::vector<double>& watts = column->second;
  double peak = 0;
  for (const double value : watts) peak = std::fmax(peak, value);
  // A reading may be this old.
  constexpr Seconds update_period(0.1);
  const auto jumps = [&](std::size_t from, std::size_t to) {
    const Seconds step = device.times[to] - device.times[from] + update_period;
    return std::abs(watts[to] - watts[from]) > 1.2 * peak * (step / device.info.power_window);
  };
  std::size_t glitches_left = 2 + watts.size() / 200;
  for (std::size_t i = 1; i < watts.size(); ++i) {
    if (!jumps(i - 1, i)) continue;
    const bool comes_back = i + 1 < watts.size() && std::abs(watts[i + 1] - watts[i - 1]) <
                                                        std::abs(watts[i] - watts[i - 1]) / 2;
    if (!comes_back || glitches_left-- == 0) return true;
    ++i;
  }
  return false;
}

/// Settles which devices' power is a moving mean. False if a mean was expected and not found.
bool settle_averaging(DeviceLog& device, std::optional<PowerReading> stated) {
  if (stated) {
    const bool is_mean =
        stated == PowerReading::mean && device.columns.contains(telemetry::Metric::power);
    device.info.power_window = is_mean ? telemetry::nvidia::averaging_window : Seconds(0);
  } else if (outpaces_averaging(device)) {
    device.info.power_window = {};
    return false;
  }
  return true;
}

/// nvidia-smi writes whole percentages, which a spreadsheet may save as parts of one.
bool has_percent_as_fraction(const DeviceLog& device) {
  const auto column = device.columns.find(telemetry::Metric::utilization);
  if (column == device.columns.end()) return false;
  return std::ranges::none_of(column->second, [](double value) { return value > 1; }) &&
         std::ranges::any_of(column->second, [](double value) { return value > 0 && value < 1; });
}

void remark_on_layout(const Source& log, const Layout& layout, Diagnostics& remarks) {
  Cells cells;
  for (RowReader above(layout.preamble, layout.dialect); above.next(cells);) {
    if (!has_figures(cells) || 2 * filled_size(cells) <= layout.columns.count) continue;
    remarks.push_back({locate(log, cells[0]), Severity::warning,
                       "rows above the table were left out; --columns reads a log from the first "
                       "row that fits"});
    break;
  }
  std::vector<std::string> unused;
  for (const std::string_view name : layout.columns.unused) unused.push_back(cited(name));
  if (unused.empty()) return;
  remarks.push_back({{log.path},
                     Severity::note,
                     fmt::format("Wattlab has no reading for {}", fmt::join(unused, ", "))});
}

void remark_on_samples(const Source& log, const Samples& samples, LogFormat format,
                       Diagnostics& remarks) {
  const auto say = [&](Severity severity, const char* message) {
    remarks.push_back({{log.path}, severity, message});
  };
  if (samples.assumes_one_gpu) {
    say(Severity::note,
        "no column tells GPUs apart, so all rows are taken as one GPU's; --cards N shares them "
        "among several");
  }
  if (format == LogFormat::wattlab_csv) return;
  if (std::ranges::any_of(samples.devices, [](auto& device) { return !device.gaps.empty(); })) {
    say(Severity::note, "the log has pauses of over ten samples, which are kept as gaps");
  }
  const auto is_averaged = [](const DeviceLog& one) { return one.info.power_window > Seconds(0); };
  if (std::ranges::any_of(samples.devices, is_averaged)) {
    say(Severity::note,
        "power is taken to be a mean over the second before, as on most GPUs since Ampere; joules "
        "are corrected for that lag, and charts show it as logged; --power instant turns that off");
  }
  if (std::ranges::any_of(samples.devices, has_percent_as_fraction)) {
    say(Severity::warning,
        "utilization stays between 0 and 1%; if a spreadsheet turned 50 % into 0.5, save the "
        "column with its % signs");
  }
}

/// A machine that loses power can leave a run of NULs where the end of the log was, and the logger
/// may have gone on after it. Single NULs are those of UTF-16 or of a file that is not text.
void close_holes(std::string& bytes) {
  constexpr std::string_view hole("\0\0\0\0\0\0\0\0", 8);
  const std::size_t first = bytes.find('\0');
  if (first == bytes.npos || bytes.find('\n') > first) return;
  if (std::string_view(bytes).substr(first).starts_with(hole)) std::erase(bytes, '\0');
}

Status check(const ImportOptions& options) {
  if (options.gpus && (*options.gpus < 1 || std::cmp_greater(*options.gpus, max_log_devices))) {
    return fail("--cards must be from 1 to {}", max_log_devices);
  }
  if (options.interval &&
      !(*options.interval >= Seconds(1e-5) && *options.interval < Seconds(1e6))) {
    return fail("--interval is out of range");
  }
  return {};
}

}  // namespace

std::string_view to_string(LogFormat format) {
  constexpr std::array names{"nvidia-smi --query-gpu", "nvidia-smi dmon", "Wattlab CSV",
                             "dcgmi dmon"};
  return names.at(static_cast<std::size_t>(format));
}

Result<Imported> import_log(const Source& log, const ImportOptions& options) {
  TRY(check(options));
  const auto blame = [&](const Failure& failure) { return blame_other_tool(log, failure); };
  Layout layout = TRY(find_layout(log, options.columns).map_error(blame));
  Imported imported{.format = layout.columns.format};
  Diagnostics& remarks = imported.diagnostics;
  remark_on_layout(log, layout, remarks);
  Samples samples = TRY(read_samples(log, std::move(layout), options, remarks).map_error(blame));
  const std::vector<Timestamp> times = TRY(resolve_times(log, samples.rows, options, remarks));
  TRY(Arranger(log, samples, remarks).arrange(times));
  bool is_as_expected = true;
  for (DeviceLog& device : samples.devices) {
    if (imported.format != LogFormat::wattlab_csv) mark_pauses(device);
    // Wattlab's own CSV says which readings are means.
    if (options.power || imported.format != LogFormat::wattlab_csv)
      is_as_expected &= settle_averaging(device, options.power);
    imported.rows += device.times.size();
  }
  if (!is_as_expected) {
    remarks.push_back({{log.path},
                       Severity::note,
                       "power changes too fast to be a mean over a second, so joules are not "
                       "corrected for lag; --power mean corrects them all the same"});
  }
  remark_on_samples(log, samples, imported.format, remarks);
  if (imported.format != LogFormat::wattlab_csv) {
    std::ranges::sort(samples.devices, telemetry::listed_before, &DeviceLog::info);
  }
  imported.session.devices = std::move(samples.devices);
  imported.session.origin.wattlab_version = local_origin({}).wattlab_version;
  imported.session.origin.description = fmt::format(
      "imported from {} ({})", telemetry::sysfs::printable(fs::path(log.path).filename().string()),
      to_string(imported.format));
  return imported;
}

Result<Imported> import_file(const fs::path& path, const ImportOptions& options) {
  std::string bytes = TRY(read_file(path, max_log_bytes));
  if (bytes.starts_with("PK\3\4")) {
    return fail(Location{path}, "this is a workbook or an archive; save the table in it as CSV");
  }
  if (bytes.starts_with("\x1F\x8B")) return fail(Location{path}, "unpack this with gunzip first");
  close_holes(bytes);
  return import_log(TRY(decode_source(path, std::move(bytes))), options);
}

bool is_log_path(const fs::path& path) {
  constexpr std::array<std::string_view, 5> extensions{".csv", ".tsv", ".txt", ".log", ".dmon"};
  return std::ranges::find(extensions, to_lower(path.extension().string())) != extensions.end();
}

}  // namespace wattlab::session
