#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "core/session/store.h"
#include "core/telemetry/http/server.h"
#include "core/telemetry/prometheus.h"
#include "tests/core/telemetry/sensing.h"

using namespace wattlab;
using namespace wattlab::telemetry;
using namespace wattlab::testing;

namespace {

using Values = std::initializer_list<std::pair<Metric, double>>;

Tick tick_of(double second, Values values, DeviceState state = DeviceState::active) {
  DeviceReport report{{.id = "cuda:0", .name = "a \"b\" \\\n\xFF"}, Timestamp(Seconds(second))};
  report.sample.state = state;
  for (const auto& [metric, number] : values) report.sample.set(metric, number);
  return {.devices = {report}};
}

std::string sample_line(std::string_view name, std::string_view number) {
  return fmt::format("\nwattlab_{}{{device=\"cuda:0\"}} {}\n", name, number);
}

Descriptor connect_to(int port) {
  Descriptor socket(::socket(AF_INET, SOCK_STREAM, 0));
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_port = htons(port);
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  const auto* generic = reinterpret_cast<const sockaddr*>(&address);
  return ::connect(socket.number(), generic, sizeof address) == 0 ? std::move(socket)
                                                                  : Descriptor();
}

std::string ask(int port, const std::string& request) {
  const Descriptor socket = connect_to(port);
  std::string answer;
  socket.write_all(request + " HTTP/1.1\r\nHost: localhost\r\n\r\n");
  while (socket.read_some(answer)) continue;
  return answer;
}

}  // namespace

class ServeTest : public QObject {
  Q_OBJECT

 private slots:
  void readings_are_in_base_units() {
    PrometheusPage page(Seconds(1));
    page.record(tick_of(0, {{Metric::utilization, 7},
                            {Metric::clock, 1980},
                            {Metric::fan_speed, 1200},
                            {Metric::memory_total, 150754820096},
                            {Metric::throttle, Throttle::thermal}}),
                at_second(0));
    const std::string served = page.text(at_second(0));
    const std::string_view text = served;
    VERIFY_CONTAINS(text,
                    "# TYPE wattlab_clock_hertz gauge" + sample_line("clock_hertz", "1980000000"));
    VERIFY_CONTAINS(text, sample_line("utilization_ratio", "0.07"));
    VERIFY_CONTAINS(text, sample_line("fan_speed_hertz", "20"));
    VERIFY_CONTAINS(text, sample_line("memory_total_bytes", "150754820096"));
    VERIFY_CONTAINS(text, "reason=\"temperature\"} 1\n");
    VERIFY_CONTAINS(text, "reason=\"power limit\"} 0\n");
    VERIFY_CONTAINS(text, "name=\"a \\\"b\\\" \\\\\",");
    QVERIFY(text.find("watts") == text.npos && text.find("joules") == text.npos);
  }

  void stale_readings_are_not_served() {
    PrometheusPage page(Seconds(1));
    const auto is_served = [&](double second) {
      const std::string text = page.text(at_second(second));
      const bool has_power = text.find("power_watts") != text.npos;
      if (text.find(sample_line("device_up", has_power ? "1" : "0")) == text.npos) qFatal("no up");
      return has_power;
    };
    page.record(tick_of(0, {{Metric::power, 100}}), at_second(0));
    page.record(tick_of(1, {}, DeviceState::late), at_second(1));
    QVERIFY(is_served(1));
    QVERIFY(!is_served(5));
    page.record(tick_of(6, {{Metric::power, 100}}), at_second(6));
    QVERIFY(is_served(6));
    page.record(tick_of(7, {}, DeviceState::gone), at_second(7));
    QVERIFY(!is_served(7));
  }

  void energy_follows_the_counter_and_never_falls() {
    PrometheusPage page(Seconds(1));
    double second = 0;
    const auto after_tick = [&](Values values, bool follows_gap = false) {
      Tick tick = tick_of(++second, values);
      tick.follows_gap = follows_gap;
      page.record(tick, at_second(second));
      return page.text(at_second(second));
    };
    const auto total = [](const char* joules) {
      return sample_line("energy_joules_total", joules);
    };
    VERIFY_CONTAINS(after_tick({{Metric::power, 100}, {Metric::energy, 5000}}),
                    "counter" + total("0"));
    VERIFY_CONTAINS(after_tick({{Metric::power, 100}, {Metric::energy, 5000}}), total("100"));
    VERIFY_CONTAINS(after_tick({{Metric::power, 100}, {Metric::energy, 5090}}), total("100"));
    VERIFY_CONTAINS(after_tick({{Metric::power, 100}, {Metric::energy, 5300}}), total("300"));
    VERIFY_CONTAINS(after_tick({{Metric::power, 50}, {Metric::energy, 10}}), total("350"));
    VERIFY_CONTAINS(after_tick({{Metric::power, 50}}, true), total("350"));
    VERIFY_CONTAINS(after_tick({{Metric::power, 50}}), total("400"));
  }

  void addresses() {
    for (const auto& [given, meant] : {std::pair("", "127.0.0.1:9847"),
                                       {"80", "127.0.0.1:80"},
                                       {":0", "127.0.0.1:0"},
                                       {"localhost", "localhost:9847"},
                                       {"[::1]:9", "[::1]:9"}}) {
      QCOMPARE(Endpoint::parse(given).value().text(), meant);
    }
    for (const char* bad : {"::1", "a:65536", "a:", "[::1]9", "[::1", "-1", "a/b"}) {
      QVERIFY2(!Endpoint::parse(bad), bad);
    }
  }

  void the_command_serves_records_and_ends_on_ctrl_c() {
    const Sysroot root;
    root.add_amd_gpu(0);
    Child child = Child::spawn({program_folder() / "wattlab", "serve", "--listen", ":0", "--json",
                                "--sysroot", root.path(), "--interval", "60000", "--record",
                                root.path("a.wattlab")})
                      .value();
    std::string output;
    while (!output.ends_with('\n')) QVERIFY(child.output.read_some(output));
    const int port = nlohmann::json::parse(output)["port"];
    // Each would hold a thread for two seconds, and none may have been dropped by the end.
    std::vector<Descriptor> slow_clients;
    for (int client = 0; client < 60; ++client) {
      slow_clients.push_back(connect_to(port));
      if (client % 2 == 0) slow_clients.back().write_all("GET /metr");
    }
    VERIFY_CONTAINS(ask(port, "GET /metrics"), "200 OK");
    for (const Descriptor& client : slow_clients) {
      pollfd state{.fd = client.number(), .events = POLLIN};
      QCOMPARE(::poll(&state, 1, 0), 0);
    }
    VERIFY_CONTAINS(ask(port, "GET /metrics"), "Content-Type: text/plain; version=0.0.4");
    VERIFY_CONTAINS(ask(port, "GET /metrics"),
                    "wattlab_device_info{device=\"amd:0\",vendor=\"amd\"");
    VERIFY_CONTAINS(ask(port, "GET /other"), "404");
    VERIFY_CONTAINS(ask(port, "POST /metrics"), "405");
    const Captured second = testing::wattlab({"serve", "--listen", std::to_string(port)});
    QCOMPARE(second.exit.code, 2);
    VERIFY_CONTAINS(second.errors, "the port is in use");
    ::kill(child.id(), SIGINT);
    QVERIFY(child.wait().succeeded());
    QCOMPARE(session::load(root.path("a.wattlab")).value().devices.at(0).info.id, "amd:0");
  }
};

QTEST_GUILESS_MAIN(ServeTest)
#include "serve_test.moc"
