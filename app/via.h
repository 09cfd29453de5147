#pragma once

#include <memory>

#include "app/command_line.h"
#include "core/lab/lab.h"
#include "core/lab/study/sweep.h"
#include "core/lab/study/usage.h"
#include "core/telemetry/sampler.h"

namespace wattlab::app {

struct ViaFlags {
  std::string prefix;
  std::string program;
  std::optional<int> jobs;

  /// --via and --remote-program.
  void declare(Flags& flags);
  /// Those, and --jobs.
  void declare_for_sweep(Flags& flags);
  bool given() const { return !prefix.empty(); }
};

/// Ticks come for as long as this lives.
class Sampling {
 public:
  virtual ~Sampling() = default;
  virtual std::vector<telemetry::MissingFamily> missing_families() const = 0;
};

/// What `exec` measured.
struct Executed {
  /// A failure if the command did not start, as from Foreground::run.
  Result<Exit> exit;
  lab::Usage usage;
};
using ExecOutput = std::function<void(std::string_view bytes, bool is_errors)>;

/// The machine that a command works on: this one, or the one that --via reaches. Devices have their
/// plain ids, and times are on this machine's clock. Destroy it before dying of a signal.
class Via {
 public:
  /// Connects. A stop request ends that, and whatever is asked later.
  static Result<std::unique_ptr<Via>> open(const ViaFlags& flags, const std::stop_token& stop = {});
  /// For a sweep alone: up to --jobs links to devices like the one that `job` resolves to.
  static Result<std::unique_ptr<Via>> open_for_sweep(const ViaFlags& flags, const lab::Job& job,
                                                     const std::stop_token& stop = {});
  virtual ~Via() = default;

  /// Empty for this machine. A sweep may have used several: "node1, node2".
  virtual std::string host() const = 0;
  /// " on node7", or nothing.
  std::string on_host() const { return host().empty() ? "" : " on " + host(); }

  /// `stop` cancels this job alone.
  lab::Run run(const lab::Job& job, const lab::JobEvents& events = {},
               const std::stop_token& stop = {});
  /// It may wake a sleeping GPU.
  virtual Result<std::vector<ComputeDevice>> devices() = 0;
  virtual Result<ComputeDevice> resolve(std::string_view device, lab::Language language) = 0;
  /// In place of a Sampler, and of Machine::under. While a link is down, ticks have no readings.
  virtual Result<std::unique_ptr<Sampling>> sample(telemetry::SamplerOptions options,
                                                   const std::string& sysroot = {}) = 0;
  virtual Result<lab::Sweep> sweep(const lab::Job& job, lab::SweepOptions options,
                                   const lab::SweepProgress& progress);
  /// Runs a command on one other machine. A stop request interrupts it.
  virtual Result<Executed> execute(const Command& command, const std::string& sysroot,
                                   const ExecOutput& output);

 protected:
  explicit Via(std::stop_token stop) : stop_(std::move(stop)) {}
  const std::stop_token& stop() const { return stop_; }
  /// For this machine's part of the work.
  lab::Lab& lab() { return lab_; }

 private:
  virtual lab::Run perform(const lab::Job& job, const lab::JobEvents& events,
                           const std::stop_token& stop) = 0;

  std::stop_token stop_;
  lab::Lab lab_;
};

/// The hidden command that the other machine runs.
Action declare_agent(Flags& flags);

}  // namespace wattlab::app
