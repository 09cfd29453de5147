#include <fmt/ranges.h>

#include <algorithm>
#include <regex>

#include "core/backend/cuda/cuda_backend.h"
#include "core/backend/devices.h"
#include "core/base/text.h"
#include "core/experiment/expression.h"
#include "core/experiment/sources_beside.h"
#include "core/experiment/substitution.h"
#include "core/kernel/warp.h"
#include "core/language/cuda_cpp/compile.h"
#include "core/language/ptx/origins.h"
#include "core/language/triton/compile.h"
#include "core/ptx/check.h"

namespace wattlab::lab {
namespace {

/// A kernel with further arguments, which its user neither gives nor sees.
class WithHiddenArguments final : public Kernel {
 public:
  WithHiddenArguments(std::unique_ptr<Kernel> inner, std::vector<Argument> hidden,
                      std::vector<Listing> listings)
      : inner_(std::move(inner)), hidden_(std::move(hidden)), listings_(std::move(listings)) {}

  Status bind(std::span<const Argument> arguments) override {
    return inner_->bind(with_hidden(arguments));
  }
  Status restore(std::span<const Argument> arguments, std::span<const std::string> names) override {
    return inner_->restore(with_hidden(arguments), names);
  }
  void select(std::optional<std::size_t> launch) override { inner_->select(launch); }
  Result<Seconds> launch(int count) override { return inner_->launch(count); }
  Result<Outputs> read() override {
    Outputs outputs = TRY(inner_->read());
    outputs.buffers.resize(outputs.buffers.size() -
                           std::ranges::count(hidden_, Passing::buffer, &Argument::passing));
    return outputs;
  }
  Result<std::vector<NamedTensor>> read_variables() override { return inner_->read_variables(); }
  Dependence dependence_on(std::string_view name) override { return inner_->dependence_on(name); }
  Report report() override {
    Report report = inner_->report();
    std::ranges::copy(listings_, std::back_inserter(report.listings));
    return report;
  }

 private:
  std::vector<Argument> with_hidden(std::span<const Argument> arguments) const {
    std::vector<Argument> all(arguments.begin(), arguments.end());
    all.insert(all.end(), hidden_.begin(), hidden_.end());
    return all;
  }

  std::unique_ptr<Kernel> inner_;
  std::vector<Argument> hidden_;
  std::vector<Listing> listings_;
};

class TritonProgram final : public SourceProgram {
 public:
  TritonProgram(CompiledTriton compiled, std::optional<PtxProgram> ptx, std::string path)
      : compiled_(std::move(compiled)), ptx_(std::move(ptx)), path_(std::move(path)) {}

  Description describe() override {
    Description description = compiled_.description;
    if (!ptx_) return description;
    description.report.append(ptx_->describe().report);
    const TritonKernel& kernel = *compiled_.kernel;
    std::ranges::find(description.entries, kernel.name, &Signature::name)->small_launch = {
        {1}, {std::int64_t{kernel.warps} * warp_size}, kernel.shared_bytes};
    return description;
  }

  std::vector<Params> configurations() const override {
    constexpr std::int64_t guess = 64;
    std::vector<Params> all = compiled_.configurations;
    if (all.empty() && !compiled_.unknown.empty()) all.emplace_back();
    for (Params& one : all) {
      for (const std::string& name : compiled_.unknown) one[name] = guess;
    }
    return all;
  }

  Result<Diagnostics> complete(Experiment& experiment) const override {
    for (const LaunchSpec& launch : experiment.launches) {
      if (launch.arguments || launch.entry != experiment.launches.front().entry) {
        return fail(launch.location,
                    "Triton compiles one kernel for one list of arguments, so the launches must "
                    "have the same entry and no args; run other kernels as other experiments");
      }
    }
    Params implied = compiled_.configuration;
    if (!compiled_.unknown.empty()) {
      if (!experiment.arguments.empty()) {
        return fail(compiled_.location,
                    "the params give no value to {}; a tl.constexpr takes the one of its name",
                    fmt::join(compiled_.unknown, ", "));
      }
      // For the experiment that is offered to start from.
      implied = configurations().front();
    }
    std::erase_if(implied, [&](const auto& one) { return experiment.params.contains(one.first); });
    experiment.params.insert(implied.begin(), implied.end());
    if (!compiled_.kernel) return {};
    const std::int64_t threads = std::int64_t{compiled_.kernel->warps} * warp_size;
    TRY(check_block(experiment.block, threads, experiment.params));
    experiment.block = {{std::to_string(threads)}};
    experiment.shared_bytes = {std::to_string(compiled_.kernel->shared_bytes)};
    for (LaunchSpec& launch : experiment.launches) {
      TRY(check_block(launch.block, threads, experiment.params));
      launch.shared_bytes.reset();
    }
    if (implied.empty() || compiled_.configurations.size() < 2) return {};
    return Diagnostics{
        {{path_},
         Severity::note,
         fmt::format("of autotune's {} configurations this has {}; a sweep tries all",
                     compiled_.configurations.size(), describe_params(implied))}};
  }

