#include <nlohmann/json.hpp>

#include "app/commands/commands.h"
#include "app/interruption.h"
#include "app/overwrite.h"
#include "app/terminal.h"
#include "core/record/run_json.h"
#include "core/session/export/exporter.h"
#include "core/session/store.h"

namespace wattlab::app {
namespace {

constexpr double most_seconds = 1e10;

struct ExportFlags {
  std::string session;
  std::string output;
  std::optional<double> from;
  std::optional<double> to;
  std::string runs;
  session::ExportOptions options;
  bool force = false;
  bool json = false;
};

/// All that can be refused before any work is done. Gives the format.
Result<session::ExportFormat> check(const ExportFlags& flags) {
  constexpr auto chart = session::ExportKind::chart;
  const session::ExportFormat format = TRY(session::export_format(flags.output));
  if (!flags.options.chart.empty() && format.kind != chart)
    return fail("--chart goes with a {} file", session::suffixes_of(chart));
  if (flags.to && *flags.to <= flags.from.value_or(0))
    return fail("--to must be later than --from");
  if (!flags.runs.empty()) TRY(session::parse_run_numbers(flags.runs));
  TRY(map_file(flags.session));
  WritePlan plan({fs::path(flags.session)});
  TRY(add_asking(plan, flags.output, "-o", flags.force));
  TRY(check_writable(flags.output));
  return format;
}

Result<session::Selection> selection_of(const ExportFlags& flags, session::TimeRange all) {
  session::Selection selection;
  if (!flags.runs.empty()) selection.runs = TRY(session::parse_run_numbers(flags.runs));
  if (!flags.from && !flags.to) return selection;
  const Seconds from(flags.from.value_or(0));
  if (from > all.length()) {
    return fail(Location{flags.session}, "--from {} is past the end: the session lasts {:.3f} s",
                from.count(), all.length().count());
  }
  selection.range = {all.begin + from,
                     flags.to ? std::min(all.begin + Seconds(*flags.to), all.end) : all.end};
  return selection;
}

Status write_output(const ExportFlags& flags, const std::stop_token& stop) {
  StatusLine status;
  status.show("Exporting…");
  session::ExportOptions options = flags.options;
  if (options.title.empty()) options.title = fs::path(flags.session).stem();
  if (!flags.from && !flags.to && flags.runs.empty())
    return session::export_file(flags.session, flags.output, options, stop);
  session::Session whole = TRY(session::load(flags.session));
  const session::TimeRange all = session::extent(whole).value_or(session::TimeRange());
  const session::Selection selection = TRY(selection_of(flags, all));
  if (flags.options.title.empty()) options.title += describe_selection(selection, all.begin);
  return session::export_session(
      TRY(at({flags.session}, session::select(std::move(whole), selection))), flags.output, options,
      stop);
}

ExitCode perform(const ExportFlags& flags) {
  const Result<session::ExportFormat> format = check(flags);
  if (!format) return report(format.error(), flags.json);
  const Interruption interruption;
  const Status written = write_output(flags, interruption.token());
  interruption.pass_on();
  if (!written) return report(written.error(), flags.json);
  if (flags.json) {
    nlohmann::ordered_json json;
    json["status"] = "ok";
    json["output"] = flags.output;
    json["format"] = format->name();
    fmt::print("{}\n", lab::dump_json(json));
  } else {
    fmt::print("Saved {}\n", flags.output);
  }
  return ExitCode::done;
}

}  // namespace

Action declare_export(Flags& flags) {
  auto chosen = std::make_shared<ExportFlags>();
  flags.required("SESSION", chosen->session, "A .wattlab file");
  flags.required("-o,--output", chosen->output,
                 ("A name that ends in " + session::describe_export_formats()).c_str());
  flags.option("--from", "S", chosen->from, 0, most_seconds,
               "Begin this many seconds after the session's start");
  flags.option("--to", "S", chosen->to, 0, most_seconds, "End this many seconds after its start");
  flags.option("--runs", "LIST", chosen->runs, "Only these runs, such as 1,4-6");
  flags.option(
      "--chart", "NAME", chosen->options.chart,
      "timeline (the default), runs, runs-energy, timing, sweep, sweep-time, sweep-energy, "
      "comparison, comparison-energy or roofline. NAME:N picks the Nth, as in timing:3; otherwise "
      "the last");
  flags.option("--title", "TEXT", chosen->options.title,
               "The report's title; by default the session's name");
  flags.flag("--identify", chosen->options.identify,
             "Put host names and command lines in a report or a trace");
  flags.flag("--force", chosen->force, "Overwrite the file if it exists");
  flags.flag("--json", chosen->json, "Print the outcome as JSON");
  return [chosen] { return perform(*chosen); };
}

}  // namespace wattlab::app
