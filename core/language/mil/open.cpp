#include <algorithm>

#include "core/base/diagnostic_limit.h"
#include "core/base/text.h"
#include "core/language/program.h"
#include "core/mil/analysis/check.h"
#include "core/mil/analysis/cost.h"
#include "core/mil/analysis/shapes.h"
#include "core/mil/ane/rules.h"
#include "core/mil/ane/status.h"
#include "core/mil/read.h"

namespace wattlab::lab {
namespace {

/// Adds the work of the function that was compiled to what the device reports.
class CountedKernel final : public Kernel {
 public:
  CountedKernel(std::unique_ptr<Kernel> kernel, std::vector<Fact> facts)
      : kernel_(std::move(kernel)), facts_(std::move(facts)) {}

  Status bind(std::span<const Argument> arguments) override { return kernel_->bind(arguments); }
  Status restore(std::span<const Argument> arguments, std::span<const std::string> names) override {
    return kernel_->restore(arguments, names);
  }
  Result<Seconds> launch(int count) override { return kernel_->launch(count); }
  Result<Outputs> read() override { return kernel_->read(); }
  Result<std::vector<NamedTensor>> read_variables() override { return kernel_->read_variables(); }
  Dependence dependence_on(std::string_view name) override { return kernel_->dependence_on(name); }
  Report report() override {
    Report report = kernel_->report();
    // These counts are the same on every device, so they replace a compiler's own.
    std::erase_if(report.facts, [this](const Fact& fact) {
      return std::ranges::count(facts_, fact.key, &Fact::key) > 0;
    });
    report.facts.insert(report.facts.begin(), facts_.begin(), facts_.end());
    return report;
  }

 private:
  std::unique_ptr<Kernel> kernel_;
  std::vector<Fact> facts_;
};

class MilProgram final : public SourceProgram {
 public:
  MilProgram(mil::Program program, Diagnostics warnings, const ProgramInput& input)
      : program_(std::make_shared<const mil::Program>(std::move(program))),
        warnings_(std::move(warnings)),
        purpose_(input.purpose),
        packaged_(input.source.text.empty()) {}

  Description describe() override {
    const mil::Function& usual = mil::default_function(*program_);
    Description description{.report = {.diagnostics = warnings_}};
    if (usual.name == "main" || usual.name == program_->default_function) {
      description.default_entry = usual.name;
    }
    for (const mil::Function& function : program_->functions) {
      description.entries.push_back(mil::signature_of(*program_, function));
      // A run hears of these from the `ane` backend alone.
      if (purpose_ != Purpose::check) continue;
      if (!program_->stages.empty() && &function != &usual) continue;
      description.report.append({.diagnostics = mil::ane_diagnostics(*program_, function)});
    }
    if (purpose_ == Purpose::check) {
      description.report.facts = count_work(usual, {});
      description.report.append(mil::ane_summary(*program_, usual));
    }
    limit_diagnostics(description.report.diagnostics);
    if (purpose_ == Purpose::check && packaged_) {
      description.report.listings.push_back({"MIL", program_->source.text});
    }
    return description;
  }

  Result<std::unique_ptr<Kernel>> compile(Backend& backend,
                                          const CompileRequest& request) override {
    const mil::Function* function = program_->function(request.entry.name);
    if (function == nullptr) return fail("the model has no function '{}'", request.entry.name);
    auto kernel = TRY(backend.compile_mil(program_, request));
    return std::make_unique<CountedKernel>(std::move(kernel),
                                           count_work(*function, request.arguments));
  }

 private:
  std::vector<Fact> count_work(const mil::Function& function,
                               std::span<const Argument> arguments) const {
    const auto fixed = mil::with_fixed_shapes(*program_, function, arguments);
    return mil::cost_facts(fixed ? *fixed : function);
  }

  std::shared_ptr<const mil::Program> program_;
  Diagnostics warnings_;
  Purpose purpose_;
  /// True where the caller has not seen the text.
  bool packaged_;
};

}  // namespace

OpenedProgram open_mil(const ProgramInput& input, Backend&) {
  // An empty text is no cue to read the file: the user may have just cleared it.
  if (input.source.text.empty() && to_lower(input.source.path).ends_with(".mil")) {
    return fail(input.source.at({1, 1}), "the text is empty; MIL starts with 'program(1.3)'");
  }
  mil::Program program = TRY(mil::read_model(input.source));
  Diagnostics diagnostics = mil::check_program(
      program, input.purpose == Purpose::check ? Severity::warning : Severity::error);
  if (has_errors(diagnostics)) {
    limit_diagnostics(diagnostics);
    return failed(std::move(diagnostics));
  }
  return std::make_unique<MilProgram>(std::move(program), std::move(diagnostics), input);
}

}  // namespace wattlab::lab
