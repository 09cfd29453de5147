#pragma once

#include <nlohmann/json_fwd.hpp>

#include "app/command_line.h"
#include "core/record/describe.h"
#include "core/record/job.h"
#include "core/record/run.h"

namespace wattlab::app {

ExitCode exit_code(lab::RunStatus status);

/// Each with its line of source.
std::string format_diagnostics(const Diagnostics& diagnostics);
/// To standard error.
void print_diagnostics(const Diagnostics& diagnostics);
/// One object, to standard output. `host` is empty for this machine.
void print_json(nlohmann::ordered_json object, const std::string& host);
void print_json(const lab::Run& run, const std::string& host = {});
/// Prints the failure, as JSON too if that was asked for.
ExitCode report(Failure failure, bool json = false);

/// A line of a result: "  label    text".
void print_field(std::string_view label, std::string_view text);
void print_fields(const std::vector<lab::LabelledText>& lines);
void print_facts(const std::vector<Fact>& facts);

/// A line on a terminal that says what a long job is doing, and is gone afterwards.
class StatusLine {
 public:
  StatusLine() = default;
  StatusLine(const StatusLine&) = delete;
  ~StatusLine() { show({}); }

  /// Does nothing unless standard error is a terminal.
  void show(std::string_view text);

 private:
  bool shown_ = false;
};

}  // namespace wattlab::app
