#include "core/session/import/import.h"

#include <cstdlib>
#include <nlohmann/json.hpp>

#include "app/commands/commands.h"
#include "app/overwrite.h"
#include "app/terminal.h"
#include "core/base/calendar.h"
#include "core/base/text.h"
#include "core/record/run_json.h"
#include "core/session/store.h"
#include "core/session/timeline.h"

namespace wattlab::app {
namespace {

using Json = nlohmann::ordered_json;
using session::DeviceLog;
using telemetry::Metric;

struct ImportFlags {
  std::string log;
  std::string output;
  session::ImportOptions options;
  std::optional<double> interval_ms;
  std::string timezone;
  std::string date_order;
  std::string decimal;
  std::string power;
  bool force = false;
  bool json = false;
};

/// A zone with a name has rules, which only the C library knows, and only for the whole process.
Status use_named_zone(const std::string& name) {
  const char* folder = std::getenv("TZDIR");
  const fs::path path = fs::path(folder != nullptr ? folder : "/usr/share/zoneinfo") / name;
  const Result<std::string> rules = read_file(path, 1 << 20);
  if (!rules || !rules->starts_with("TZif")) {
    return fail(
        "--timezone: '{}' is not UTC, an offset such as +02:00, or a zone that this machine "
        "knows, such as Europe/Berlin",
        name);
  }
  ::setenv("TZ", name.c_str(), 1);
  ::tzset();
  return {};
}

template <typename Enum>
Result<std::optional<Enum>> choose(const std::string& word,
                                   std::initializer_list<std::string_view> words,
                                   std::string_view advice) {
  if (word.empty()) return std::nullopt;
  const auto* found = std::ranges::find(words, to_lower(word));
  if (found == words.end()) return fail("{}, not '{}'", advice, word);
  return static_cast<Enum>(found - words.begin());
}

Result<session::ImportOptions> options_from(const ImportFlags& flags) {
  session::ImportOptions options = flags.options;
  if (flags.interval_ms) options.interval = Seconds(*flags.interval_ms / 1e3);
  options.date_order = TRY(choose<session::DateOrder>(flags.date_order, {"dmy", "mdy", "ymd"},
                                                      "--date-order is dmy, mdy or ymd"));
  options.decimal_mark = TRY(choose<session::DecimalMark>(flags.decimal, {"point", "comma"},
                                                          "--decimal is point or comma"));
  options.power = TRY(choose<session::PowerReading>(flags.power, {"instant", "mean"},
                                                    "--power is instant or mean"));
  if (flags.timezone.empty()) return options;
  options.utc_offset = session::parse_utc_offset(flags.timezone);
  if (!options.utc_offset) TRY(use_named_zone(flags.timezone));
  return options;
}

std::optional<double> peak_power(const DeviceLog& device) {
  const auto column = device.columns.find(Metric::power);
  if (column == device.columns.end()) return std::nullopt;
  double peak = std::numeric_limits<double>::quiet_NaN();
  for (const double watts : column->second) peak = std::fmax(peak, watts);
  return peak;
}

Json device_json(const DeviceLog& device) {
  const auto peak = peak_power(device);
  const auto power = session::summarize(device, Metric::power);
  Json out;
  out["id"] = device.info.id;
  out["name"] = device.info.name;
  out["samples"] = device.times.size();
  out["readings"] = Json::array();
  for (const auto& column : device.columns) out["readings"].push_back(describe(column.first).key);
  out["peak_power_w"] = peak ? Json(*peak) : Json();
  out["mean_power_w"] = power ? Json(power->mean()) : Json();
  out["energy_j"] = power ? Json(power->integral) : Json();
  out["measured_s"] = power ? Json(power->covered.count()) : Json();
  return out;
}

void print_as_json(const session::Imported& imported, const ImportFlags& flags) {
  const session::TimeRange extent = *session::extent(imported.session);
  Json out;
  out["status"] = "ok";
  out["session"] = flags.output;
  out["format"] = to_string(imported.format);
  out["samples"] = imported.rows;
  out["start"] = extent.begin.time_since_epoch().count();
  out["end"] = extent.end.time_since_epoch().count();
  out["devices"] = Json::array();
  for (const DeviceLog& log : imported.session.devices) out["devices"].push_back(device_json(log));
  lab::Run carrier;
  carrier.report.diagnostics = imported.diagnostics;
  out["diagnostics"] = lab::public_json(carrier)["diagnostics"];
  fmt::print("{}\n", lab::dump_json(out));
}

void print_summary(const session::Imported& imported, const ImportFlags& flags) {
  const session::TimeRange extent = *session::extent(imported.session);
  const auto start = static_cast<std::time_t>(extent.begin.time_since_epoch().count());
  fmt::print("Wrote {}: {} of {}, over {} from {} UTC\n", flags.output,
             counted(imported.rows, "sample"), to_string(imported.format),
             wattlab::to_string(extent.length()), calendar_text("%F %T", start, CalendarZone::utc));
  for (const DeviceLog& device : imported.session.devices) {
    std::string text =
        fmt::format("{}, {}", device.info.name, counted(device.times.size(), "sample"));
    if (const auto peak = peak_power(device))
      text += ", peak " + format_value(Metric::power, *peak);
    if (const auto power = session::summarize(device, Metric::power)) {
      text += fmt::format(", mean {}, {}", format_value(Metric::power, power->mean()),
                          to_string(Joules(power->integral)));
      if (power->covered < 0.99 * (device.times.back() - device.times.front())) {
        text += fmt::format(" in the {} with readings", wattlab::to_string(power->covered));
      }
    }
    print_field(device.info.id, text);
  }
}

Result<session::Imported> read_log(const ImportFlags& flags) {
  session::ImportOptions options = TRY(options_from(flags));
  StatusLine status;
  options.progress = [&](double fraction) {
    if (fraction > 0.01) status.show(fmt::format("Reading, {:.0f}%", fraction * 100));
    return true;
  };
  return session::import_file(flags.log, options);
}

Status import_to_session(const ImportFlags& flags) {
  if (flags.output.empty()) return fail("name the session to write, as in -o log.wattlab");
  WritePlan plan({fs::path(flags.log)});
  TRY(add_asking(plan, flags.output, "-o", flags.force));
  const session::Imported imported = TRY(read_log(flags));
  print_diagnostics(imported.diagnostics);
  TRY(session::save(flags.output, imported.session));
  (flags.json ? print_as_json : print_summary)(imported, flags);
  return {};
}

}  // namespace

Action declare_import(Flags& flags) {
  const auto given = std::make_shared<ImportFlags>();
  flags.required("LOG", given->log,
                 "From nvidia-smi --query-gpu or dmon, dcgmi dmon, or Wattlab's own CSV");
  flags.option("-o,--output", "SESSION", given->output, "The .wattlab file to write");
  flags.option("--columns", "NAMES", given->options.columns,
               "The columns of a log without a header, as --query-gpu took them");
  flags.option("--interval", "MS", given->interval_ms, 0.01, 1e8,
               "Time between samples, where the log's times are missing or cut short");
  flags.option("--start", "TIME", given->options.start,
               "When the first sample was taken, as in '2026-12-25 09:30:00'");
  flags.option("--timezone", "ZONE", given->timezone,
               "The log's zone: UTC, +02:00 or Europe/Berlin (default: this machine's)");
  flags.option("--date-order", "ORDER", given->date_order,
               "dmy, mdy or ymd, for dates like 01/02/26");
  flags.option("--decimal", "MARK", given->decimal, "point or comma, for numbers like 1,980");
  flags.option("--power", "KIND", given->power,
               "instant, or mean if each reading covers the second before");
  flags.option("--cards", "N", given->options.gpus, 1, session::max_log_devices,
               "How many GPUs take turns, where no column names them");
  flags.flag("--force", given->force, "Replace the session if it exists");
  flags.flag("--json", given->json, "Print what was read as JSON");
  return [given] {
    const Status status = import_to_session(*given);
    return status ? ExitCode::done : report(status.error(), given->json);
  };
}

}  // namespace wattlab::app
