#include "tests/core/backend/ane/stand_in/compiler.h"

#include <algorithm>
#include <set>

#include "core/mil/ops/lowering.h"
#include "core/mil/scope.h"
#include "tests/core/backend/ane/stand_in/objects.h"

namespace wattlab::stand_in {
namespace {

/// maderix/ANE: its programs are 1.3, pull 6 needs 1.0 on M1 and M2, and in pull 35 an M5 takes 1.5
/// on some systems and not on others.
bool takes_version(std::string_view chip, std::string_view version) {
  const std::string_view family = chip.substr(0, chip.find(' ', std::string_view("Apple ").size()));
  if (family == "Apple M1" || family == "Apple M2") return version == "1.0";
  if (version == "1.5") return family == "Apple M5" && !told_to_fail("1.5");
  return version == "1.0" || version == "1.3";
}

/// Nothing is known of how the compiler takes any spelling but coremlc's, which is that of every
/// program in maderix/ANE and mechramc/Orion.
Status check_spelling(const mil::Operation& operation) {
  if (operation.attribute("name") == nullptr) return fail("{} has no name", operation.label());
  for (const mil::Input& input : operation.inputs) {
    if (mil::is_constant(operation)) continue;
    if (std::ranges::any_of(input.operands, [](const auto& one) { return !!one.literal; })) {
      return fail("{} of {} is no variable", input.name, operation.label());
    }
  }
  for (const char* needed : {"dilations", "groups", "pad", "pad_type", "strides"}) {
    if (operation.kind == "conv" && operation.input(needed) == nullptr) {
      return fail("{} lacks {}", operation.label(), needed);
    }
  }
  // Orion, constraint 10. No program is known to bind a state through this interface.
  if (operation.kind == "gelu" || operation.kind.ends_with("_state")) {
    return fail("{} is not supported", operation.label());
  }
  return {};
}

/// Apple, "Deploying Transformers on the Apple Neural Engine": the last axis is aligned to 64
/// bytes. The other strides nest as the public readers of `LiveInputList` have them, with the
/// channels inside the depth.
LiveTensor lay_out(const mil::Variable& variable) {
  LiveTensor live{variable.name, variable.type};
  Shape shape = variable.type.shape;
  require(shape.size() <= 5, "a tensor has at most five axes");
  if (shape.size() < 5) {
    shape.insert(shape.begin(), 4 - shape.size(), 1);
    shape.insert(shape.begin() + 2, 1);
  }
  live.batches = shape[0], live.channels = shape[1], live.depth = shape[2];
  live.height = shape[3], live.width = shape[4];
  const bool unusual = told_to_fail("unusual");
  if (unusual && live.type.element == mil::DataType::fp32) live.type.element = mil::DataType::fp16;
  const std::size_t alignment = unusual ? 256 : 64;
  const std::size_t row = live.width * size_of(*mil::element_type(live.type.element));
  live.row_stride = (row + alignment - 1) / alignment * alignment;
  live.plane_stride = live.height * live.row_stride + (unusual ? alignment : 0);
  live.depth_stride = live.channels * live.plane_stride;
  live.batch_stride = live.depth * live.depth_stride;
  return live;
}

/// Orion, constraints 3 and 13.
void put_in_order(std::vector<LiveTensor>& tensors) {
  std::ranges::sort(tensors, {}, &LiveTensor::variable);
  if (told_to_fail("unusual")) std::ranges::reverse(tensors);
}

std::size_t offset_of(const LiveTensor& live, std::size_t element) {
  const auto next = [&](std::size_t extent) {
    return std::exchange(element, element / extent) % extent;
  };
  std::size_t offset = next(live.width) * size_of(*mil::element_type(live.type.element));
  offset += next(live.height) * live.row_stride;
  offset += next(live.depth) * live.depth_stride;
  offset += next(live.channels) * live.plane_stride;
  return offset + element * live.batch_stride;
}

/// The engine holds every float as fp16, whatever the program declares.
Number as_held(Number value) {
  const double* real = std::get_if<double>(&value);
  return real != nullptr ? Number(double{f16_to_float(to_f16(*real))}) : value;
}

Result<std::vector<Tensor>> compute(const CompiledProgram& compiled,
                                    std::span<std::string* const> inputs) {
  const mil::Function& main = compiled.program.functions[0];
  std::vector<Argument> arguments;
  for (const mil::Variable& parameter : main.parameters) {
    Tensor data =
        TRY(Tensor::zeros(*mil::element_type(parameter.type.element), parameter.type.shape));
    const auto live = std::ranges::find(compiled.inputs, parameter.name, &LiveTensor::variable);
    for (std::size_t i = 0; live != compiled.inputs.end() && i < data.size(); ++i) {
      const auto memory = std::as_bytes(std::span(*inputs[live - compiled.inputs.begin()]));
      data.set(i, as_held(load_element(*mil::element_type(live->type.element),
                                       &memory[offset_of(*live, i)])));
    }
    arguments.push_back({parameter.name, Passing::tensor, std::move(data)});
  }
  const auto work_out = [](std::span<const mil::ir::Node* const> roots, mil::ir::Known& known) {
    require(mil::ir::interpret(roots, known, 1e10), "the model is small");
  };
  mil::Lowered lowered = TRY(mil::Lowering(compiled.program, main).lower(arguments, {}, work_out));
  std::vector<Tensor> results;
  for (const LiveTensor& live : compiled.outputs) {
    const mil::ir::Node* node =
        std::ranges::find(lowered.results, live.variable, &mil::NamedArray::name)->array.node();
    work_out(std::span(&node, 1), lowered.known);
    results.push_back(TRY(lowered.known.at(node).converted_to(node->type)));
  }
  return results;
}

}  // namespace

Result<CompiledProgram> compile_program(mil::Program program, std::string_view chip) {
  if (!takes_version(chip, program.version)) return fail("the version is {}", program.version);
  if (mil::find_attribute(program.attributes, "buildInfo") == nullptr) return fail("no buildInfo");
  require(program.functions.size() == 1 && program.functions[0].name == "main",
          "the one function is main");
  mil::Function& main = program.functions[0];
  Status spelled;
  std::set<std::string> used;
  mil::for_each_operation(main.body, [&](const mil::Operation& operation) {
    if (spelled) spelled = check_spelling(operation);
    for (const mil::Input& input : operation.inputs) {
      for (const mil::Operand& operand : input.operands) used.insert(operand.name);
    }
  });
  TRY(spelled);
  // Orion, constraint 6.
  for (mil::Operation& operation : main.body.operations) {
    std::erase_if(operation.inputs, [](const auto& input) { return input.name == "attn_mask"; });
  }

  CompiledProgram compiled;
  for (const mil::Operand& result : main.body.results) {
    used.insert(result.name);
    compiled.outputs.push_back(lay_out(*mil::Scope(main).find(result.name)->variable));
  }
  for (const mil::Variable& parameter : main.parameters) {
    if (used.contains(parameter.name)) compiled.inputs.push_back(lay_out(parameter));
  }
  put_in_order(compiled.inputs);
  put_in_order(compiled.outputs);
  compiled.program = std::move(program);
  return compiled;
}

Status run_program(CompiledProgram& compiled, std::span<std::string* const> inputs,
                   std::span<std::string* const> outputs) {
  const auto contents = [](const std::string* memory) -> const std::string& { return *memory; };
  if (compiled.last_outputs.empty() ||
      !std::ranges::equal(inputs, compiled.last_inputs, {}, contents)) {
    compiled.last_outputs = TRY(compute(compiled, inputs));
    compiled.last_inputs.resize(inputs.size());
    std::ranges::transform(inputs, compiled.last_inputs.begin(), contents);
  }
  const bool scrambles = told_to_fail("rows");
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    const LiveTensor& live = compiled.outputs[index];
    const Tensor& result = compiled.last_outputs[index];
    const auto memory = std::as_writable_bytes(std::span(*outputs[index]));
    for (std::size_t i = 0; i < result.size(); ++i) {
      store_element(*mil::element_type(live.type.element), &memory[offset_of(live, i)],
                    as_held(result.at(scrambles ? (i + live.width) % result.size() : i)));
    }
  }
  return {};
}

}  // namespace wattlab::stand_in
