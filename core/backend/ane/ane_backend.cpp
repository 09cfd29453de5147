#include "core/backend/ane/ane_backend.h"

#include "core/backend/ane/ane_kernel.h"
#include "core/mil/ane/rules.h"

namespace wattlab::ane {
namespace {

/// Apple's compiler leaks, and a process is reported to break down at about 119 compiles.
constexpr int compiles_before_replacement = 80;
constexpr int most_compiles = 110;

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
    if (request.options.listings) report.listings.push_back({"MIL", plan.text});

    ++compiles_;
    auto kernel = at(location, make_kernel(engine_, std::move(plan), report));
    // The engine's errors say little, so the known causes go with them.
    if (!kernel) {
      Diagnostics& all = kernel.error().diagnostics;
      all.insert(all.end(), report.diagnostics.begin(), report.diagnostics.end());
    }
    return kernel;
  }

 private:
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
