#include "core/jit/mil/compile.h"

#include <algorithm>

#include "core/jit/mil/dependence.h"
#include "core/jit/mil/model_places.h"
#include "core/jit/mil/profile.h"
#include "core/jit/mil/stage.h"
#include "core/mil/ops/lowering.h"

namespace wattlab::jit {

using namespace mil::ir;

namespace {

/// What does not change from run to run, such as unpacked weights, is worked out beforehand and
/// passed in. A formula that reads nothing is cheaper to work out in place.
bool is_passed(const Node& node) {
  if (std::holds_alternative<Input>(node.form)) return true;
  const bool reads_nothing = std::holds_alternative<Compute>(node.form) && node.operands.empty();
  return !node.depends_on_input && node.loops == 0 && !reads_nothing;
}

bool same_bytes(const Tensor& a, const Tensor& b) {
  return as_chars(a.bytes()) == as_chars(b.bytes());
}

/// A function compiled for arguments of given shapes. Its constructor throws Refusal.
class Specialization {
 public:
  Specialization(const StageCompiler& compiler, mil::Lowered lowered, const CompileRequest& request,
                 Probe* probe) {
    Graph& graph = *lowered.graph;
    GraphSlice slice{.is_given = is_passed};
    for (const mil::NamedArray& result : lowered.results) {
      const Array stored = graph.stored_as(result.array, result.array.type());
      results_.push_back(add_result(compiler, lowered, slice, result.name, stored));
    }
    for (const mil::Guard& guard : lowered.guards) {
      Output verdict = add_result(compiler, lowered, slice, "", guard.holds);
      if (!verdict.number && to_double(verdict.constant.at(0)) == 0) {
        throw Refusal{guard.otherwise.message, guard.otherwise.location};
      }
      guards_.emplace_back(std::move(verdict), guard.otherwise);
    }
    for (const auto& [number, state] : lowered.states) {
      const Argument& argument = request.arguments[number];
      const Node* input = lowered.inputs.at(number);
      Output left{argument.name, state.type(), state.shape(), {}, argument.data};
      if (state.size() > 0) {
        left.number = slice.states.size();
        slice.states.emplace_back(input, graph.stored_as(state, state.type()).node());
      }
      states_.push_back(std::move(left));
    }

    if (probe != nullptr) probe->attach(lowered, slice, compiler);
    slice.probe = probe;
    stage_ = compiler.compile(slice, lowered.known, request.options);
    dependences_ = find_dependences(slice);
    for (const std::size_t number : lowered.decisive) {
      decisive_[number] = request.arguments[number].data;
      dependences_[number] = Dependence::control;
    }
    lists_mlir_ = request.options.listings;
  }

  /// False if a shape was worked out from contents that these arguments no longer have.
  bool suits(std::span<const Argument> arguments) const {
    return std::ranges::all_of(decisive_, [&](const auto& entry) {
      return same_bytes(entry.second, arguments[entry.first].data);
    });
  }

  Status bind(std::span<const Argument> arguments) { return stage_.bind(arguments); }
  Status restore(std::span<const Argument> arguments, std::span<const std::string> names) {
    return stage_.restore(arguments, names);
  }
  Kernel& kernel() const { return stage_.kernel(); }

  Dependence dependence_on(std::size_t argument) const {
    const auto found = dependences_.find(argument);
    return found == dependences_.end() ? Dependence::none : found->second;
  }

  Result<Outputs> read() const {
    const Outputs raw = TRY(kernel().read());
    for (const auto& [verdict, otherwise] : guards_) {
      if (to_double(TRY(verdict.from(raw.results)).tensor.at(0)) == 0) {
        return failed(FailureKind::fault, otherwise.location, otherwise.message);
      }
    }
    Outputs outputs;
    for (const Output& state : states_) outputs.buffers.push_back(TRY(state.from(raw.buffers)));
    for (const Output& result : results_) outputs.results.push_back(TRY(result.from(raw.results)));
    return outputs;
  }

  Report report(const mil::Program& program, std::span<const Argument> inputs) const {
    Report report = kernel().report();
    if (report.launch_plan) {
      auto names = stage_.names_of(inputs);
      for (const Output& result : results_) {
        if (result.number) names[fmt::format("result{}", *result.number)] = result.name;
      }
      place_in_model(report, stage_.mlir(), program, names);
    } else {
      // They point into text that the user did not write.
      report.diagnostics.clear();
    }
    if (lists_mlir_) {
      std::erase_if(report.listings, [](const Listing& other) { return other.title == "MLIR"; });
      report.listings.insert(report.listings.begin(), {"MLIR", stage_.mlir()});
    }
    return report;
  }

 private:
  struct Output {
    std::string name;
    ElementType type;
    Shape shape;
    /// Among those of the stage; empty for a constant.
    std::optional<std::size_t> number;
    Tensor constant;

