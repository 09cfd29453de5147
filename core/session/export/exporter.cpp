#include "core/session/export/exporter.h"

#include <poll.h>

#include <algorithm>

#include "core/base/temporary.h"
#include "core/base/text.h"
#include "core/session/export/privacy.h"
#include "core/session/store.h"

namespace wattlab::session {
namespace {

Failed cancelled() { return fail(FailureKind::cancelled, "the export was cancelled"); }

Result<fs::path> find_renderer(const fs::path& output) {
  fs::path program = program_folder() / "wattlab-gui";
  if (std::error_code ignored; fs::exists(program, ignored)) return program;
  return failed(
      FailureKind::unavailable, {output},
      fmt::format("reports and pictures are drawn by wattlab-gui, which is not in {}. "
                  "Install the full package, or copy the session to a machine that has it "
                  "and export there. Data ({}) needs nothing more",
                  program_folder().string(), suffixes_of(ExportKind::data)));
}

/// The renderer says what went wrong on its standard error, and prints nothing else.
Status await(Child renderer, const std::stop_token& stop) {
  constexpr int pause_ms = 50;
  constexpr int refused = 2;
  std::string complaint;
  pollfd stream{renderer.errors.number(), POLLIN};
  while (::poll(&stream, 1, pause_ms) <= 0 || renderer.errors.read_some(complaint)) {
    if (stop.stop_requested()) return cancelled();
  }
  const Exit exit = renderer.wait();
  if (exit.succeeded()) return {};
  if (exit.code == refused) return fail("{}", trim(complaint));
  return fail(FailureKind::unavailable, "wattlab-gui could not draw it: {}",
              exit.signal != 0 ? fmt::format("it ended with signal {}", exit.signal)
                               : std::string(trim(complaint)));
}

/// It draws into a private folder, so that stopping it leaves nothing beside the output.
Status render(const fs::path& stored, const fs::path& output, const ExportOptions& options,
              const std::stop_token& stop) {
  const TemporaryFolder folder = TRY(TemporaryFolder::create());
  const fs::path drawn = folder.path() / fmt::format("export{}", TRY(export_format(output)).suffix);
  const Command command{
      TRY(find_renderer(output)),        "--export", drawn, stored, options.title, options.chart,
      options.identify ? "identify" : ""};
  TRY(await(TRY(Child::spawn(command)), stop));
  return write_file(output, as_chars(TRY(map_file(drawn)).bytes));
}

std::string describe_runs(std::vector<int> runs) {
  constexpr std::size_t longest = 40;
  std::ranges::sort(runs);
  std::string text;
  for (std::size_t first = 0, last = 0; first < runs.size(); first = ++last) {
    while (last + 1 < runs.size() && runs[last + 1] - 1 <= runs[last]) ++last;
    text += fmt::format("{}{}", first == 0 ? "" : ", ", runs[first]);
    if (runs[last] > runs[first]) text += fmt::format("–{}", runs[last]);
  }
  if (text.size() > longest) return counted(runs.size(), "chosen run");
  return (runs.front() == runs.back() ? "run " : "runs ") + text;
}

}  // namespace

Status export_session(Session session, const fs::path& output, const ExportOptions& options,
                      const std::stop_token& stop) {
  const ExportFormat format = TRY(export_format(output));
  if (stop.stop_requested()) return cancelled();
  if (const DataWriter* write = std::get_if<DataWriter>(&format.writer)) {
    if (format.is_for_sharing && !options.identify) remove_hosts_and_commands(session);
    const std::string text = (*write)(session);
    return stop.stop_requested() ? cancelled() : write_file(output, text);
  }
  TRY(find_renderer(output));
  const TemporaryFolder folder = TRY(TemporaryFolder::create());
  const fs::path stored = folder.path() / ("part" + std::string(file_extension));
  TRY(save(stored, session, stop));
  return render(stored, output, options, stop);
}

Status export_file(const fs::path& stored, const fs::path& output, const ExportOptions& options,
                   const std::stop_token& stop) {
  return std::holds_alternative<Renderer>(TRY(export_format(output)).writer)
             ? at({stored}, render(stored, output, options, stop))
             : export_session(TRY(load(stored)), output, options, stop);
}

Result<std::vector<int>> parse_run_numbers(std::string_view text) {
  constexpr std::size_t most = 1'000'000;
  std::vector<int> numbers;
  for (const std::string_view part : split(text, ',')) {
    const std::vector<std::string_view> ends = split(part, '-');
    const auto first = parse_integer<int>(trim(ends.front()));
    const auto last = parse_integer<int>(trim(ends.back()));
    if (ends.size() > 2 || !first || !last || *first < 1 || *last < *first)
      return fail("'{}' is not a list of run numbers, such as 1,4-6", text);
    if (numbers.size() + (*last - *first) >= most) return fail("that is more than {} runs", most);
    for (int step = 0; step <= *last - *first; ++step) numbers.push_back(*first + step);
  }
  std::ranges::sort(numbers);
  numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
  return numbers;
}

std::string describe_selection(const Selection& selection, Timestamp start) {
  std::string text = selection.runs.empty() ? "" : ", " + describe_runs(selection.runs);
  if (const std::optional<TimeRange>& range = selection.range) {
    const int decimals = range->length() < Seconds(1) ? 3 : 1;
    text +=
        fmt::format(", from {:.{}f} s to {:.{}f} s", std::max((range->begin - start).count(), 0.0),
                    decimals, (range->end - start).count(), decimals);
  }
  return text;
}

}  // namespace wattlab::session
