#include "core/mil/ane/rewrite.h"

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "app/command_context.h"
#include "app/commands/commands.h"
#include "app/job_flags.h"
#include "app/terminal.h"
#include "core/base/text.h"
#include "core/experiment/resolve.h"
#include "core/experiment/substitution.h"
#include "core/lab/rewrite_check.h"
#include "core/mil/analysis/check.h"
#include "core/mil/read.h"
#include "core/mil/write.h"

namespace wattlab::app {
namespace {

struct RewriteFlags {
  std::string file;
  std::string output;
  std::vector<std::string> only;
  JobFlags job;
};

struct Outcome {
  /// How many ops each cure has rewritten.
  std::map<const mil::Cure*, std::size_t> counts;
  lab::RewriteCheck check;
};

Status check_flags(const RewriteFlags& flags) {
  std::vector<std::string_view> names;
  for (const mil::Cure& cure : mil::cures()) names.push_back(cure.name);
  for (const std::string& name : flags.only) {
    if (name == "none" || std::ranges::count(names, name) > 0) continue;
    return fail("--only takes {} or none, not '{}'", fmt::join(names, ", "), name);
  }
  if (flags.output.empty()) return fail("name the package to write, as in -o fixed.mlpackage");
  return mil::check_package_name(flags.output);
}

Result<mil::Program> read_valid_model(const lab::Job& job) {
  if (job.experiment.language != lab::Language::mil) {
    return fail(Location{job.experiment.source}, "only a Core ML model can be rewritten");
  }
  const auto filled = TRY(lab::Substitution::apply(TRY(load_source(job)), job.experiment.params));
  mil::Program program = TRY(mil::read_model(filled.source()));
  Diagnostics found = mil::check_program(program, Severity::error);
  if (has_errors(found)) return failed(std::move(found));
  return program;
}

Result<Outcome> rewrite_and_save(CommandContext& context, const RewriteFlags& flags) {
  TRY(check_flags(flags));
  const lab::Job job = TRY(flags.job.make_job(lab::Task::run, flags.file));
  const mil::Program program = TRY(read_valid_model(job));
  const std::string& entry = job.experiment.entry;
  const mil::Function* function =
      entry.empty() ? &mil::default_function(program) : program.function(entry);
  if (function == nullptr) return fail(program.at({}), "there is no function named '{}'", entry);

  Outcome outcome;
  const mil::Rewritten rewritten =
      mil::rewrite(program, *function, [&](const mil::Cure& cure, const mil::Operation&) {
        const bool is_wanted = flags.only.empty() || std::ranges::count(flags.only, cure.name) > 0;
        if (is_wanted) ++outcome.counts[&cure];
        return is_wanted;
      });
  if (rewritten.count > 0) {
    const auto run = [&](const lab::Job& each) { return context.via().run(lab::resolve(each)); };
    outcome.check = TRY(lab::check_rewrite(run, job, rewritten.text));
    if (!outcome.check.agrees) return outcome;
  }
  const fs::path source = job.experiment.source;
  TRY(mil::save_package(TRY(mil::read_model({source, rewritten.text})), source, flags.output));
  return outcome;
}

void print_outcome(const Outcome& outcome, const RewriteFlags& flags) {
  const lab::RewriteCheck& check = outcome.check;
  if (flags.job.json) {
    using Json = nlohmann::ordered_json;
    Json out{{"status", check.agrees ? "ok" : "mismatch"}, {"rewritten", Json::object()}};
    for (const auto& [cure, count] : outcome.counts)
      out["rewritten"][std::string(cure->name)] = count;
    out["drift"] = check.drift;
    out["package"] = check.agrees ? Json(flags.output) : Json();
    return print_json(std::move(out), {});
  }
  for (const auto& [cure, count] : outcome.counts) {
    fmt::print("Rewrote {} ({}).\n", cure->offer, counted(count, "op"));
  }
  fmt::print("{}\n", outcome.counts.empty() ? "No op was rewritten." : to_string(check));
  fmt::print("{}\n", check.agrees ? "Wrote " + flags.output : "Nothing was written.");
}

}  // namespace

Action declare_rewrite(Flags& flags) {
  auto given = std::make_shared<RewriteFlags>();
  flags.required("FILE", given->file, "A Core ML model, or an experiment that gives it inputs");
  flags.option("-o,--output", "PACKAGE", given->output, "The new .mlpackage to write");
  flags.option("--only", "NAME", given->only,
               "Make only this rewrite: gelu, silu, attention, layout or none");
  given->job.declare_reading(flags);
  return [given] {
    return CommandContext::visit({}, {.json = given->job.json}, [&](CommandContext& context) {
      const Result<Outcome> outcome = rewrite_and_save(context, *given);
      if (!outcome) return report(outcome.error(), given->job.json);
      print_outcome(*outcome, *given);
      return outcome->check.agrees ? ExitCode::done : ExitCode::failed;
    });
  };
}

}  // namespace wattlab::app
