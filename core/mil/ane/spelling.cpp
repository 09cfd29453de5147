#include "core/mil/ane/spelling.h"

#include <algorithm>
#include <unordered_set>

#include "core/mil/scope.h"

namespace wattlab::mil {
namespace {

Value text(std::string_view words) {
  return {.type = {.element = DataType::string}, .strings = {std::string(words)}};
}

/// Every element is `number`.
Value filled(DataType type, const Shape& shape, Number number) {
  Tensor numbers = Tensor::zeros(element_type(type).value(), shape).value();
  for (std::size_t i = 0; i < numbers.size(); ++i) numbers.set(i, number);
  return {.type = {.element = type, .shape = shape}, .numbers = std::move(numbers)};
}

Value integers(const Shape& shape, std::int64_t each) {
  return filled(DataType::int32, shape, each);
}

/// As coremltools defines them, and writes them into every program.
Attributes defaults_of(const Operation& operation) {
  if (operation.outputs.empty()) return {};
  const std::string& kind = operation.kind;
  const Type& result = operation.outputs.front().type;
  const Value no = filled(DataType::boolean, {}, std::int64_t{0});
  if ((kind == "conv" || kind == "conv_transpose") && result.shape.size() > 2) {
    const std::int64_t axes = std::ssize(result.shape) - 2;
    return {{"dilations", integers({axes}, 1)},
            {"groups", integers({}, 1)},
            {"pad", integers({2 * axes}, 0)},
            {"pad_type", text("valid")},
            {"strides", integers({axes}, 1)}};
  }
  if (kind == "matmul") return {{"transpose_x", no}, {"transpose_y", no}};
  if (kind == "softmax") return {{"axis", integers({}, -1)}};
  if (kind == "concat") return {{"interleave", no}};
  if (kind == "layer_norm" || kind == "instance_norm" || kind == "batch_norm") {
    return {{"epsilon",
             filled(result.element == DataType::fp16 ? DataType::fp16 : DataType::fp32, {}, 1e-5)}};
  }
  if (kind.starts_with("reduce_")) return {{"keep_dims", no}};
  return {};
}

class Speller {
 public:
  Speller(const Function& function, bool moves_literals) : moves_literals_(moves_literals) {
    const auto take = [this](const std::vector<Variable>& variables) {
      for (const Variable& variable : variables) taken_.insert(variable.name);
    };
    take(function.parameters);
    for_each_operation(function.body, [&](const Operation& operation) {
      take(operation.outputs);
      for (const Block& block : operation.blocks) take(block.parameters);
      const Value* name = operation.attribute("name");
      if (name != nullptr) taken_.insert(name->strings.begin(), name->strings.end());
    });
  }

  void spell(Block& block) {
    std::vector<Operation> spelled;
    for (Operation& operation : block.operations) {
      for (Block& inner : operation.blocks) spell(inner);
      const std::string name =
          operation.outputs.empty() ? new_name(operation.kind) : operation.outputs.front().name;
      if (operation.attribute("name") == nullptr) {
        operation.attributes.insert(operation.attributes.begin(), {"name", text(name)});
      }
      add_defaults(operation);
      // Apple's compiler, too, writes compressed weights inside the op that expands them.
      if (moves_literals_ && !is_constant(operation)) move_literals_out(operation, name, spelled);
      spelled.push_back(std::move(operation));
    }
    block.operations = std::move(spelled);
  }

 private:
  static void add_defaults(Operation& operation) {
    for (auto& [name, value] : defaults_of(operation)) {
      if (operation.input(name) != nullptr || operation.attribute(name) != nullptr) continue;
      operation.inputs.push_back({name, {{.literal = std::make_shared<Value>(std::move(value))}}});
    }
    std::ranges::sort(operation.inputs, {}, &Input::name);
  }

  void move_literals_out(Operation& operation, const std::string& owner,
                         std::vector<Operation>& before) {
    for (Input& input : operation.inputs) {
      for (Operand& operand : input.operands) {
        if (!operand.literal) continue;
        const std::string name = new_name(owner + "_" + input.name);
        before.push_back({.kind = "const",
                          .outputs = {{name, operand.literal->type}},
                          .attributes = {{"name", text(name)}, {"val", *operand.literal}}});
        operand = {.name = name};
      }
    }
  }

  std::string new_name(const std::string& stem) {
    for (int number = 0;; ++number) {
      std::string name = fmt::format("{}_{}", stem, number);
      if (taken_.insert(name).second) return name;
    }
  }

  bool moves_literals_;
  std::unordered_set<std::string> taken_;
};

}  // namespace

void spell_for_engine(Function& function) { Speller(function, true).spell(function.body); }

void state_names_and_defaults(Function& function) { Speller(function, false).spell(function.body); }

}  // namespace wattlab::mil
