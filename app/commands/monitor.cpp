#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <csignal>
#include <future>
#include <nlohmann/json.hpp>

#include "app/command_context.h"
#include "app/commands/commands.h"
#include "app/dashboard.h"
#include "app/terminal.h"
#include "core/base/calendar.h"
#include "core/base/process.h"
#include "core/record/run_json.h"
#include "core/telemetry/json.h"
#include "core/telemetry/sampler.h"

namespace wattlab::app {
namespace {

using telemetry::Metric;
using telemetry::Tick;

struct MonitorOptions {
  std::optional<double> interval_ms;
  std::optional<int> count;
  std::string sysroot;
  ContextFlags context;
  bool json = false;
};

struct TableColumn {
  Metric metric;
  std::string_view heading;
  int width;
};

constexpr std::array<TableColumn, 7> columns{{
    {Metric::power, "power", 8},
    {Metric::power_limit, "limit", 8},
    {Metric::utilization, "util", 4},
    {Metric::memory_used, "memory", 8},
    {Metric::memory_total, "of", 8},
    {Metric::temperature, "temp", 6},
    {Metric::clock, "clock", 8},
}};

std::string table_heading() {
  std::string line = fmt::format("{:<12} {:<9}", "time", "device");
  for (const TableColumn& column : columns)
    line += fmt::format(" {:>{}}", column.heading, column.width);
  return line + '\n';
}

std::string table_rows(const Tick& tick) {
  const auto milliseconds = std::llround(tick.wall_time.time_since_epoch().count() * 1e3);
  const std::string time =
      fmt::format("{}.{:03}", calendar_text("%T", static_cast<std::time_t>(milliseconds / 1000)),
                  milliseconds % 1000);
  std::string rows;
  for (const telemetry::DeviceReport& device : tick.devices) {
    const telemetry::Reading& reading = device.sample.reading;
    rows += fmt::format("{} {:<9}", time, device.info.id);
    for (const TableColumn& column : columns) {
      const std::optional<double> value = reading[column.metric];
      rows +=
          fmt::format(" {:>{}}", value ? format_value(column.metric, *value) : "-", column.width);
    }
    if (device.sample.state != telemetry::DeviceState::active) {
      rows += fmt::format("  {}", to_string(device.sample.state));
    } else if (reading[Metric::throttle] > 0) {
      rows += "  throttled: " + format_value(Metric::throttle, *reading[Metric::throttle]);
    }
    rows += '\n';
  }
  return rows;
}

/// Empty unless standard output is a terminal that can move its cursor.
std::optional<TerminalSize> terminal_size() {
  const char* kind = std::getenv("TERM");
  winsize size{};
  if (kind == nullptr || std::string_view(kind) == "dumb" ||
      ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col == 0) {
    return std::nullopt;
  }
  return TerminalSize{size.ws_col, size.ws_row};
}

/// Prints ticks on the sampler's thread, while the thread that made it waits for the end.
class Printer {
 public:
  Printer(const MonitorOptions& options, CommandContext& context, Pipe stop)
      : options_(options), context_(context), host_(context.via().host()), stop_(std::move(stop)) {
    std::signal(SIGPIPE, SIG_IGN);
  }

  void print(const Tick& tick) {
    if (finished_.stop_requested()) return;
    context_.recording().add(tick);
    if (!tick.notices.empty() && rows_drawn_ > 0) write(back_to_top() + "\x1b[J");
    for (const telemetry::Notice& notice : tick.notices) fmt::print(stderr, "{}\n", notice.text());
    if (ticks_ == 0 && tick.devices.empty()) {
      fmt::print(stderr, "No sensor has been found; `wattlab devices` says why.\n");
    }
    const bool written = write(options_.json ? json_line(tick) : text(tick));
    if (++ticks_ == options_.count || !written) finished_.request_stop();
  }

