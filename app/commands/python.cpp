// The other side of the Python package. It answers each line of JSON on standard input with one on
// standard output, keeps the runners warm between them, and ends when its input closes.

#include <poll.h>
#include <unistd.h>

#include <fstream>
#include <iostream>
#include <nlohmann/json.hpp>
#include <thread>

#include "app/commands/commands.h"
#include "app/job_flags.h"
#include "app/python_experiment.h"
#include "app/terminal.h"
#include "core/experiment/experiment.h"
#include "core/lab/lab.h"
#include "core/record/run_json.h"
#include "core/record/run_text.h"
#include "core/session/export/writers.h"
#include "core/session/store.h"
#include "core/tensor/npy.h"

namespace wattlab::app {
namespace {

using Json = nlohmann::ordered_json;

/// The package refuses a command that has another.
constexpr int protocol_version = 1;

/// write_file() waits for the disk, which would take longer than all the rest of a small call.
Status write_scratch(const fs::path& file, std::initializer_list<std::string_view> parts) {
  // ext4 also flushes a file that is overwritten.
  std::error_code ignored;
  fs::remove(file, ignored);
  std::ofstream stream(file, std::ios::binary);
  for (const std::string_view part : parts) stream << part;
  if (stream.flush()) return {};
  return fail(Location{file}, "cannot write the file: {}", last_system_error());
}

Result<lab::Job> make_job(const Json& request, lab::Task task) {
  JobFlags flags{.assignments = request.value("set", std::vector<std::string>()),
                 .entry = request.value("entry", ""),
                 .variant = request.value("variant", ""),
                 .device = request.value("device", "")};
  if (request.contains("timeout")) flags.timeout = request["timeout"].get<double>();
  lab::Job job = TRY(flags.make_job(task, request.at("file").get<std::string>()));
  job.options.sanitize = request.value("sanitize", false);
  job.sanitize_if_small = request.value("sanitize", true);
  job.options.profile = request.value("profile", false);
  return job;
}

std::vector<lab::LabelledText> describe_run(const lab::Run& run, const lab::Assessment& found) {
  std::vector<lab::LabelledText> lines;
  const auto add = [&](const std::vector<lab::LabelledText>& more) {
    lines.insert(lines.end(), more.begin(), more.end());
  };
  for (const lab::Output& output : run.outputs) {
    if (!output.written && !output.comparison && !output.is_wrong()) continue;
    add({{output.name,
          fmt::format("{} = {}", format_type(output.type, output.shape), output.preview)}});
    if (std::string check = lab::describe_check(output); !check.empty()) add({{"", check}});
  }
  if (run.measurement) {
    add(lab::describe_figures(run));
  } else if (run.first_launch_time) {
    add({{"first launch", to_string(*run.first_launch_time)}});
  }
  add(lab::describe_launches(run));
  add(lab::describe(found));
  return lines;
}

/// A place in an experiment that the package wrote would tell its user nothing.
Json answer_with(lab::Run run, const Json& request) {
  for (Diagnostic& diagnostic : run.report.diagnostics) {
    if (request.value("generated", false) && request["file"] == diagnostic.location.file) {
      diagnostic.location = {};
    }
  }
  const lab::Assessment found = lab::assess(run);
  Json answer = public_json(run);
  answer["verdict"] = found.verdict;
  answer["complaint"] = found.complaint;
  answer["headline"] = fmt::format("{} {} on {} ({}): {}", found.mark(), lab::run_title(run),
                                   run.device, run.device_name, found.verdict);
  answer["messages"] = format_diagnostics(run.report.diagnostics);
  Json& lines = answer["lines"] = Json::array();
  for (const auto& [label, text] : describe_run(run, found))
    lines.push_back(Json::array({label, text}));
  return answer;
}

class Calls {
 public:
  explicit Calls(std::stop_token stop) : stop_(std::move(stop)) {}