    Result<NamedTensor> from(const std::vector<NamedTensor>& raw) const {
      return NamedTensor{name,
                         TRY((number ? raw[*number].tensor : constant).viewed_as(type, shape))};
    }
  };

  static Output add_result(const StageCompiler& compiler, mil::Lowered& lowered, GraphSlice& slice,
                           const std::string& name, const Array& x) {
    Output output{name, x.type(), x.shape()};
    const Node* node = storage_of(x.node());
    if (x.is_constant()) {
      compiler.evaluate({&node, 1}, lowered.known);
      output.constant = lowered.known.at(node);
      return output;
    }
    Graph& graph = *lowered.graph;
    if (is_passed(*node))
      node = graph.stored_as(graph.compute(x.type(), x.shape(), x), x.type()).node();
    output.number = std::ranges::find(slice.results, node) - slice.results.begin();
    if (output.number == slice.results.size()) slice.results.push_back(node);
    return output;
  }

  Stage stage_;
  std::map<std::size_t, Tensor> decisive_;
  std::map<std::size_t, Dependence> dependences_;
  std::vector<Output> results_;
  std::vector<Output> states_;
  std::vector<std::pair<Output, Diagnostic>> guards_;
  bool lists_mlir_ = false;
};

class ModelKernel : public Kernel {
 public:
  ModelKernel(MlirCompiler& compiler, std::shared_ptr<const mil::Program> program,
              CompileRequest request, GridDevice device, Probe* probe)
      : program_(std::move(program)),
        compiler_(compiler, *program_, std::move(device)),
        request_(std::move(request)),
        probe_(probe) {}

  Status compile() {
    const mil::Function* function = program_->function(request_.entry.name);
    if (function == nullptr) {
      return fail(program_->at({}), "the model has no function {}", request_.entry.name);
    }
    const auto evaluator = [&](std::span<const Node* const> roots, Known& known) {
      compiler_.evaluate(roots, known);
    };
    mil::Lowering lowering(*program_, *function);
    if (probe_ != nullptr) probe_->prepare(lowering);
    mil::Lowered lowered =
        TRY(std::move(lowering).lower(request_.arguments, request_.options.watched, evaluator));
    try {
      compiled_ = std::make_unique<Specialization>(compiler_, std::move(lowered), request_, probe_);
    } catch (const Refusal& refusal) {
      return fail(
          refusal.location.file.empty() ? program_->at(function->position) : refusal.location, "{}",
          refusal.message);
    }
    return {};
  }

  Status bind(std::span<const Argument> arguments) override {
    TRY(check_alike(arguments));
    request_.arguments.assign(arguments.begin(), arguments.end());
    if (!compiled_->suits(arguments)) TRY(compile());
    return compiled_->bind(arguments);
  }

  Status restore(std::span<const Argument> arguments, std::span<const std::string> names) override {
    TRY(check_alike(arguments));
    return compiled_->suits(arguments) ? compiled_->restore(arguments, names) : bind(arguments);
  }

  Dependence dependence_on(std::string_view name) override {
    const auto argument = std::ranges::find(request_.arguments, name, &Argument::name);
    if (argument == request_.arguments.end()) return Dependence::control;
    return compiled_->dependence_on(argument - request_.arguments.begin());
  }

  Result<Seconds> launch(int count) override { return compiled_->kernel().launch(count); }
  Result<Outputs> read() override { return compiled_->read(); }
  Report report() override { return compiled_->report(*program_, request_.arguments); }

 private:
  Status check_alike(std::span<const Argument> arguments) const {
    const auto alike = [](const Argument& a, const Argument& b) {
      return a.data.type() == b.data.type() && a.data.shape() == b.data.shape();
    };
    if (std::ranges::equal(arguments, request_.arguments, alike)) return {};
    return fail(program_->at({}),
                "the arguments differ from those that the model was compiled for");
  }

  std::shared_ptr<const mil::Program> program_;
  StageCompiler compiler_;
  CompileRequest request_;
  Probe* probe_;
  std::unique_ptr<Specialization> compiled_;
};

}  // namespace

Result<std::unique_ptr<Kernel>> compile_mil(MlirCompiler& compiler,
                                            std::shared_ptr<const mil::Program> program,
                                            const CompileRequest& request, GridDevice device) {
  const CompileModel compile = [&](const CompileRequest& own,
                                   Probe* probe) -> Result<std::unique_ptr<Kernel>> {
    auto kernel = std::make_unique<ModelKernel>(compiler, program, own, device, probe);
    TRY(kernel->compile());
    return kernel;
  };
  const CompileOptions& options = request.options;
  // Lowered for a GPU, a model is profiled and sanitized as any PTX is.
  if (options.mlir.target == Target::gpu || !(options.profile || options.sanitize))
    return compile(request, nullptr);
  Probe::define_functions(compiler);
  return compile_by_layer(compile, program, request);
}

}  // namespace wattlab::jit
