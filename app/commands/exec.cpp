#include <unistd.h>

#include <nlohmann/json.hpp>

#include "app/command_context.h"
#include "app/commands/commands.h"
#include "app/overwrite.h"
#include "app/terminal.h"
#include "core/base/draft.h"
#include "core/base/text.h"
#include "core/lab/phases/phase_text.h"
#include "core/lab/study/foreground.h"
#include "core/lab/study/phase_watch.h"
#include "core/lab/study/study_json.h"
#include "core/record/describe.h"
#include "core/record/run_json.h"
#include "core/runner/untrusted.h"
#include "core/session/store.h"

namespace wattlab::app {
namespace {

constexpr Seconds time_to_fail_to_start{2};

struct ExecFlags {
  Command command;
  bool json = false;
  std::string output;
  std::string sysroot;
  ContextFlags context;
};

std::string phase_table(const lab::Phases& phases) {
  constexpr std::size_t widest_name = 40;
  std::size_t width = 10;
  for (const lab::Phase& phase : phases.totals) {
    width = std::max(width, std::min(phase.name.size(), widest_name));
  }
  std::string text;
  const auto add = [&](std::string_view name, std::string_view count, std::string_view time,
                       std::string_view energy) {
    text += fmt::format("  {:<{}} {:>8} {:>9}   {}\n", name, width, count, time, energy);
  };
  if (!phases.totals.empty()) add("phase", "count", "time", "energy");
  for (const lab::Phase& phase : phases.totals) {
    const auto energy = [&](std::size_t i) {
      if (phase.devices.empty()) return std::string("–");
      return fmt::format("{:<7} {}", phase.devices[i].device, energy_text(phase.devices[i]));
    };
    add(phase.name, std::to_string(phase.count), to_string(phase.time), energy(0));
    for (std::size_t i = 1; i < phase.devices.size(); ++i) add("", "", "", energy(i));
  }
  for (const std::string& note : notes_on(phases)) text += fmt::format("note: {}\n", note);
  return text;
}

std::string summary(const lab::Usage& usage, Exit exit, const Via& via) {
  std::string text = fmt::format("wattlab: {} after {}{}\n",
                                 exit.signal != 0 ? fmt::format("ended by signal {}", exit.signal)
                                                  : fmt::format("exit code {}", exit.code),
                                 to_string(usage.wall_time), via.on_host());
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
  text += phase_table(usage.phases);
  for (const lab::Caveat& caveat : usage.caveats) text += fmt::format("warning: {}\n", caveat.text);
  return text;
}

std::string summary_json(const lab::Usage& usage, Exit exit, const Command& command,
                         const Via& via) {
  using Json = nlohmann::ordered_json;
  Json json;
  json["command"] = command;
  json["exit_code"] = exit.signal == 0 ? Json(exit.code) : Json();
  json["signal"] = exit.signal == 0 ? Json() : Json(exit.signal);
  json.update(public_json(usage));
  if (!via.host().empty()) json["host"] = via.host();
  return lab::dump_json(json) + '\n';
}

/// The codes that shells and `env` give, apart from any that the command itself may use.
ExitCode report_not_started(const Failure& failure) {
  print_diagnostics(failure.diagnostics);
  return static_cast<ExitCode>(failure.kind == FailureKind::bad_input ? 127 : 126);
}

Executed execute_here(const lab::Foreground& foreground, const Result<TemporaryFolder>& phases,
                      const ExecFlags& flags) {
  const auto listener =
      phases.and_then([](const TemporaryFolder&) { return lab::PhaseListener::open(); });
  if (!listener) {
    print_diagnostics(
        {{{}, Severity::warning, "phases cannot be marked: " + listener.error().message()}});
  }
  Executed done;
  done.usage = lab::measure_program(flags.sysroot.empty() ? "/" : flags.sysroot,
                                    listener ? listener->get() : nullptr,
                                    [&] { done.exit = foreground.run(flags.command); });
  return done;
}

/// A file or a pipe gets a command's bytes as they are, and a terminal only plain text.
class Relay {
 public:
  explicit Relay(std::FILE* stream)
      : stream_(stream), is_terminal_(::isatty(::fileno(stream)) != 0) {}

