// Prints a kernel made with the PTX builder, and then a few readings of each device.

#include <fmt/format.h>

#include <array>
#include <latch>
#include <string>

#include "core/ptx/dsl/builder.h"
#include "core/telemetry/sampler.h"

namespace {

using wattlab::ptx::Type;
namespace dsl = wattlab::ptx::dsl;
namespace telemetry = wattlab::telemetry;

/// out[i] = i * i
void store_squares(dsl::Builder& b) {
  const dsl::Name i = b.reg(Type::u32, "i");
  const dsl::Name square = b.reg(Type::u32, "square");
  const dsl::Name place = b.reg(Type::u64, "place");
  b.get_gtid(i);
  b.op("mul.lo.u32", {square, i, i});
  b.op("ld.param.u64", {place, dsl::addr(b["out"])});
  b.op("mad.wide.u32", {place, i, 4, place});
  b.op("st.u32", {dsl::addr(place), square});
}

std::string text_of(const telemetry::Reading& reading, telemetry::Metric metric) {
  const auto value = reading[metric];
  return value ? telemetry::format_value(metric, *value) : "not measured";
}

void print_readings(int ticks) {
  std::latch done(1);
  const auto print = [&](const telemetry::Tick& tick) {
    if (ticks == 0) return;
    for (const telemetry::DeviceReport& device : tick.devices) {
      fmt::print("{}: power {}, utilization {}\n", device.info.id,
                 text_of(device.sample.reading, telemetry::Metric::power),
                 text_of(device.sample.reading, telemetry::Metric::utilization));
    }
    if (--ticks == 0) done.count_down();
  };
  const telemetry::Sampler sampler(
      {.interval = wattlab::Seconds(0.1), .timeout = wattlab::Seconds(5), .on_tick = print});
  done.wait();
}

}  // namespace

int main() {
  const dsl::Fragment squares{
      .name = "squares", .body = store_squares, .params = {{Type::u64, "out"}}};
  const auto generated = dsl::Builder().build(std::array{&squares});
  if (!generated) {
    fmt::print(stderr, "{}\n", generated.error().text());
    return 1;
  }
  fmt::print("{}\n", generated->text);
  print_readings(3);
}
