#pragma once

#include <cmath>

#include "core/measure/statistics.h"
#include "core/session/timeline.h"
#include "tests/support/runs.h"
#include "tests/ui/monitor/made_up_gpus.h"

namespace wattlab::testing {

/// Sessions with figures chosen by the test.
struct MadeUpSession : session::Session {
  static session::TimeRange between(double from, double to) {
    return {MadeUpGpus::time_of(from), MadeUpGpus::time_of(to)};
  }

  static lab::Job job_of(const std::string& name) {
    return {.experiment = {.source = name + ".ptx"},
            .text = "// " + name + "\n.entry kernel() {\n\tret;\n}\n"};
  }

  /// Its samples scatter by 2% either way.
  static lab::Run run_of(double milliseconds, std::optional<double> joules) {
    std::vector<Seconds> samples;
    samples.reserve(60);
    for (int index = 0; index < 60; ++index)
      samples.emplace_back(milliseconds * 1e-3 *
                           (1 + 0.01 * (std::sin(index) + std::sin(7 * index))));
    lab::Measurement measured{.time = lab::summarize(samples, 8), .no_energy = {"no sensor here"}};
    if (joules) {
      measured.energy = {.per_launch = Joules(*joules),
                         .error = Joules(*joules / 100),
                         .mean_power = Watts(*joules / milliseconds * 1e3),
                         .sensor = "NVML",
                         .coverage = "the whole card"};
    }
    return {
        .device = "cuda:0",
        .device_name = "Made-up GPU",
        .params = {{"n", std::int64_t{4096}}},
        .measurement = measured,
        .outputs =
            {{.name = "y", .type = ElementType::f32, .shape = {4096}, .comparison = Comparison{}}},
        .report = {.facts = {{.key = "operations", .value = 4e9}, {.key = "bytes", .value = 1e9}}}};
  }

  void add_gpus(int count, Seconds length) {
    MadeUpGpus gpus(count);
    for (auto left = std::llround(length.count() * 10); left >= 0; --left)
      session::append(devices, gpus.next());
  }

  lab::Run& add_run(const std::string& name, double milliseconds, std::optional<double> joules) {
    const int number = static_cast<int>(runs.size()) + 1;
    runs.push_back({number, name, between(4.0 * number, 4.0 * number + 2), job_of(name),
                    run_of(milliseconds, joules)});
    return runs.back().run;
  }

  /// `block` = 64 is the fastest and 32 takes the least energy, each with `tile` = 1.
  lab::Sweep& add_sweep(const std::string& name, int blocks, int tiles) {
    lab::Sweep sweep{.axes = {{"block"}, {"tile"}}, .device = {"cuda:0", "Made-up GPU"}};
    for (std::int64_t block = 1; block <= blocks; ++block)
      sweep.axes[0].values.emplace_back(32 * block);
    for (std::int64_t tile = 1; tile <= tiles; ++tile) sweep.axes[1].values.emplace_back(tile);
    for (std::int64_t block = 1; block <= blocks; ++block) {
      for (std::int64_t tile = 1; tile <= tiles; ++tile) {
        const double slowdown = 1 + std::abs(std::log2(block / 2.0)) / 4 + std::log2(tile) / 5;
        const Joules energy(0.4 + 0.1 * std::log2(block) + 0.05 * std::log2(tile));
        sweep.points.push_back(testing::measured_point({{"block", 32 * block}, {"tile", tile}},
                                                       Seconds(1e-3 * slowdown), 0.003, energy,
                                                       0.01));
      }
    }
    sweep.planned = sweep.points.size();
    sweeps.push_back({name, between(30, 42), job_of(name), std::move(sweep)});
    return sweeps.back().sweep;
  }

  /// Each is a name and its milliseconds.
  lab::KernelComparison& add_comparison(
      const std::vector<std::pair<std::string, double>>& kernels) {
    session::StoredComparison& stored =
        comparisons.emplace_back(session::StoredComparison{between(46, 54)});
    stored.comparison.rounds = 16;
    for (const auto& [name, milliseconds] : kernels) {
      const Seconds time(milliseconds * 1e-3);
      stored.jobs.push_back(job_of(name));
      stored.comparison.kernels.push_back({name, run_of(milliseconds, 0.5), time, Joules(0.5),
                                           std::vector(16, time.count()), std::vector(16, 0.5)});
    }
    stored.comparison.set_baseline(0);
    return stored.comparison;
  }

  /// Something for every section, with `name` wherever a user can put text.
  static MadeUpSession full(const std::string& name) {
    MadeUpSession all;
    all.origin = {"1.0", name, "Linux", name};
    all.add_gpus(2, Seconds(60));
    all.devices[1].info.id = "gpu-box/cuda:1";
    all.devices[1].info.name = name;
    all.add_run(name, 1, 0.5);
    all.add_run("padded", 0.75, 0.4);
    lab::Run& wrong = all.add_run("racy", 0.5, 0.3);
    wrong.status = lab::RunStatus::mismatch;
    wrong.report.diagnostics.push_back({.message = name});
    all.add_sweep(name, 5, 3);
    all.add_comparison({{name, 1}, {"padded", 0.8}, {"tiled", 0.5}});
    all.programs.push_back({{"train", name},
                            between(20, 26),
                            {},
                            {Seconds(6),
                             {{all.devices[0].info, lab::EnergyUse{Joules(3000), Joules(20),
                                                                   Watts(500), Watts(650)}}}}});
    all.roofs.push_back({"cuda:0", name, 2e12, 5e13, "f32", "2026-03-14"});
    all.notes.push_back({MadeUpGpus::time_of(57), name});
    return all;
  }
};

}  // namespace wattlab::testing
