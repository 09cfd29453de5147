#include "core/jit/mil/profile.h"

#include "core/jit/mil/stopwatch.h"
#include "core/jit/mil/value_log.h"
#include "core/mil/ane/status.h"

namespace wattlab::jit {
namespace {

/// Each group's time is the least of these. The first is cold.
constexpr int timed_launches = 3;
/// One launch this long is steady enough, and more could reach the timeout.
constexpr Seconds long_launch{0.5};

/// The model's arguments, and last the flag that has fp16 rounded.
std::vector<Argument> with_rounding(std::span<const Argument> arguments, bool rounds) {
  std::vector<Argument> all(arguments.begin(), arguments.end());
  all.push_back({"", Passing::tensor, Tensor::scalar(ElementType::boolean, std::int64_t{rounds})});
  return all;
}

class ProfiledKernel final : public Kernel {
 public:
  ProfiledKernel(std::shared_ptr<const mil::Program> program, const CompileRequest& request)
      : program_(std::move(program)), entry_(request.entry.name), log_(request.arguments.size()) {}

  Status compile(const CompileModel& compile_model, CompileRequest request) {
    CompileOptions& options = request.options;
    options.sanitize = false;
    if (std::exchange(options.profile, false)) {
      timed_ = TRY(compile_model(request, &stopwatch_));
      options.listings = options.mlir.trace_passes = false;
    }
    request.arguments = with_rounding(request.arguments, true);
    observed_ = TRY(compile_model(request, &log_));
    return {};
  }

  Status bind(std::span<const Argument> arguments) override {
    arguments_.assign(arguments.begin(), arguments.end());
    return {};
  }

  /// Each launch starts from the arguments as they were bound.
  Result<Seconds> launch(int /*count*/) override {
    Seconds time{};
    for (const bool rounds : {false, true}) {
      TRY(observed_->bind(with_rounding(arguments_, rounds)));
      log_.start(rounds ? ValueLog::Pass::rounded : ValueLog::Pass::f32, arguments_);
      time = TRY(observed_->launch(1));
    }
    for (int i = 0; timed_ && i < timed_launches; ++i) {
      TRY(timed_->bind(arguments_));
      stopwatch_.start();
      const Seconds latest = TRY(timed_->launch(1));
      time = i == 0 ? latest : std::min(time, latest);
      if (latest > long_launch) break;
    }
    return time;
  }

  Result<Outputs> read() override { return shown().read(); }

  Report report() override {
    Report report = shown().report();
    const mil::Scope scope(*program_->function(entry_));
    const auto times = stopwatch_.times_by_op();
    auto profile = std::make_shared<LayerProfile>();
    for (auto& [operation, layer] : log_.layers()) {
      if (const auto found = times.find(operation); found != times.end()) {
        layer.time = found->second.own + found->second.shared;
        layer.is_fused = found->second.shared > found->second.own;
      }
      const mil::AneVerdict verdict = mil::ane_verdict(*operation, scope);
      layer.ane = verdict.status;
      layer.ane_source = to_string(verdict);
      if (layer.overflows() && report.diagnostics.empty()) {
        report.diagnostics.push_back(
            {program_->at(operation->position), Severity::note, describe_overflow(layer)});
      }
      profile->layers.push_back(std::move(layer));
    }
    if (timed_) report.layers = std::move(profile);
    return report;
  }

 private:
  Kernel& shown() const { return timed_ ? *timed_ : *observed_; }

  std::shared_ptr<const mil::Program> program_;
  std::string entry_;
  std::vector<Argument> arguments_;
  Stopwatch stopwatch_;
  ValueLog log_;
  std::unique_ptr<Kernel> timed_;
  std::unique_ptr<Kernel> observed_;
};

}  // namespace

Result<std::unique_ptr<Kernel>> compile_by_layer(const CompileModel& compile,
                                                 std::shared_ptr<const mil::Program> program,
                                                 const CompileRequest& request) {
  auto kernel = std::make_unique<ProfiledKernel>(std::move(program), request);
  TRY(kernel->compile(compile, request));
  return kernel;
}

}  // namespace wattlab::jit
