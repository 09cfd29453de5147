#pragma once

#include <cmath>

#include "core/experiment/experiment.h"
#include "core/session/timeline.h"
#include "tests/support/runs.h"

namespace wattlab::testing {

/// Seconds into the made-up sessions.
inline session::Timestamp moment(double seconds) {
  return session::Timestamp(Seconds(1'800'000'000 + seconds));
}

inline lab::Job made_up_job() {
  const Source toml{"/kernels/scale.toml",
                    "source = \"scale.ptx\"\ngrid = [\"n / block\"]\nblock = [\"block\"]\n"
                    "[params]\nn = 4096\nblock = 64\nfast = true\nfactor = 2.0\nlabel = \"é\"\n"
                    "[sweep]\nblock = [64, 128, 256]\n"
                    "[[arg]]\nname = \"x\"\nfile = \"data/x.npy\"\nrtol = 1e-6\n"};
  return {.experiment = lab::parse_experiment(toml).value(),
          .text = "// Scales a buffer.\n.visible .entry scale() {\n  ret;\n}\n",
          .device = "cuda:0",
          .options = {.threads = 3}};
}

/// Its quartiles lie 1% to each side.
inline lab::Run made_up_run(double milliseconds) {
  const Seconds time(milliseconds / 1e3);
  const lab::Timing timing{time,
                           time * 0.98,
                           40,
                           time * 1.02,
                           lab::TimeInterval{time * 0.99, time * 1.01},
                           lab::TimeInterval{time * 0.995, time * 1.005},
                           8,
                           {time * 0.98, time, time * 1.02}};
  const lab::Energy energy{Watts(250) * time,
                           Watts(2) * time,
                           Watts(250),
                           lab::AboveIdle{Watts(150) * time, Watts(3) * time, Watts(100)},
                           lab::EnergyMethod::integrated_power,
                           Seconds(1),
                           10,
                           "NVML",
                           "the whole card"};
  return {.device = "cuda:0",
          .device_name = "Made-up card",
          .entry = "scale",
          .compile_time = Seconds(0.04),
          .measurement = lab::Measurement{timing,
                                          energy,
                                          {},
                                          {.cold_cache = true},
                                          {{lab::CaveatKind::shared_device, "another program ran"}},
                                          {2e9, 1e9}},
          .outputs = {{.name = "x",
                       .type = ElementType::f32,
                       .shape = {64, 64},
                       .comparison = Comparison{4096}}},
          .report = {.facts = {{"registers", "Registers", 12}}}};
}

inline session::StoredRun made_up_stored_run(double milliseconds, double begin = 1) {
  return session::stored_run(made_up_job(), made_up_run(milliseconds),
                             {moment(begin), moment(begin + 1.5)});
}

/// Ten seconds of a GPU at 100 W and then 250 W, with a gap, and of a CPU that gives no power.
inline std::vector<session::DeviceLog> made_up_devices() {
  using telemetry::Metric;
  std::vector<session::DeviceLog> logs{
      {.info = {"cuda:0", "nvidia", "Made-up card", "NVML", telemetry::Coverage::module, "GPU-1",
                "0000:01:00.0", "580.1"}},
      {.info = {.id = "cpu", .name = "Made-up CPU", .rank = 1},
       .absences = {{Metric::power, {"there is no sensor", "get one"}}}}};
  for (int tenth = 0; tenth <= 100; ++tenth) {
    if (tenth > 80 && tenth < 90) continue;
    telemetry::Reading reading;
    reading.set(Metric::utilization, tenth);
    session::append(logs[1], moment(tenth / 10.0), reading, false);
    reading.set(Metric::power, tenth < 10 ? 100 : 250);
    if (tenth >= 50) reading.set(Metric::memory_used, 150'754'820'096);
    session::append(logs[0], moment(tenth / 10.0), reading, tenth == 90);
  }
  return logs;
}

/// What `version_1.wattlab` holds.
inline session::Session every_kind() {
  session::Session all{.origin = {"1.0", "bench", "Linux", "wattlab run scale.toml"},
                       .devices = made_up_devices(),
                       .runs = {made_up_stored_run(2), made_up_stored_run(1, 3)},
                       .roofs = {{"cuda:0", "Made-up card", 4e12, 6e13, "f32", "2027-01-15"}},
                       .notes = {{moment(2.75), "<b>fans</b> at 100%\n=1+1"}}};
  all.runs[0].number = 1;
  all.runs[1].number = 4;
  all.runs[1].name = "<script>";
  lab::Run& wrong = all.runs[1].run;
  wrong.status = lab::RunStatus::mismatch;
  wrong.outputs[0].comparison = {4096, 2, HUGE_VAL, Difference{65, NAN, std::int64_t{-3}}};
  wrong.report.diagnostics = {{{"scale.ptx", {3, 5}}, Severity::warning, "unused"}};
  wrong.tests = {{"doubles", false}};

  lab::Sweep sweep{made_up_job().experiment.sweep, {"cuda:0", "Made-up card"}, {}, 3};
  const auto at_block = [](std::int64_t block) {
    lab::Params params = made_up_job().experiment.params;
    params["block"] = block;
    return params;
  };
  sweep.points = {measured_point(at_block(64), Seconds(2e-3), 0.01, Joules(0.4)),
                  measured_point(at_block(128), Seconds(1e-3), 0.01, Joules(0.5)),
                  faulted_point(at_block(256), "a bad address")};
  all.sweeps = {session::stored_sweep(made_up_job(), sweep, {moment(5), moment(6)})};

  const lab::KernelComparison comparison{.kernels = {{"old", made_up_run(2), Seconds(2e-3)},
                                                     {.name = "new",
                                                      .run = made_up_run(1),
                                                      .time = Seconds(1e-3),
                                                      .time_ratio = {{0.5, 0.49, 0.51}}}},
                                         .rounds = 16,
                                         .no_energy = "it was too short"};
  all.comparisons = {{{moment(6.5), moment(7.5)}, {made_up_job(), made_up_job()}, comparison}};
  const lab::EnergyUse use{Joules(125), Joules(5), Watts(250), Watts(260)};
  all.programs = {{{"train", "--epochs", "2"},
                   {moment(9.25), moment(9.75)},
                   {.code = 3},
                   {Seconds(0.5), {{all.devices[0].info, use}}}}};
  return all;
}

}  // namespace wattlab::testing
