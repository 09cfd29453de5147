#include "app/terminal.h"

#include <unistd.h>

#include <map>
#include <nlohmann/json.hpp>

#include "core/base/text.h"
#include "core/record/run_json.h"
#include "core/record/run_text.h"

namespace wattlab::app {

ExitCode exit_code(lab::RunStatus status) {
  switch (status) {
    case lab::RunStatus::ok:
      return ExitCode::done;
    case lab::RunStatus::mismatch:
      return ExitCode::failed;
    case lab::RunStatus::error:
      return ExitCode::bad_input;
    case lab::RunStatus::unavailable:
      return ExitCode::unavailable;
    default:
      return ExitCode::fault;
  }
}

std::string format_diagnostics(const Diagnostics& diagnostics) {
  std::string all;
  std::map<std::string, std::string> texts;
  for (const Diagnostic& diagnostic : diagnostics) {
    const auto& [file, position] = diagnostic.location;
    if (position.line > 0 && !texts.contains(file)) {
      const auto source = read_source(file);
      texts[file] = source && !lab::is_packaged_model(file) ? source->text : "";
    }
    all += fmt::format("{}\n{}", to_string(diagnostic),
                       position.line > 0 ? quote_line(texts[file], position) : "");
  }
  return all;
}

void print_diagnostics(const Diagnostics& diagnostics) {
  std::fflush(stdout);
  fmt::print(stderr, "{}", format_diagnostics(diagnostics));
}

void print_json(nlohmann::ordered_json object, const std::string& host) {
  if (!host.empty()) object["host"] = host;
  fmt::print("{}\n", lab::dump_json(object));
}

void print_json(const lab::Run& run, const std::string& host) {
  print_json(lab::public_json(run), host);
}

ExitCode report(Failure failure, bool json) {
  const lab::Run run = lab::failed_run(std::move(failure));
  print_diagnostics(run.report.diagnostics);
  if (json) print_json(run);
  return exit_code(run.status);
}

void print_field(std::string_view label, std::string_view text) {
  fmt::print("  {:<14} {}\n", label, text);
}

void print_fields(const std::vector<lab::LabelledText>& lines) {
  for (const auto& [label, text] : lines) print_field(label, text);
}

void print_facts(const std::vector<Fact>& facts) {
  for (const Fact& fact : facts) {
    // A label may go on with a kernel's name.
    const std::size_t name = std::min(fact.label.find(" of "), fact.label.size());
    print_field(to_lower(fact.label.substr(0, name)) + fact.label.substr(name),
                lab::format_fact(fact) + (fact.note.empty() ? "" : " (" + fact.note + ")"));
  }
}

void StatusLine::show(std::string_view text) {
  if ((text.empty() && !shown_) || ::isatty(STDERR_FILENO) == 0) return;
  fmt::print(stderr, "\r\x1b[K{}", text);
  shown_ = !text.empty();
}

}  // namespace wattlab::app
