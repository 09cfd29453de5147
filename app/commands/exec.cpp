#include <nlohmann/json.hpp>

#include "app/commands/commands.h"
#include "app/terminal.h"
#include "core/base/text.h"
#include "core/lab/measure/describe.h"
#include "core/lab/run_json.h"
#include "core/lab/study/foreground.h"
#include "core/lab/study/study_json.h"

namespace wattlab::app {
namespace {

struct ExecFlags {
  Command command;
  bool json = false;
  std::string output;
  std::string sysroot = "/";
};

std::string summary(const lab::Usage& usage, Exit exit) {
  std::string text = fmt::format("wattlab: {} after {}\n",
                                 exit.signal != 0 ? fmt::format("ended by signal {}", exit.signal)
                                                  : fmt::format("exit code {}", exit.code),
                                 to_string(usage.wall_time));
  for (const auto& [device, use, no_energy] : usage.devices) {
    const auto add = [&](std::string_view line) { text += fmt::format("{:<13}{}\n", "", line); };
    text += fmt::format("  {:<10} {}\n", device.id, device.name);
    if (!use) {
      add("not measured: " + no_energy.reason);
      for (const std::string_view line : split(no_energy.remedy, '\n')) {
        if (!line.empty()) add(line);
      }
      continue;
    }
    add(fmt::format("{}, {} mean, {} peak", lab::with_error(use->energy, use->error),
                    to_string(use->mean_power), to_string(use->peak_power)));
    add(fmt::format("{} by {}; it covers {}", device.source, lab::method_name(use->method),
                    to_string(device.coverage)));
  }
  return text;
}

std::string summary_json(const lab::Usage& usage, Exit exit, const Command& command) {
  using Json = nlohmann::ordered_json;
  Json json;
  json["command"] = command;
  json["exit_code"] = exit.signal == 0 ? Json(exit.code) : Json();
  json["signal"] = exit.signal == 0 ? Json() : Json(exit.signal);
  json.update(public_json(usage));
  return lab::dump_json(json) + '\n';
}

/// The codes that shells and `env` give, apart from any that the command itself may use.
ExitCode report_not_started(const Failure& failure) {
  print_diagnostics(failure.diagnostics);
  return static_cast<ExitCode>(failure.kind == FailureKind::bad_input ? 127 : 126);
}

ExitCode perform(const ExecFlags& flags) {
  if (flags.command.empty())
    return report(fail("name a command: wattlab exec -- COMMAND…").value());
  if (std::error_code ignored; !flags.output.empty() && !fs::exists(flags.output, ignored)) {
    // Better to learn of a bad path now than after hours.
    if (const Status writable = write_file(flags.output, ""); !writable)
      return report(writable.error());
  }
  const lab::Foreground foreground;
  lab::RealTime time;
  Result<Exit> exit;
  const lab::Usage usage = lab::measure_usage(telemetry::open_energy_probes(flags.sysroot), time,
                                              [&] { exit = foreground.run(flags.command); });
  if (!exit) return report_not_started(exit.error());

  const std::string text =
      flags.json ? summary_json(usage, *exit, flags.command) : summary(usage, *exit);
  const Status written = flags.output.empty() ? Status() : write_file(flags.output, text);
  if (!written) print_diagnostics(written.error().diagnostics);
  if (flags.output.empty() || !written) std::fputs(text.c_str(), stderr);
  if (exit->signal != 0) lab::die_of(exit->signal);
  return static_cast<ExitCode>(exit->code);
}

}  // namespace

Action declare_exec(Flags& flags) {
  auto chosen = std::make_shared<ExecFlags>();
  flags.words("COMMAND", chosen->command, "A program and its arguments, after --");
  flags.flag("--json", chosen->json, "Give the summary as JSON");
  flags.option("-o,--output", "FILE", chosen->output,
               "Write the summary here, not to standard error");
  flags.option("--sysroot", "DIR", chosen->sysroot, "Read sensors in sys/ and proc/ under DIR");
  return [chosen] { return perform(*chosen); };
}

}  // namespace wattlab::app
