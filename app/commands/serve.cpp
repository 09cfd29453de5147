#include <csignal>
#include <nlohmann/json.hpp>

#include "app/command_context.h"
#include "app/commands/commands.h"
#include "app/terminal.h"
#include "core/base/signal_block.h"
#include "core/record/run_json.h"
#include "core/telemetry/http/server.h"
#include "core/telemetry/prometheus.h"

namespace wattlab::app {
namespace {

using telemetry::HttpPage;
using telemetry::HttpServer;

struct ServeOptions {
  std::string listen;
  std::optional<double> interval_ms;
  std::string sysroot;
  bool json = false;
  ContextFlags context;

  Seconds interval() const { return Seconds(interval_ms.value_or(1000) / 1e3); }
};

/// Passes ticks from the sampler's thread to the server's.
class Board {
 public:
  explicit Board(Seconds interval) : page_(interval) {}

  void post(const telemetry::Tick& tick) {
    const std::scoped_lock lock(mutex_);
    page_.record(tick, Clock::now());
    has_tick_ = true;
    posted_.notify_all();
  }

  std::optional<HttpPage> page_at(std::string_view path) {
    if (path == "/") return HttpPage{"text/plain", "Wattlab's readings are at /metrics.\n"};
    if (path != "/metrics") return std::nullopt;
    const std::scoped_lock lock(mutex_);
    return HttpPage{telemetry::PrometheusPage::content_type, page_.text(Clock::now())};
  }

  /// False if the stop came first.
  bool await_tick(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    return posted_.wait(lock, stop, [&] { return has_tick_; });
  }

  void await_stop(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    posted_.wait(lock, stop, [] { return false; });
  }

 private:
  std::mutex mutex_;
  std::condition_variable_any posted_;
  telemetry::PrometheusPage page_;
  bool has_tick_ = false;
};

void announce(const telemetry::Endpoint& endpoint, const Via& via, bool json) {
  const std::string url = fmt::format("http://{}/metrics", endpoint.text());
  if (json) {
    nlohmann::ordered_json out;
    out["status"] = "ok";
    out["url"] = url;
    out["address"] = endpoint.host;
    out["port"] = endpoint.port;
    fmt::print("{}\n", lab::dump_json(out));
  } else {
    fmt::print("Serving the devices{} at {} until Ctrl-C\n", via.on_host(), url);
  }
  std::fflush(stdout);
}

Status sample_until_stopped(CommandContext& context, Board& board, const HttpServer& server,
                            const ServeOptions& options) {
  bool is_first = true;
  const auto on_tick = [&](const telemetry::Tick& tick) {
    for (const telemetry::Notice& notice : tick.notices) {
      std::fputs((notice.text() + '\n').c_str(), stderr);
    }
    if (std::exchange(is_first, false) && tick.devices.empty()) {
      std::fputs("No sensor has been found; `wattlab devices` says why.\n", stderr);
    }
    board.post(tick);
    context.recording().add(tick);
  };
  const auto sampling = TRY(context.via().sample({.interval = options.interval(),
                                                  .timeout = Seconds(3),
                                                  .history = nullptr,
                                                  .on_tick = on_tick},
                                                 options.sysroot));
  if (board.await_tick(context.stop())) announce(server.endpoint(), context.via(), options.json);
  board.await_stop(context.stop());
  return {};
}

Result<HttpServer> start_server(const telemetry::Endpoint& endpoint, Board& board) {
  const SignalBlock quiet;
  return HttpServer::start(endpoint, [&](auto path) { return board.page_at(path); });
}

Result<ExitCode> serve(const ServeOptions& options) {
  const auto endpoint = TRY(at({"--listen"}, telemetry::Endpoint::parse(options.listen)));
  std::signal(SIGPIPE, SIG_IGN);
  Board board(options.interval());
  // First, so that a port in use does not cost an earlier recording.
  const HttpServer server = TRY(start_server(endpoint, board));
  const ContextOptions context_options{
      .json = options.json, .records_readings = false, .sysroot = options.sysroot, .endless = true};
  return CommandContext::visit(options.context, context_options, [&](CommandContext& context) {
    const Status status = sample_until_stopped(context, board, server, options);
    return status ? ExitCode::done : report(status.error(), options.json);
  });
}

}  // namespace

Action declare_serve(Flags& flags) {
  const auto options = std::make_shared<ServeOptions>();
  flags.option("--listen", "ADDRESS:PORT", options->listen,
               "Where to listen (default 127.0.0.1:9847); port 0 takes any that is free");
  flags.option("--interval", "MS", options->interval_ms, to_milliseconds(telemetry::min_interval),
               to_milliseconds(telemetry::max_interval), "Time between readings (default 1000)");
  flags.option("--sysroot", "DIR", options->sysroot, "Read sys/ and proc/ under DIR");
  flags.flag("--json", options->json, "Print the address as JSON");
  options->context.declare(flags);
  return [options] {
    const Result<ExitCode> code = serve(*options);
    return code ? *code : report(code.error(), options->json);
  };
}

}  // namespace wattlab::app
