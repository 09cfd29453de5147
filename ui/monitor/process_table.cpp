#include "ui/monitor/process_table.h"

#include <algorithm>

#include "ui/common/theme.h"

namespace wattlab::ui {
namespace {

enum Place : std::uint8_t { load_place = 3, memory_place };

FigureTable::Cell load_cell(const std::optional<Percent>& share) {
  if (!share) return {"–", -1};
  // One busy core of many is a small part of the whole CPU.
  return {QString::number(share->value, 'f', share->value < 9.95 ? 1 : 0) + '%', share->value};
}

FigureTable::Cell memory_cell(const std::optional<std::uint64_t>& bytes) {
  if (!bytes) return {"–", -1};
  return {to_qt(format_bytes(*bytes)), static_cast<double>(*bytes)};
}

/// Over the part of the range that the process was listed in.
telemetry::ProcessUse use_in_range(const telemetry::ProcessSummary& process) {
  telemetry::ProcessUse use{process.pid, process.name, process.peak_memory_bytes};
  if (process.busy && process.time.length() > Seconds(0))
    use.share = Percent(100 * *process.busy / process.time.length());
  return use;
}

const telemetry::ProcessUse* latest_use(const ShownDevice& device, int pid) {
  const auto& listed = device.report.sample.processes;
  if (!listed) return nullptr;
  const auto found = std::ranges::find(*listed, pid, &telemetry::ProcessUse::pid);
  return found == listed->end() ? nullptr : &*found;
}

}  // namespace

ProcessTable::ProcessTable()
    : FigureTable({{tr("Device"), false, 10},
                   {tr("Process"), false, 16},
                   {tr("PID"), true, 9},
                   {tr("Load"), true, 8},
                   {tr("Memory"), true, 12},
                   {tr("History")}}) {
  setObjectName("processes");
  setAccessibleName(tr("Processes"));
  headerItem()->setToolTip(load_place, tr("The share of the whole device; of a CPU, all cores"));
}

void ProcessTable::show_processes(const telemetry::History& history,
                                  const std::vector<ShownDevice>& devices,
                                  telemetry::TimeRange range, Figures figures) {
  constexpr std::size_t most_of_a_device = 300;
  constexpr std::size_t most_idle = 4;
  const bool is_latest = figures == Figures::latest;
  headerItem()->setText(load_place, is_latest ? tr("Load") : tr("Mean"));
  headerItem()->setText(memory_place, is_latest ? tr("Memory") : tr("Peak mem"));
  // A device with many processes must not push the other devices' out of view.
  constexpr std::ptrdiff_t most_in_front = 5;
  std::vector<Row> rows;
  std::vector<Row> others;
  for (const ShownDevice& device : devices) {
    std::vector<telemetry::ProcessSummary> processes =
        history.processes(device.key(), range, sparkline_columns, most_of_a_device);
    float top = 1;
    for (const telemetry::ProcessSummary& process : processes) {
      for (const telemetry::TracePoint& point : process.shares) top = std::max(top, point.high);
    }
    const auto first = std::ssize(rows);
    std::vector<Row> idle;
    for (telemetry::ProcessSummary& process : processes) {
      telemetry::ProcessUse use = use_in_range(process);
      const telemetry::ProcessUse* latest = latest_use(device, process.pid);
      const bool is_idle = is_latest && (latest == nullptr || latest->name != process.name);
      if (is_idle && idle.size() == most_idle) continue;
      if (is_latest) use = is_idle ? telemetry::ProcessUse() : *latest;
      (is_idle ? idle : rows)
          .push_back(
              {device.colour,
               device.symbol,
               {{device.id()},
                {process.name.empty() ? tr("(unknown)") : to_qt(process.name)},
                {QString::number(process.pid), static_cast<double>(process.pid)},
                load_cell(use.share),
                memory_cell(use.memory_bytes),
                {"", process.busy.value_or(Seconds()).count(), std::move(process.shares), top}}});
    }
    if (is_latest) {
      std::ranges::sort(rows.begin() + first, rows.end(), std::greater(), [](const Row& row) {
        return std::pair(row.cells[load_place].order, row.cells[memory_place].order);
      });
    }
    std::ranges::move(idle, std::back_inserter(rows));
    const auto rest = rows.begin() + std::min(first + most_in_front, std::ssize(rows));
    std::move(rest, rows.end(), std::back_inserter(others));
    rows.erase(rest, rows.end());
  }
  std::ranges::move(others, std::back_inserter(rows));
  set_rows(std::move(rows));
}

}  // namespace wattlab::ui