  void write(std::string_view bytes) {
    if (!is_terminal_) return put(bytes);
    held_ += bytes;
    // A character may be cut in two, so what could be its start waits for the rest.
    std::size_t whole = held_.size();
    for (std::size_t back = 1; back <= std::min<std::size_t>(3, held_.size()); ++back) {
      const auto byte = static_cast<unsigned char>(held_[held_.size() - back]);
      if (byte >= (0xFF00U >> (back + 1) & 0xFFU)) whole = held_.size() - back;
    }
    put(lab::plain_text(std::string_view(held_).substr(0, whole), '\r'));
    held_.erase(0, whole);
  }

 private:
  void put(std::string_view bytes) const {
    std::fwrite(bytes.data(), 1, bytes.size(), stream_);
    std::fflush(stream_);
  }

  std::FILE* stream_;
  bool is_terminal_;
  std::string held_;
};

Result<Executed> execute_there(Via& via, const ExecFlags& flags) {
  Relay output(stdout);
  Relay errors(stderr);
  return via.execute(flags.command, flags.sysroot, [&](std::string_view bytes, bool is_errors) {
    (is_errors ? errors : output).write(bytes);
  });
}

ExitCode sum_up(const lab::Usage& usage, Exit exit, const Via& via, const ExecFlags& flags) {
  const std::string text =
      flags.json ? summary_json(usage, exit, flags.command, via) : summary(usage, exit, via);
  const Status written = flags.output.empty() ? Status() : write_file(flags.output, text);
  if (!written) print_diagnostics(written.error().diagnostics);
  if (flags.output.empty() || !written) std::fputs(text.c_str(), stderr);
  return static_cast<ExitCode>(exit.code);
}

/// What another program reads is not known, but it is likely to read the files that it is given.
std::vector<fs::path> likely_inputs(const Command& command) {
  std::vector<fs::path> files{"/dev/stdin", find_program(command.front()).value_or(fs::path())};
  for (const std::string& word : command) {
    files.emplace_back(word);
    if (const auto equals = word.find('='); equals != word.npos)
      files.emplace_back(word.substr(equals + 1));
  }
  std::erase_if(files, [](const fs::path& file) {
    std::error_code ignored;
    return !fs::is_regular_file(file, ignored);
  });
  return files;
}

/// Better to learn of a bad path now than after hours.
Result<ContextFlags> settle_outputs(const ExecFlags& flags) {
  WritePlan plan(likely_inputs(flags.command));
  if (!flags.output.empty()) {
    // An earlier summary is worth no question, but a session is.
    const bool force =
        flags.context.record.force || !session::is_session_path(real_path(flags.output));
    TRY(add_asking(plan, flags.output, "-o", force));
    TRY(check_writable(flags.output));
  }
  return with_overwrite_settled(flags.context, std::move(plan));
}

ExitCode perform(const ExecFlags& flags) {
  if (flags.command.empty())
    return report(fail("name a command: wattlab exec -- COMMAND…").value());
  const Result<ContextFlags> context_flags = settle_outputs(flags);
  if (!context_flags) return report(context_flags.error());

  // A command on this machine gets the signals itself.
  std::optional<lab::Foreground> foreground;
  std::optional<Result<TemporaryFolder>> phases;
  if (!flags.context.via.given()) {
    foreground.emplace();
    phases.emplace(lab::announce_phases());
  }
  int signal = 0;
  const auto work = [&](CommandContext& context) {
    context.recording().begin_after(time_to_fail_to_start);
    const Result<Executed> done = foreground ? execute_here(*foreground, *phases, flags)
                                             : execute_there(context.via(), flags);
    if (!done) return report(done.error());
    if (!done->exit) return report_not_started(done->exit.error());
    context.recording().add(flags.command, *done->exit, done->usage);
    signal = done->exit->signal;
    return sum_up(done->usage, *done->exit, context.via(), flags);
  };
  const ContextOptions options{.sysroot = flags.sysroot};
  const ExitCode code = foreground ? CommandContext::visit(*context_flags, options, {}, work)
                                   : CommandContext::visit(*context_flags, options, work);
  phases.reset();
  if (signal != 0) lab::die_of(signal);
  return code;
}

}  // namespace

Action declare_exec(Flags& flags) {
  auto chosen = std::make_shared<ExecFlags>();
  flags.words("COMMAND", chosen->command, "A program and its arguments, after --");
  flags.flag("--json", chosen->json, "Give the summary as JSON");
  flags.option("-o,--output", "FILE", chosen->output,
               "Write the summary here, not to standard error");
  flags.option("--sysroot", "DIR", chosen->sysroot, "Read sensors in sys/ and proc/ under DIR");
  chosen->context.declare(flags);
  return [chosen] { return perform(*chosen); };
}

}  // namespace wattlab::app
