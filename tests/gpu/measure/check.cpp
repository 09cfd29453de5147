// For owners of an NVIDIA card: build/bin/gpu_check_measure [cuda:N], on an otherwise idle card.
// It takes about two minutes, and exits with 1 if a figure misses its target.
#include <thread>

#include "core/backend/devices.h"
#include "core/experiment/arguments.h"
#include "core/experiment/experiment.h"
#include "core/lab/lab.h"
#include "core/lab/study/study.h"
#include "core/ptx/check.h"
#include "core/record/verdict.h"

using namespace wattlab;
using namespace wattlab::lab;

namespace {

struct Case {
  const char* experiment;
  const char* entry;
  /// Each buffer has 16 bytes for each thread.
  int buffers;
  /// The parameter that the entry takes after its buffers, if any.
  const char* count;
};

template <typename T>
std::vector<std::byte> bytes_of(T value) {
  const auto bytes = std::as_bytes(std::span(&value, 1));
  return {bytes.begin(), bytes.end()};
}

/// The mean of a long batch between two CUDA events, without the measuring loop.
Result<Seconds> time_in_long_batch(const Case& kernel, const Job& job) {
  constexpr int launches = 2000;
  const auto backend = TRY(open_backend(job.device));
  const Source source = TRY(read_source(job.experiment.source));
  const auto module = TRY(backend->load_ptx(source, TRY(ptx::parse_and_check(source)).module, {}));
  const LaunchShape shape = TRY(evaluate_launch_shape(job.experiment));
  const std::size_t size = 16 * shape.grid.volume() * shape.block.volume();
  ParameterBytes parameters(kernel.buffers);
  for (auto& parameter : parameters)
    parameter = bytes_of(TRY(module->allocate(size, "data")).address);
  if (kernel.count != nullptr) {
    const auto count = std::get<std::int64_t>(job.experiment.params.at(kernel.count));
    parameters.push_back(bytes_of(static_cast<std::uint32_t>(count)));
  }
  TRY(module->launch(kernel.entry, shape, parameters, launches / 4));
  return TRY(module->launch(kernel.entry, shape, parameters, launches)) / launches;
}

struct Timed {
  Measurement measurement;
  Seconds took{};
};

Result<Timed> measure_from_idle(const Job& job) {
  constexpr Seconds cooling{20};
  std::this_thread::sleep_for(cooling);
  std::optional<Instant> began;
  const Run run = Lab().run(job, {.progress = [&](Progress progress) {
                              if (!began && progress.stage == Stage::measuring)
                                began = Clock::now();
                            }});
  if (!run.measurement) return Failed(failure_of(run));
  if (!run.measurement->energy) return fail("no energy: {}", run.measurement->no_energy.reason);
  return Timed{*run.measurement, run.finished - *began};
}

bool report(std::string_view what, double got, double limit, std::string_view unit) {
  const bool met = std::abs(got) <= limit;
  fmt::print("  {} {}: {:.2f}{} (at most {}{})\n", met ? "✓" : "✗", what, got, unit, limit, unit);
  return met;
}

Result<bool> check(const Case& kernel, const std::string& device) {
  Job job{.experiment = TRY(load_experiment(resource_folder() / "roofline" / kernel.experiment)),
          .device = TRY(resolve_device(device, Language::ptx)).id};
  fmt::print("{} on {}\n", kernel.experiment, job.device);
  const Seconds batched = TRY(time_in_long_batch(kernel, job));
  const auto [quick, took] = TRY(measure_from_idle(job));
  job.measure->energy_window = Seconds(10);
  const Joules truth = TRY(measure_from_idle(job)).measurement.energy->per_launch;

  bool met = report("energy against a ten-second run", 100 * (quick.energy->per_launch / truth - 1),
                    2, "%");
  met &= report("the same, in stated errors",
                (quick.energy->per_launch - truth) / quick.energy->error, 1, "");
  met &= report("time spent measuring", took.count(), 1.5, " s");
  met &= report("median against a long batch", 100 * (quick.time.median / batched - 1), 1, "%");
  return met;
}

}  // namespace

int main(int argc, char** argv) {
  bool all_met = true;
  for (const Case& kernel : {Case{"cuda_bandwidth.toml", "stream", 2, nullptr},
                             Case{"cuda_arithmetic.toml", "chains", 1, "turns"}}) {
    const Result<bool> met = check(kernel, argc > 1 ? argv[1] : "cuda:0");
    if (!met) {
      fmt::print(stderr, "{}\n", met.error().text());
      return 4;
    }
    all_met &= *met;
  }
  return all_met ? 0 : 1;
}
