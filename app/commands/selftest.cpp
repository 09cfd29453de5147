#include "core/selftest/selftest.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "app/commands/commands.h"
#include "app/interruption.h"
#include "app/overwrite.h"
#include "app/terminal.h"
#include "core/backend/devices.h"
#include "core/base/text.h"
#include "core/experiment/experiment.h"
#include "core/experiment/resolve.h"
#include "core/selftest/report.h"

namespace wattlab::app {
namespace {

using selftest::Outcome;

struct SelftestFlags {
  std::vector<std::string> files;
  std::vector<std::string> devices;
  std::vector<std::string> groups;
  std::optional<double> long_run;
  std::string output = "wattlab-selftest.json";
  bool force = false;
  bool json = false;
};

Result<selftest::Options> make_options(const SelftestFlags& flags) {
  selftest::Options options;
  for (const std::string& device : flags.devices)
    options.devices.push_back(TRY(lab::parse_device(device)));
  for (const std::string& name : flags.groups) {
    const auto& names = selftest::group_names;
    const auto* found = std::ranges::find(names, name);
    if (found == names.end())
      return fail("'{}' is no group of checks; there are {}", name, fmt::join(names, ", "));
    options.groups.push_back(static_cast<selftest::Group>(found - names.begin()));
  }
  for (const std::string& file : flags.files)
    options.experiments.push_back(TRY(lab::load_experiment(file)));
  if (flags.long_run) options.long_run = Seconds(*flags.long_run);
  options.time_limit *= std::max(1.0, options.long_run / selftest::default_long_run);
  return options;
}

Status settle_output(const SelftestFlags& flags, const selftest::Options& options) {
  if (flags.output.empty()) return fail("-o needs the name of a file");
  std::vector<fs::path> inputs;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(resource_folder(), error), end;
       !error && entry != end; entry.increment(error)) {
    inputs.push_back(entry->path());
  }
  for (const lab::Experiment& experiment : options.experiments) {
    std::ranges::move(lab::paths_of(lab::list_files({.experiment = experiment})),
                      std::back_inserter(inputs));
  }
  WritePlan plan(std::move(inputs));
  TRY(add_asking(plan, flags.output, "-o", flags.force));
  return check_writable(flags.output);
}

void print_check(const selftest::Check& check) {
  constexpr std::array marks{"✓", "✗", "–", "–"};
  const auto& [outcome, detail, figures] = check.finding;
  fmt::print("  {} {}{}\n", marks.at(static_cast<std::size_t>(outcome)), check.title,
             outcome == Outcome::passed || outcome == Outcome::failed ? "" : ": not checked");
  if (detail.empty()) return;
  for (const std::string_view line : split(detail, '\n')) fmt::print("      {}\n", line);
}

void print_findings(const selftest::Findings& findings) {
  for (const selftest::Device& device : findings.devices) {
    fmt::print("{}  {}{}\n", device.id, device.name,
               device.driver_version.empty() ? "" : ", driver " + device.driver_version);
    std::ranges::for_each(device.checks, print_check);
    fmt::print("\n");
  }
  if (!findings.absent.empty()) fmt::print("Not available, so not checked\n");
  for (const auto& [name, reason] : findings.absent) print_field(name, reason);
  const std::size_t unfinished = findings.count(Outcome::unfinished);
  fmt::print("{}{} passed, {} failed and {} not checked{}, in {:.0f} s.\n",
             findings.absent.empty() ? "" : "\n", findings.count(Outcome::passed),
             findings.count(Outcome::failed), findings.count(Outcome::not_checked) + unfinished,
             unfinished > 0 ? fmt::format(" ({} for lack of time)", unfinished) : "",
             findings.took.count());
}

ExitCode exit_code(const selftest::Findings& findings) {
  if (findings.count(Outcome::failed) > 0) return ExitCode::failed;
  if (findings.count(Outcome::unfinished) > 0) return ExitCode::fault;
  return findings.count(Outcome::passed) > 0 ? ExitCode::done : ExitCode::unavailable;
}

ExitCode check_and_report(const SelftestFlags& flags, selftest::Options options,
                          const std::stop_token& stop) {
  StatusLine status;
  options.progress = [&](const std::string& device, const std::string& title) {
    status.show(fmt::format("{}: {}…", device, title));
  };
  const Result<selftest::Findings> findings = check_devices(options, stop);
  status.show({});
  if (!findings) return report(findings.error(), flags.json);

  const nlohmann::ordered_json json = report_of(*findings, WATTLAB_VERSION);
  flags.json ? print_json(json, {}) : print_findings(*findings);
  const Status written = write_file(
      flags.output, json.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + '\n');
  if (!written) return report(written.error());
  if (!flags.json) fmt::print("The report is in {}.\n", flags.output);
  return exit_code(*findings);
}

ExitCode perform(const SelftestFlags& flags) {
  const Result<selftest::Options> options = make_options(flags);
  if (!options) return report(options.error(), flags.json);
  if (const Status settled = settle_output(flags, *options); !settled)
    return report(settled.error(), flags.json);
  const Interruption interruption;
  const ExitCode code = check_and_report(flags, *options, interruption.token());
  interruption.pass_on();
  return code;
}

}  // namespace

Action declare_selftest(Flags& flags) {
  auto chosen = std::make_shared<SelftestFlags>();
  flags.words("FILE", chosen->files, "Experiments to check too, on each device that can run them");
  flags.option("--device", "D", chosen->devices, "Check only this device; may be repeated");
  flags.option("--only", "GROUP", chosen->groups,
               "Only answers, examples, fragments, launches, faults, time, energy or files; may be "
               "repeated");
  flags.option("--long-run", "S", chosen->long_run, 0.5, 3600,
               "Seconds of the run that energy is held against; 10 by default");
  flags.option("-o,--output", "FILE", chosen->output,
               "The report; wattlab-selftest.json by default");
  flags.flag("--force", chosen->force, "Replace the report if it exists");
  flags.flag("--json", chosen->json, "Print the report as one JSON object");
  return [chosen] { return perform(*chosen); };
}

}  // namespace wattlab::app
