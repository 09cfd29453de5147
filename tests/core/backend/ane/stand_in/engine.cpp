#include <algorithm>

#include "core/mil/ops/lowering.h"
#include "core/mil/read.h"
#include "core/mil/scope.h"
#include "core/mil/weights.h"
#include "tests/core/backend/ane/stand_in/objects.h"

namespace wattlab::stand_in {
namespace {

constexpr int compile_limit = 119;
constexpr std::size_t smallest_surface = 48 << 10;

struct Counts {
  int compiles = 0;
  int weights_surfaces = 0;
};

Counts& counts() {
  static Counts only;
  return only;
}

std::uintptr_t refuse(std::uintptr_t error_out, std::string reason) {
  Object& error = make("NSError");
  error.text = std::move(reason);
  *reinterpret_cast<Object**>(error_out) = &error;
  return 0;
}

void require_usual(const Arguments& arguments) {
  require(static_cast<unsigned>(arguments[0]) == 21, "the QoS is 21");
  require(instance(arguments[1], "NSDictionary").entries.empty(), "the options are empty");
}

std::uintptr_t describe(Object&, const Arguments& arguments) {
  Object& text = instance(arguments[0], "NSData");
  Object& weights = instance(arguments[1], "NSDictionary");
  require(arguments[2] == 0, "there is no options plist");
  for (const auto& [name, file] : weights.entries) {
    const auto& fields = instance(file, "NSDictionary").entries;
    require(name.starts_with("@model_path/") && fields.contains("offset") &&
                fields.contains("data") && instance(fields.at("offset"), "NSNumber").number == 0,
            "weights map @model_path/… to {offset: 0, data}");
  }
  if (told_to_fail("describe")) return 0;
  return address_of(make("_ANEInMemoryModelDescriptor", {&text, &weights}));
}

std::uintptr_t create(Object&, const Arguments& arguments) {
  const Object& descriptor = instance(arguments[0], "_ANEInMemoryModelDescriptor");
  if (told_to_fail("create")) return 0;
  Object& model = make("_ANEInMemoryModel", descriptor.items);
  model.text = fmt::format("{:X}", std::hash<std::string_view>()(descriptor.items[0]->data));
  return address_of(model);
}

std::uintptr_t compile(Object& model, const Arguments& arguments) {
  require_usual(arguments);
  require(model.stage == Stage::described, "a model is compiled once, first");
  require(++counts().compiles < compile_limit, "a process stays under the compile limit");
  auto program = mil::read_model({.path = fs::temp_directory_path() / model.text / "model.mil"});
  require(program && program->source.text == model.items[0]->data, "model.mil is staged");
  const auto& described = model.items[1]->entries;
  require(described.size() == program->weight_files.size(), "each weights file is described");
  for (const auto& [name, file] : program->weight_files) {
    require(
        file && described.contains(name) &&
            as_chars(file->bytes) == instance(described.at(name)->entries["data"], "NSData").data,
        "each weights file is staged");
  }
  const mil::Function* main = program->function("main");
  require(main != nullptr && program->functions.size() == 1, "the one function is main");
  bool rejected = told_to_fail("compile");
  mil::for_each_operation(main->body, [&](const mil::Operation& operation) {
    rejected = rejected || operation.kind == "gelu" || operation.kind.ends_with("_state");
  });
  if (rejected) return refuse(arguments[2], "ANECCompile() FAILED");
  model.program = std::make_shared<mil::Program>(std::move(*program));
  model.stage = Stage::compiled;
  return 1;
}

std::uintptr_t load(Object& model, const Arguments& arguments) {
  require_usual(arguments);
  require(model.stage == Stage::compiled, "a model is loaded once, after it is compiled");
  if (told_to_fail("load")) return refuse(arguments[2], "Program load failure");
  model.stage = Stage::loaded;
  return 1;
}

std::uintptr_t unload(Object& model, const Arguments& arguments) {
  require(static_cast<unsigned>(arguments[0]) == 21, "the QoS is 21");
  require(model.stage == Stage::loaded, "only a loaded model is unloaded");
  model.stage = Stage::unloaded;
  return 1;
}

std::uintptr_t wrap(Object&, const Arguments& arguments) {
  return address_of(make("_ANEIOSurfaceObject", {&instance(arguments[0], "IOSurface")}));
}

std::vector<Object*> surfaces_of(const Object& array) {
  std::vector<Object*> surfaces(array.items.size());
  std::ranges::transform(array.items, surfaces.begin(), [](const Object* item) {
    return instance(item, "_ANEIOSurfaceObject").items[0];
  });
  return surfaces;
}

std::uintptr_t make_request(Object&, const Arguments& arguments) {
  std::vector<Object*> sides;
  for (const std::size_t side : {0, 2}) {
    const Object& objects = *sides.emplace_back(&instance(arguments[side], "NSArray"));
    const auto& indices = instance(arguments[side + 1], "NSArray").items;
    require(indices.size() == objects.items.size(), "each surface has an index");
    for (std::size_t i = 0; i < indices.size(); ++i) {
      require(instance(indices[i], "NSNumber").number == i, "indices count from 0");
    }
  }
  for (Object* output : surfaces_of(*sides[1])) output->is_output = true;
  if (arguments[4] != 0) {
    sides.push_back(&instance(arguments[4], "_ANEIOSurfaceObject"));
    require(sides.back()->items[0]->number == 1, "a weights surface is global");
    ++counts().weights_surfaces;
  }
  require(arguments[5] == 0 && instance(arguments[6], "NSNumber").number == 0,
          "there are no statistics, and the procedure is 0");
  return told_to_fail("request") ? 0 : address_of(make("_ANERequest", sides));
}

bool are_usable(const std::vector<Object*>& surfaces) {
  return std::ranges::all_of(surfaces, [&](const Object* surface) {
    require(!surface->lock, "no surface is locked during a run");
    return surface->text.size() >= smallest_surface &&
           surface->text.size() == surfaces[0]->text.size();
  });
}

/// Binds by alphabetical order, as the engine does, and computes with the constant folder.
Status compute(const mil::Program& program, const std::vector<Object*>& inputs,
               const std::vector<Object*>& outputs) {
  const mil::Function& main = program.functions[0];
  std::vector<mil::Variable> parameters = main.parameters;
  std::ranges::sort(parameters, {}, &mil::Variable::name);
  require(parameters.size() == inputs.size() && main.body.results.size() == outputs.size(),
          "there is a surface for each input and output");
  std::vector<Argument> arguments;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const mil::Type& type = parameters[i].type;
    require(type.stored_bytes() <= inputs[i]->text.size(), "an input fits its surface");
    const auto bytes = std::as_bytes(std::span(inputs[i]->text)).first(*type.stored_bytes());
    arguments.push_back(
        {parameters[i].name, Passing::tensor, TRY(mil::unpack(type.element, type.shape, bytes))});
  }
  const auto work_out = [](std::span<const mil::ir::Node* const> roots, mil::ir::Known& known) {
    require(mil::ir::interpret(roots, known, 1e10), "the model is small");
  };
  mil::Lowered lowered = TRY(mil::Lowering(program, main).lower(arguments, {}, work_out));
  std::ranges::sort(lowered.results, {}, &mil::NamedArray::name);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const mil::ir::Node* node = lowered.results[i].array.node();
    work_out(std::span(&node, 1), lowered.known);
    const Tensor result = TRY(lowered.known.at(node).converted_to(node->type));
    require(result.bytes().size() <= outputs[i]->text.size(), "an output fits its surface");
    std::ranges::copy(as_chars(result.bytes()), outputs[i]->text.begin());
  }
  return {};
}

