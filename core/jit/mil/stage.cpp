#include "core/jit/mil/stage.h"

#include <algorithm>

#include "core/jit/mil/print_formula.h"

namespace wattlab::jit {

using namespace mil::ir;

namespace {

/// About as long as one loop nest takes to compile.
constexpr double interpreted_steps = 400'000;

Parameter parameter_for(const Node& node, std::string name, Passing passing) {
  return {.name = std::move(name),
          .passing = passing,
          .type = mlir_element(node.stored),
          .shape = squeezed(node.shape),
          .any_sign = true};
}

Tensor as_passed(const Tensor& data) {
  return or_refuse(data.viewed_as(mlir_element(data.type()), squeezed(data.shape())));
}

}  // namespace

Stage::Stage(MlirCompiler& compiler, const GraphSlice& slice, const PrintedModule& module,
             const Known& known, const CompileOptions& options) {
  CompileRequest request{.entry = {.name = "main"}, .options = options};
  request.options.watched.clear();
  for (const Node* node : module.parameters) {
    const std::size_t number = arguments_.size();
    const Passing passing = number < slice.states.size() ? Passing::buffer : Passing::tensor;
    request.entry.parameters.push_back(parameter_for(*node, fmt::format("arg{}", number), passing));
    arguments_.push_back(
        {request.entry.parameters.back().name, passing, as_passed(known.at(node))});
  }
  for (const Node* node : slice.results) {
    request.entry.results.push_back(parameter_for(*node, "", Passing::tensor));
  }
  request.arguments = arguments_;
  auto compiled = compiler.compile({"model.mlir", module.text}, request);
  if (!compiled)
    refuse("the MLIR made from this model did not compile: {}", compiled.error().text());
  kernel_ = std::move(*compiled);
}

void Stage::set(std::size_t parameter, const Tensor& data) {
  arguments_[parameter].data = as_passed(data);
}

void evaluate(MlirCompiler& compiler, std::span<const Node* const> roots, Known& known) {
  GraphSlice slice{.is_given = [&](const Node& node) {
    return node.loops == 0 &&
           (known.contains(&node) || std::holds_alternative<Constant>(node.form));
  }};
  for (const Node* root : roots) {
    if (!interpret({&root, 1}, known, interpreted_steps)) slice.results.push_back(storage_of(root));
  }
  std::ranges::sort(slice.results, {}, &Node::id);
  slice.results.erase(std::ranges::unique(slice.results).begin(), slice.results.end());
  std::erase_if(slice.results, [&](const Node* node) { return known.contains(node); });

  if (!slice.results.empty()) {
    const PrintedModule module = print_module(slice);
    interpret(module.parameters, known, infinity);
    Stage stage(compiler, slice, module, known, {});
    const Outputs outputs = or_refuse(
        stage.bind().and_then([&] { return stage.kernel().launch(1); }).and_then([&](Seconds) {
          return stage.kernel().read();
        }));
    for (std::size_t i = 0; i < slice.results.size(); ++i) {
      const Node* node = slice.results[i];
      known[node] = or_refuse(outputs.results[i].tensor.viewed_as(node->stored, node->shape));
    }
  }
  interpret(roots, known, infinity);
}

}  // namespace wattlab::jit
