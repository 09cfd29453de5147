// The private classes of AppleNeuralEngine.framework, as maderix/ANE (training/ane_runtime.h) and
// mechramc/Orion (docs/ane_constraints.md) call them, and with the `modelAttributes` that other
// public programs print.
#include <algorithm>

#include "core/mil/read.h"
#include "tests/core/backend/ane/stand_in/compiler.h"
#include "tests/core/backend/ane/stand_in/objects.h"

namespace wattlab::stand_in {
namespace {

/// Orion, constraints 5 and 4.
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

/// The compiler reads the folder, and not the descriptor.
mil::Program read_staged(const Object& model) {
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
  return std::move(*program);
}

std::uintptr_t compile(Object& model, const Arguments& arguments) {
  require_usual(arguments);
  require(model.stage == Stage::described, "a model is compiled once, first");
  require(++counts().compiles < compile_limit, "a process stays under the compile limit");
  auto compiled = compile_program(read_staged(model), chip());
  if (told_to_fail("compile")) return refuse(arguments[2], "ANECCompile() FAILED");
  if (!compiled) return refuse(arguments[2], "ANECCompile() FAILED: " + compiled.error().message());
  if (told_to_fail("litter")) {
    const fs::path staged = fs::temp_directory_path() / model.text;
    std::error_code ignored;
    fs::copy(staged, staged.string() + "_0", ignored);
  }
  model.compiled = std::make_shared<CompiledProgram>(std::move(*compiled));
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

std::string type_name(mil::DataType type) {
  const std::string name(to_string(type));
  if (name.starts_with("fp")) return "Float" + name.substr(2);
  return name.starts_with("uint") ? "UInt" + name.substr(4) : "Int" + name.substr(3);
}

Object* live_list(const std::vector<LiveTensor>& tensors, const std::string& suffix) {
  std::vector<Object*> entries(tensors.size());
  std::ranges::transform(tensors, entries.begin(), [&](const LiveTensor& live) {
    Object* name = &make_string(told_to_fail("names") ? "t0" : live.variable + suffix);
    return &make_dictionary(
        {{"Name", name},
         {"Symbol", name},
         {"Type", &make_string(type_name(live.type.element))},
         {"Batches", &make_number(live.batches)},
         {"Channels", &make_number(live.channels)},
         {"Depth", &make_number(live.depth)},
         {"Height", &make_number(live.height)},
         {"Width", &make_number(live.width + (told_to_fail("extents") ? 1 : 0))},
         {"PlaneCount", &make_number(live.channels)},
         {"Interleave", &make_number(told_to_fail("interleave") ? 4 : 1)},
         {"BatchStride", &make_number(live.batch_stride)},
         {"DepthStride", &make_number(live.depth_stride)},
         {"PlaneStride", &make_number(told_to_fail("strides") ? 0 : live.plane_stride)},
         {"RowStride", &make_number(live.row_stride)}});
  });
  return &make("NSArray", entries);
}

/// Empty until the model is loaded. An output's name ends in "@output".
std::uintptr_t attributes(Object& model, const Arguments&) {
  if (model.stage != Stage::loaded || told_to_fail("attributes")) {
    return address_of(make_dictionary({}));
  }
  Object& network =
      make_dictionary({{"Name", &make_string("main")},
                       {"LiveInputList", live_list(model.compiled->inputs, "")},
                       {"LiveOutputList", live_list(model.compiled->outputs, "@output")}});
  return address_of(make_dictionary({{"NetworkStatusList", &make("NSArray", {&network})}}));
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
    // maderix/ANE, pull 35. By its training/m5result.md the surface changes no answer.
    const Object* weights =
        sides.emplace_back(&instance(arguments[4], "_ANEIOSurfaceObject"))->items[0];
    require(weights->number == 1, "a weights surface is global");
    require(std::ranges::count(surfaces_of(*sides[0]), weights) == 0,
            "the weights surface is not an input too");
    ++counts().weights_surfaces;
  }
  require(arguments[5] == 0 && instance(arguments[6], "NSNumber").number == 0,
          "there are no statistics, and the procedure is 0");
  return told_to_fail("request") ? 0 : address_of(make("_ANERequest", sides));
}

/// Empty unless the engine would take the surfaces: Orion, constraints 2, 4 and 12.
std::optional<std::vector<std::string*>> memory_of(const Object& array,
                                                   const std::vector<LiveTensor>& tensors) {
  const std::vector<Object*> surfaces = surfaces_of(array);
  if (surfaces.size() != tensors.size()) return std::nullopt;
  std::vector<std::string*> memory;
  for (std::size_t i = 0; i < surfaces.size(); ++i) {
    require(!surfaces[i]->lock, "no surface is locked during a run");
    const std::size_t size = memory.emplace_back(&surfaces[i]->text)->size();
    if (size < std::max(smallest_surface, tensors[i].bytes()) || size != memory[0]->size()) {
      return std::nullopt;
    }
  }
  return memory;
}

std::uintptr_t evaluate(Object& model, const Arguments& arguments) {
  require_usual(arguments);
  require(model.stage == Stage::loaded, "a model is loaded before it runs");
  const Object& request = instance(arguments[2], "_ANERequest");
  const auto inputs = memory_of(*request.items[0], model.compiled->inputs);
  const auto outputs = memory_of(*request.items[1], model.compiled->outputs);
  if (told_to_fail("evaluate") || !inputs || !outputs) {
    return refuse(arguments[3], "Failed with status=0x1d : Program Inference error");
  }
  const Status ran = run_program(*model.compiled, *inputs, *outputs);
  return ran ? 1 : refuse(arguments[3], ran.error().text());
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
      {"-_ANEInMemoryModel modelAttributes", attributes},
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