std::uintptr_t evaluate(Object& model, const Arguments& arguments) {
  require_usual(arguments);
  require(model.stage == Stage::loaded, "a model is loaded before it runs");
  const Object& request = instance(arguments[2], "_ANERequest");
  const auto inputs = surfaces_of(*request.items[0]);
  const auto outputs = surfaces_of(*request.items[1]);
  if (told_to_fail("evaluate") || !are_usable(inputs) || !are_usable(outputs)) {
    return refuse(arguments[3], "Failed with status=0x1d : Program Inference error");
  }
  const Status computed = compute(*model.program, inputs, outputs);
  return computed ? 1 : refuse(arguments[3], computed.error().text());
}

}  // namespace

const Methods& engine_methods() {
  static const Methods methods{
      {"+_ANEInMemoryModelDescriptor modelWithMILText:weights:optionsPlist:", describe},
      {"+_ANEInMemoryModel inMemoryModelWithDescriptor:", create},
      {"-_ANEInMemoryModel hexStringIdentifier",
       [](Object& model, const Arguments&) { return address_of(make_string(model.text)); }},
      {"-_ANEInMemoryModel compileWithQoS:options:error:", compile},
      {"-_ANEInMemoryModel loadWithQoS:options:error:", load},
      {"-_ANEInMemoryModel evaluateWithQoS:options:request:error:", evaluate},
      {"-_ANEInMemoryModel unloadWithQoS:error:", unload},
      {"+_ANEIOSurfaceObject objectWithIOSurface:", wrap},
      {"+_ANERequest requestWithInputs:inputIndices:outputs:outputIndices:weightsBuffer:perfStats:"
       "procedureIndex:",
       make_request},
  };
  return methods;
}

extern "C" int stand_in_compiles() { return counts().compiles; }
extern "C" int stand_in_weights_surfaces() { return counts().weights_surfaces; }
/// As if the process were new.
extern "C" void stand_in_reset() { counts() = {}; }

}  // namespace wattlab::stand_in
