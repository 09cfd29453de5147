#include "app/command_context.h"
#include "app/commands/commands.h"
#include "app/job_flags.h"
#include "app/terminal.h"
#include "core/experiment/resolve.h"
#include "core/record/verdict.h"

namespace wattlab::app {
namespace {

struct PtxFlags {
  std::string file;
  JobFlags job;
  ContextFlags context;
  bool test = false;
};

void print_tests(const lab::Run& run) {
  fmt::print("{}", run.printed);
  for (const lab::TestOutcome& test : run.tests) {
    fmt::print("{} {}\n", test.passed ? "✓" : "✗", test.name);
    if (!test.passed) print_diagnostics(test.diagnostics);
  }
  if (!run.tests.empty()) {
    fmt::print("{} on {}\n", lab::assess(run).verdict, run.device);
  } else if (run.status == lab::RunStatus::ok) {
    fmt::print("{} has no tests\n", run.source);
  }
}

ExitCode perform_at(CommandContext& context, const lab::Job& job, const PtxFlags& flags) {
  lab::Run run = context.via().run(job);
  if (run.status == lab::RunStatus::cancelled) return exit_code(run.status);
  if (flags.test) context.recording().add(job, run);
  if (!flags.test) run.device = run.device_name = {};
  if (flags.job.json) {
    print_json(run, context.via().host());
  } else if (flags.test) {
    print_tests(run);
  } else {
    fmt::print(stderr, "{}", run.printed);
    fmt::print("{}", run.ptx);
  }
  print_diagnostics(run.report.diagnostics);
  return exit_code(run.status);
}

ExitCode perform(const PtxFlags& flags) {
  const Result<lab::Job> job =
      flags.job.make_job(flags.test ? lab::Task::test : lab::Task::generate_ptx, flags.file);
  if (!job) return report(job.error(), flags.job.json);
  const ContextOptions options{.json = flags.job.json, .plan = plan_reading({&*job, 1})};
  return CommandContext::visit(flags.context, options, [&](CommandContext& context) {
    return perform_at(context, flags.test ? lab::resolve(*job) : *job, flags);
  });
}

}  // namespace

Action declare_ptx(Flags& flags) {
  auto chosen = std::make_shared<PtxFlags>();
  flags.required("FILE", chosen->file,
                 "A .lua, .cu or .mlir source, a model, or an experiment with one");
  flags.flag("--test", chosen->test, "Run the tests of a Lua program's fragments instead");
  chosen->job.declare_running(flags);
  chosen->context.declare(flags);
  return [chosen] { return perform(*chosen); };
}

}  // namespace wattlab::app
