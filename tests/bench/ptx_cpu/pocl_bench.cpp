// bench_ptx_cpu CASE_FOLDER…: times each case.toml on `cpu`, beside its kernel.cl under PoCL.
// It fails if any two of the runs leave different bits.

#include <cmath>

#include "core/base/host.h"
#include "core/base/process.h"
#include "core/base/text.h"
#include "core/jit/ptx/load.h"
#include "core/ptx/check.h"
#include "tests/bench/ptx_cpu/case.h"

namespace wattlab::bench {
namespace {

struct Figures {
  double compile_ms = 0;
  double run_ms = 0;
  std::size_t digest = 0;
};

Result<Figures> run_ours(const Case& test, const CompileOptions& options) {
  Figures figures;
  const Instant start = Clock::now();
  const auto tree = TRY(ptx::parse_and_check(test.source)).module;
  const auto module = TRY(jit::load_ptx(test.source, tree, options));
  TRY(module->prepare(test.entry, test.shape));
  figures.compile_ms = to_milliseconds(elapsed_since(start));

  std::vector<std::uint64_t> addresses;
  ParameterBytes parameters;
  for (const Argument& argument : test.arguments) {
    std::span<const std::byte> bytes = argument.data.bytes();
    std::uint64_t& address = addresses.emplace_back();
    if (argument.passing == Passing::buffer) {
      address = TRY(module->allocate(bytes.size(), argument.name)).address;
      TRY(module->write(address, bytes));
      bytes = std::as_bytes(std::span(&address, 1));
    }
    parameters.emplace_back(bytes.begin(), bytes.end());
  }
  figures.run_ms =
      TRY(median_time([&] { return module->launch(test.entry, test.shape, parameters, 1); }));
  const auto read = [&](std::size_t i, std::size_t size) {
    std::vector<std::byte> bytes(size);
    return module->read(addresses[i], bytes).map([&] { return bytes; });
  };
  figures.digest = TRY(digest(test, read));
  return figures;
}

/// Gives the speed relative to the peer, if there is one.
Result<std::optional<double>> run_case(const fs::path& folder) {
  const Case test = TRY(read_case(folder));
  const Figures all = TRY(run_ours(test, {}));
  const Captured peer =
      TRY(capture({program_folder() / "bench_ptx_cpu_peer", folder}, Seconds(300)));
  const Figures one = TRY(run_ours(test, {.threads = 1}));
  const Figures sanitized = TRY(run_ours(test, {.sanitize = true}));
  if (one.digest != all.digest || sanitized.digest != all.digest)
    return fail(Location{folder}, "one thread or the sanitizer leaves different bits");
  fmt::print("{:17} compile {:4.0f} ms  run {:6.2f} ms  {} threads {:.2f}x  sanitizer {:4.1f}x  ",
             folder.filename().string(), all.compile_ms, all.run_ms, core_count(),
             one.run_ms / all.run_ms, sanitized.run_ms / all.run_ms);
  const std::vector<std::string_view> lines = split(peer.output, '\n');
  const std::optional<double> peer_ms = parse_double(lines[0]);
  if (!peer.exit.succeeded() || lines.size() < 3 || !peer_ms) {
    fmt::print("no peer: {}\n", trim(peer.errors));
    return std::nullopt;
  }
  fmt::print("{:.20} {:6.2f} ms  speed {:.2f}x\n", lines[2], *peer_ms, *peer_ms / all.run_ms);
  if (lines[1] != std::to_string(all.digest))
    return fail(Location{folder}, "the peer leaves different bits");
  return *peer_ms / all.run_ms;
}

}  // namespace
}  // namespace wattlab::bench

int main(int count, char** arguments) {
  double logarithms = 0;
  int ratios = 0;
  for (int i = 1; i < count; ++i) {
    const auto ratio = wattlab::bench::run_case(arguments[i]);
    if (!ratio) {
      fmt::print(stderr, "{}\n", ratio.error().text());
      return 1;
    }
    logarithms += std::log(ratio->value_or(1));
    ratios += ratio->has_value() ? 1 : 0;
  }
  if (ratios > 0) fmt::print("geometric mean {:.2f}x\n", std::exp(logarithms / ratios));
}