  /// Until the count is reached, the reader has gone, or the user interrupts.
  void wait() {
    std::promise<void> end;
    const std::stop_callback on_finish(finished_.get_token(), [&] { end.set_value(); });
    const std::stop_callback on_interrupt(context_.stop(), [&] { finished_.request_stop(); });
    end.get_future().wait();
    stop_.writer.write_all("x");
  }

  /// A reader that has gone is no error.
  const std::string& write_error() const { return write_error_; }

 private:
  std::string json_line(const Tick& tick) const {
    nlohmann::ordered_json json = to_json(tick);
    if (!host_.empty()) json["host"] = host_;
    return lab::dump_json(json) + '\n';
  }

  std::string text(const Tick& tick) {
    const std::optional<TerminalSize> size = terminal_size();
    if (!size) return (ticks_ == 0 ? table_heading() : "") + table_rows(tick);
    dashboard_.add(tick);
    std::string frame = back_to_top();
    for (const std::string& line : dashboard_.lines(*size)) {
      frame += line + "\x1b[K\n";
      ++rows_drawn_;
    }
    return frame + "\x1b[J";
  }

  std::string back_to_top() {
    return rows_drawn_ == 0 ? "" : fmt::format("\r\x1b[{}A", std::exchange(rows_drawn_, 0));
  }

  /// In pieces that cannot block, so that a reader that has stalled does not hold up Ctrl-C.
  bool write(std::string_view text) {
    while (!text.empty()) {
      std::array<pollfd, 2> files{
          {{STDOUT_FILENO, POLLOUT, 0}, {stop_.reader.number(), POLLIN, 0}}};
      if (::poll(files.data(), files.size(), -1) < 0) continue;
      if (files[0].revents == 0) return false;
      const ssize_t written =
          ::write(STDOUT_FILENO, text.data(), std::min<std::size_t>(text.size(), PIPE_BUF));
      if (written >= 0) {
        text.remove_prefix(static_cast<std::size_t>(written));
      } else if (errno != EINTR && errno != EAGAIN) {
        if (errno != EPIPE) write_error_ = last_system_error();
        return false;
      }
    }
    return true;
  }

  const MonitorOptions& options_;
  CommandContext& context_;
  std::string host_;
  Pipe stop_;
  std::int64_t ticks_ = 0;
  Dashboard dashboard_;
  std::size_t rows_drawn_ = 0;
  std::stop_source finished_;
  std::string write_error_;
};

Status monitor(CommandContext& context, const MonitorOptions& options) {
  Printer printer(options, context, TRY(Pipe::create()));
  {
    const auto sampling =
        TRY(context.via().sample({.interval = Seconds(options.interval_ms.value_or(1000) / 1e3),
                                  .timeout = Seconds(3),
                                  .history = nullptr,
                                  .on_tick = [&](const Tick& tick) { printer.print(tick); }},
                                 options.sysroot));
    printer.wait();
  }
  if (printer.write_error().empty()) return {};
  return fail("the readings cannot be written: {}", printer.write_error());
}

}  // namespace

Action declare_monitor(Flags& flags) {
  const auto options = std::make_shared<MonitorOptions>();
  flags.option("--interval", "MS", options->interval_ms, to_milliseconds(telemetry::min_interval),
               to_milliseconds(telemetry::max_interval), "Time between readings (default 1000)");
  flags.option("--count", "N", options->count, 1, INT_MAX, "Stop after N readings");
  flags.option("--sysroot", "DIR", options->sysroot, "Read sys/ and proc/ under DIR");
  flags.flag("--json", options->json, "Print a line of JSON for each reading");
  options->context.declare(flags);
  return [options] {
    return CommandContext::visit(
        options->context, {.records_readings = false, .sysroot = options->sysroot, .endless = true},
        [&](CommandContext& context) {
          const Status status = monitor(context, *options);
          return status ? ExitCode::done : report(status.error());
        });
  };
}

}  // namespace wattlab::app
