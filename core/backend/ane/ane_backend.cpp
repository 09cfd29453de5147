#include "core/backend/ane/ane_backend.h"

#include <fmt/ranges.h>

#include "core/backend/ane/ane_kernel.h"
#include "core/backend/ane/narrowing.h"
#include "core/base/text.h"
#include "core/mil/ane/rules.h"
#include "core/mil/print.h"

namespace wattlab::ane {
namespace {

/// Apple's compiler leaks, and a process is reported to break down at about 119 compiles.
constexpr int compiles_before_replacement = 80;
constexpr int most_compiles = 110;
/// No further compile is begun after this, so that the search ends before the job is timed out.
constexpr Seconds longest_search{40};

class AneBackend final : public Backend {
 public:
  explicit AneBackend(std::shared_ptr<const Engine> engine) : engine_(std::move(engine)) {}

  std::string id() const override { return "ane"; }
  std::string name() const override { return engine_->brand + " Neural Engine"; }
  bool worn_out() const override { return compiles_ >= compiles_before_replacement; }

  Result<std::unique_ptr<Kernel>> compile_mil(std::shared_ptr<const mil::Program> program,
                                              const CompileRequest& request) override {
    if (compiles_ >= most_compiles) {
      return fail(
          FailureKind::unavailable,
          "this process has compiled {} programs, near the Neural Engine's limit; run again",
          compiles_);
    }
    const mil::Function* function = program->function(request.entry.name);
    const Location location = program->at(function != nullptr ? function->position : Position{});
    Plan plan = TRY(at(location, make_plan(*program, request, mil::parse_chip(engine_->brand))));
    Report report{.diagnostics = mil::ane_diagnostics(*program, *function)};
    std::erase_if(report.diagnostics,
                  [](const Diagnostic& each) { return each.severity == Severity::note; });
    auto kernel =
        at(location, compile(*program, std::move(plan), report, request.options.listings));
    // The engine's errors say little, so the known causes go with them.
    if (!kernel) {
      Diagnostics& all = kernel.error().diagnostics;
      all.insert(all.end(), report.diagnostics.begin(), report.diagnostics.end());
    }
    return kernel;
  }

 private:
  Result<std::unique_ptr<Kernel>> compile(const mil::Program& program, Plan plan, Report report,
                                          bool with_listing) {
    const Instant start = Clock::now();
    std::optional<Failure> refusal;
    for (const std::string& version : plan.versions) {
      plan.program.version = version;
      std::string text = mil::print_program(plan.program);
      ++compiles_;
      auto model = Model::compile(*engine_, text, plan.weights);
      if (!model) {
        if (model.error().kind != FailureKind::bad_input) return Failed(std::move(model.error()));
        if (!refusal) refusal = std::move(model.error());
        continue;
      }
      report.facts.push_back(
          {"mil_version", "MIL version", parse_double(version).value_or(0), "",
           refusal ? fmt::format("{} did not compile", plan.versions.front()) : ""});
      if (with_listing) report.listings.push_back({"MIL", std::move(text)});
      return make_kernel(engine_, std::move(plan), std::move(*model), std::move(report));
    }
    refusal->diagnostics.push_back(
        {{},
         Severity::note,
         fmt::format("it was tried as MIL {}", fmt::join(plan.versions, " and "))});
    const Diagnostics found =
        narrow_down(program, plan.program.functions.front(), [&](mil::Function part) {
          return elapsed_since(start) < longest_search ? compiles(plan, std::move(part))
                                                       : std::nullopt;
        });
    refusal->diagnostics.insert(refusal->diagnostics.end(), found.begin(), found.end());
    return Failed(std::move(*refusal));
  }

  /// Once a version of MIL has compiled, the plan has only that one.
  std::optional<bool> compiles(Plan& plan, mil::Function function) {
    mil::Program part{.attributes = plan.program.attributes};
    part.functions.push_back(std::move(function));
    for (const std::string& version : plan.versions) {
      if (compiles_ >= most_compiles) return std::nullopt;
      ++compiles_;
      part.version = version;
      const auto model = Model::compile(*engine_, mil::print_program(part), plan.weights);
      if (!model && model.error().kind != FailureKind::bad_input) return std::nullopt;
      if (!model) continue;
      plan.versions = {part.version};
      return true;
    }
    return false;
  }

  std::shared_ptr<const Engine> engine_;
  int compiles_ = 0;
};

}  // namespace

std::vector<ComputeDevice> find_devices() {
  const auto backend = open_backend("ane");
  if (backend) return {{.id = "ane", .name = (*backend)->name()}};
  return {{.id = "ane",
           .name = "Apple Neural Engine",
           .unavailable_reason = backend.error().message()}};
}

Result<std::unique_ptr<Backend>> open_backend(std::string_view id) {
  if (id != "ane") return fail("there is no device {}; the Neural Engine is named ane", id);
  return std::make_unique<AneBackend>(TRY(Engine::load()));
}

}  // namespace wattlab::ane
