#include <algorithm>

#include "core/session/export/csv_text.h"
#include "core/session/export/writers.h"

namespace wattlab::session::exporting {

std::string processes_csv(const Session& session) {
  std::vector<std::pair<const DeviceLog*, const telemetry::ProcessSpan*>> rows;
  for (const DeviceLog& device : session.devices) {
    for (const telemetry::ProcessSpan& span : device.processes) rows.emplace_back(&device, &span);
  }
  std::ranges::sort(rows, {}, [](const auto& row) { return std::pair(row.second->time.end, row); });
  std::string out = "time,end,device,pid,util_pct,mem_bytes,name\n";
  for (const auto& [device, span] : rows) {
    const auto& [pid, name, memory_bytes, share] = span->use;
    out += fmt::format("{:.6f},{:.6f},{},{},", rounded_seconds(span->time.begin),
                       rounded_seconds(span->time.end), csv_cell_of_text(device->info.id), pid);
    if (share) append_reading(out, share->value);
    out += fmt::format(",{},{}\n", memory_bytes ? std::to_string(*memory_bytes) : "",
                       csv_cell_of_text(name));
  }
  return out;
}

}  // namespace wattlab::session::exporting