  Result<std::unique_ptr<Kernel>> compile(Backend& backend,
                                          const CompileRequest& request) override {
    if (!ptx_) return not_compiled();
    const TritonKernel& kernel = *compiled_.kernel;
    CompileRequest whole = request;
    for (GridLaunch& launch : whole.launches) {
      launch.entry = kernel.symbol;
      if (kernel.ctas > 1) {
        launch.shape.grid.x *= kernel.ctas;
        launch.shape.cluster = Dim3{static_cast<std::uint32_t>(kernel.ctas)};
      }
      TRY(add_hidden_arguments(launch, whole.arguments));
    }
    const std::vector<Argument> hidden(whole.arguments.begin() + std::ssize(request.arguments),
                                       whole.arguments.end());
    return std::make_unique<WithHiddenArguments>(
        TRY(ptx_->compile(backend, whole)), hidden,
        request.options.listings ? kernel.listings : std::vector<Listing>());
  }

  Result<std::string> generate_ptx(Backend& backend, const CompileOptions& options) override {
    if (!ptx_) return not_compiled();
    return ptx_->generate_ptx(backend, options);
  }

 private:
  Failed not_compiled() const {
    return fail(Location{path_},
                "Triton compiles a kernel for the types of its arguments, so this needs an "
                "experiment (.toml) with its entry and an [[arg]] for each");
  }

  static Status check_block(const Expressions& block, std::int64_t threads, const Params& params) {
    for (std::size_t axis = 0; axis < block.size(); ++axis) {
      if (TRY(evaluate_integer(block[axis], params)) == (axis == 0 ? threads : 1)) continue;
      return fail(block[axis].location,
                  "Triton has made this kernel for a block of {} threads; leave block out, and "
                  "set num_warps",
                  threads);
    }
    return {};
  }

  /// Turns a launch by the kernel's signature into one by the parameters of its PTX.
  Status add_hidden_arguments(GridLaunch& launch, std::vector<Argument>& all) const {
    const TritonKernel& kernel = *compiled_.kernel;
    const std::vector<std::size_t> given = std::exchange(launch.arguments, {});
    const auto add = [&](Argument argument) {
      launch.arguments.push_back(all.size());
      all.push_back(std::move(argument));
    };
    for (const auto& parameter : kernel.parameters) {
      if (const std::size_t* index = std::get_if<std::size_t>(&parameter)) {
        launch.arguments.push_back(given.at(*index));
        continue;
      }
      add(std::get<Argument>(parameter));
      if (std::optional<TensorMap>& map = all.back().tensor_map)
        map->argument = given.at(map->argument);
    }
    if (kernel.scratch_bytes > 0) {
      const Shape shape{static_cast<std::int64_t>(launch.shape.grid.volume()),
                        kernel.scratch_bytes};
      add({"Triton's scratch memory", Passing::buffer, TRY(Tensor::zeros(ElementType::u8, shape))});
    }
    // How many pointers to scratch memory there are depends on Triton's release.
    const std::size_t count = ptx_->module().find_function(kernel.symbol)->parameters.size();
    while (launch.arguments.size() < count)
      add({"Triton's null pointer", Passing::scalar, TRY(Tensor::zeros(ElementType::u64, {}))});
    return {};
  }

  CompiledTriton compiled_;
  std::optional<PtxProgram> ptx_;
  std::string path_;
};

Result<int> architecture_for(const ProgramInput& input, const std::string& device) {
  const std::string named = TRY(substitute(input.cuda.arch, input.cuda.location, input.params));
  if (std::smatch found;
      std::regex_match(named, found, std::regex("(?:sm|compute)_(\\d{2,3})[af]?"))) {
    return *parse_integer<int>(found.str(1));
  }
  if (!named.empty() && named != "native") {
    return fail(input.cuda.location, "arch is '{}', but must be one such as sm_80 or sm_90a",
                named);
  }
  if (is_native(device, Form::ptx)) return cuda::architecture_of(device);
  if (device == no_device) {
    if (const Result<int> present = cuda::architecture_of("cuda:0")) return present;
  }
  constexpr int hopper = 90;
  const bool needs_hopper =
      std::ranges::count(input.arguments, std::optional(ElementType::e4m3), &ValueSpec::type) > 0;
  return needs_hopper ? hopper : default_architecture;
}

Result<PtxProgram> load_ptx(const CompiledTriton& compiled, const ProgramInput& input) {
  Source ptx{input.source.path + ".ptx", compiled.kernel->ptx};
  // Triton's cache may have the kernel from a file of this name in another folder.
  const auto find = [&](const std::string& named) -> std::optional<std::string> {
    const auto found = std::ranges::find(compiled.files, base_name(named), base_name);
    if (found == compiled.files.end()) return std::nullopt;
    return found == compiled.files.begin() ? input.source.path : *found;
  };
  const ptx::Checked checked = TRY(ptx::parse_and_check(ptx));
  LineMap lines = Origins(*checked.module, input.source.path, find).map(ptx.text);
  // Triton counts columns from 0.
  for (Position& place : lines.origins) place.column += place.line != 0 ? 1 : 0;
  return PtxProgram::create({.ptx = std::move(ptx), .lines = std::move(lines)}, input.purpose);
}

}  // namespace

OpenedProgram open_triton(const ProgramInput& input, Backend& backend) {
  CompiledTriton compiled = TRY(compile_triton(input, TRY(architecture_for(input, backend.id()))));
  std::optional<PtxProgram> ptx;
  if (compiled.kernel) ptx = TRY(load_ptx(compiled, input));
  return std::make_unique<TritonProgram>(std::move(compiled), std::move(ptx), input.source.path);
}

}  // namespace wattlab::lab
