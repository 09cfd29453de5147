#include "core/jit/mil/stage.h"

#include <algorithm>

#include "core/jit/mil/print_formula.h"

namespace wattlab::jit {

using namespace mil::ir;

namespace {

/// About as long as one loop nest takes to compile.
constexpr double interpreted_steps = 400'000;
/// A kernel's results are held twice while they are read, and many are slow to compile.
constexpr std::size_t most_results_at_once = 48;

Tensor as_passed(const Tensor& data) {
  return data.viewed_as(mlir_element(data.type()), squeezed(data.shape())).value();
}

}  // namespace

Status Stage::bind(std::span<const Argument> inputs) {
  for (const auto& [input, argument] : argument_of_input_) {
    if (input < inputs.size()) arguments_[argument].data = as_passed(inputs[input].data);
  }
  return kernel_->bind(arguments_);
}

Status Stage::restore(std::span<const Argument> inputs, std::span<const std::string> names) {
  std::vector<std::string> own_names;
  for (const auto& [input, argument] : argument_of_input_) {
    if (std::ranges::count(names, inputs[input].name) == 0) continue;
    arguments_[argument].data = as_passed(inputs[input].data);
    own_names.push_back(arguments_[argument].name);
  }
  return kernel_->restore(arguments_, own_names);
}

std::map<std::string, std::string> Stage::names_of(std::span<const Argument> inputs) const {
  std::map<std::string, std::string> names;
  for (const auto& [input, argument] : argument_of_input_) {
    const char* kind = arguments_[argument].passing == Passing::buffer ? "state" : "input";
    names[fmt::format("{}{}", kind, argument)] = inputs[input].name;
  }
  return names;
}

Stage StageCompiler::compile(const GraphSlice& slice, Known& known,
                             const CompileOptions& options) const {
  const std::vector<const Node*> given = slice.needs();
  evaluate(given, known);
  const WeightPools weights = pool_weights(given, known, program_);
  PrintedModule module = print_module(slice, weights);

  Stage stage;
  stage.mlir_ = std::move(module.text);
  for (const Node* node : module.parameters) {
    const std::size_t number = stage.arguments_.size();
    if (const auto* input = std::get_if<Input>(&node->form))
      stage.argument_of_input_[input->number] = number;
    stage.arguments_.push_back({fmt::format("parameter {}", number + 1),
                                number < slice.states.size() ? Passing::buffer : Passing::tensor,
                                as_passed(known.at(node))});
  }
  for (const Tensor& pool : weights.pools)
    stage.arguments_.push_back({"weights", Passing::tensor, pool});

  auto compiled = compiler_.compile_generated(
      {"model.mlir", stage.mlir_},
      {.entry = {.name = "main"}, .arguments = stage.arguments_, .options = options}, device_);
  if (!compiled)
    refuse("the MLIR made from this model did not compile: {}", compiled.error().message());
  stage.kernel_ = std::move(*compiled);
  return stage;
}

void StageCompiler::evaluate(std::span<const Node* const> roots, Known& known) const {
  std::vector<const Node*> heavy;
  for (const Node* root : roots) {
    if (!interpret({&root, 1}, known, interpreted_steps)) heavy.push_back(storage_of(root));
  }
  std::ranges::sort(heavy, {}, &Node::id);
  heavy.erase(std::ranges::unique(heavy).begin(), heavy.end());
  std::erase_if(heavy, [&](const Node* node) { return known.contains(node); });
  for (std::size_t first = 0; first < heavy.size(); first += most_results_at_once) {
    run_once(std::span(heavy).subspan(first, std::min(most_results_at_once, heavy.size() - first)),
             known);
  }
  // Only reshapes are left.
  interpret(roots, known, infinity);
}

void StageCompiler::run_once(std::span<const Node* const> roots, Known& known) const {
  const auto is_at_hand = [&](const Node& node) {
    return node.loops == 0 &&
           (known.contains(&node) || std::holds_alternative<Constant>(node.form));
  };
  // What is read only for this, such as unpacked indices, goes away with the copy.
  Known scratch = known;
  // On the host, wherever the model runs.
  Stage stage =
      StageCompiler(compiler_, program_)
          .compile({.results = {roots.begin(), roots.end()}, .is_given = is_at_hand}, scratch, {});
  const Outputs outputs = or_refuse(
      stage.bind({}).and_then([&] { return stage.kernel().launch(1); }).and_then([&](Seconds) {
        return stage.kernel().read();
      }));
  for (std::size_t i = 0; i < roots.size(); ++i) {
    known[roots[i]] =
        or_refuse(outputs.results[i].tensor.viewed_as(roots[i]->stored, roots[i]->shape));
  }
}

}  // namespace wattlab::jit