  std::string answer(const std::string& line) {
    Json request = Json::object();
    Result<std::string> reply;
    try {
      request = Json::parse(line);
      const std::string call = request.at("call");
      reply = call == "open" ? open(request) : perform(call, request).map(lab::dump_json);
    } catch (const Json::exception& error) {
      request = Json::object();
      reply = fail("the request cannot be read: {}", error.what());
    }
    return reply ? std::move(*reply)
                 : lab::dump_json(answer_with(lab::failed_run(reply.error()), request));
  }

 private:
  Result<Json> perform(std::string_view call, const Json& request) {
    if (call == "hello") return Json{{"protocol", protocol_version}};
    if (call == "fit") return fit(request);
    if (call == "run") return run(request);
    if (call == "command") return command(request);
    if (call != "save") return fail("there is no call named '{}'", call);
    TRY(save_experiment(TRY(make_job(request, lab::Task::run)),
                        request.at("scratch").get<std::string>(),
                        request.at("to").get<std::string>()));
    return Json::object();
  }

  /// Rewrites the package's experiment.
  Result<Json> fit(const Json& request) {
    lab::Job job = TRY(make_job(request, lab::Task::describe));
    const Instant start = Clock::now();
    const lab::Run described = lab_.run(job, {}, stop_);
    const Seconds time = elapsed_since(start);
    if (described.status != lab::RunStatus::ok) return answer_with(described, request);
    TRY(fit_to_entry(job.experiment, described));
    // The paths stay absolute, as messages should give them.
    TRY(write_scratch(job.experiment.path, {lab::format_experiment(job.experiment, "/")}));
    return Json{{"compile_ms", to_milliseconds(time)}};
  }

  Result<Json> run(const Json& request) {
    lab::Job job = TRY(make_job(request, lab::Task::run));
    if (!request.value("measure", false)) job.measure.reset();
    job.keep_outputs = request.contains("scratch");
    const lab::Run done = lab_.run(std::move(job), {}, stop_);
    Json answer = answer_with(done, request);
    for (std::size_t i = 0; i < done.outputs.size(); ++i) {
      const std::optional<Tensor>& data = done.outputs[i].data;
      if (!data) continue;
      const fs::path file =
          fs::path(request["scratch"].get<std::string>()) / fmt::format("{}.output.npy", i);
      const Tensor plain =
          numpy_has(data->type()) ? *data : TRY(data->converted_to(ElementType::f32));
      TRY(write_scratch(file, {npy_header(plain), as_chars(plain.bytes())}));
      answer["outputs"][i]["file"] = file.string();
    }
    return answer;
  }

  /// Another of this program's commands, which ends with this one.
  Result<Json> command(const Json& request) const {
    Command words = request.at("words");
    words.insert(words.begin(), program_folder() / "wattlab");
    const Captured done = TRY(capture(words, Seconds(1e9), stop_));
    return Json{{"output", done.output}, {"messages", done.errors}};
  }

  static Result<std::string> open(const Json& request) {
    const session::Session loaded = TRY(session::load(request.at("file").get<std::string>()));
    std::string records = session::exporting::records_json(loaded);
    std::erase(records, '\n');
    return fmt::format(R"({{"records":{},"results":{}}})", records,
                       lab::dump_json(session::exporting::result_table(loaded)));
  }

  std::stop_token stop_;
  lab::Lab lab_;
};

ExitCode perform() {
  survive_broken_pipes();
  const std::stop_source stop;
  std::thread([stop = std::stop_source(stop)]() mutable {
    pollfd hang_up{STDIN_FILENO, POLLHUP, 0};  // macOS reports it only when asked.
    while (::poll(&hang_up, 1, -1) <= 0) {
    }
    stop.request_stop();
  }).detach();
  Calls calls(stop.get_token());
  for (std::string line; std::getline(std::cin, line);) {
    const std::string answer = calls.answer(line) + '\n';
    std::fwrite(answer.data(), 1, answer.size(), stdout);
    std::fflush(stdout);
  }
  return ExitCode::done;
}

}  // namespace

Action declare_python(Flags& /*flags*/) { return perform; }

}  // namespace wattlab::app
