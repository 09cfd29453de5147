#include "core/backend/ane/engine.h"

#include <cstdlib>

#include "core/mil/ane/chip.h"
#include "core/mil/weights.h"

namespace wattlab::ane {
namespace {

/// QOS_CLASS_DEFAULT.
constexpr unsigned quality_of_service = 21;

constexpr Id nil = nullptr;

bool can_have_engine() {
#ifdef __APPLE__
  return true;
#else
  const char* chosen = std::getenv(library_variable);
  return chosen != nullptr && *chosen != '\0';
#endif
}

Objc::Retained empty_dictionary(const Objc& objc) {
  const Objc::Pool pool(objc);
  return objc.retain(objc.dictionary({}));
}

}  // namespace

Result<std::shared_ptr<const Engine>> Engine::load() {
  if (!can_have_engine()) {
    return fail(
        FailureKind::unavailable,
        "the Neural Engine needs macOS on Apple silicon; the device cpu runs the same models");
  }
  auto engine = std::make_shared<Engine>();
  engine->objc = TRY(Objc::load());
  engine->brand = engine->objc.processor_brand();
  if (!mil::parse_chip(engine->brand)) {
    return fail(FailureKind::unavailable, "the Neural Engine needs an M-series chip; this is '{}'",
                engine->brand);
  }
  engine->surfaces = TRY(SurfaceLibrary::load());
  engine->framework = TRY(Library::open(
      library_variable,
      {"/System/Library/PrivateFrameworks/AppleNeuralEngine.framework/AppleNeuralEngine"}));
  engine->descriptor_class = TRY(engine->objc.find_class("_ANEInMemoryModelDescriptor"));
  engine->model_class = TRY(engine->objc.find_class("_ANEInMemoryModel"));
  engine->surface_class = TRY(engine->objc.find_class("_ANEIOSurfaceObject"));
  engine->request_class = TRY(engine->objc.find_class("_ANERequest"));
  return engine;
}

Model::Model(const Engine& engine, WeightFiles weights)
    : engine_(engine),
      weights_(std::move(weights)),
      options_(empty_dictionary(engine.objc)),
      model_(engine.objc.retain(nil)),
      evaluate_(engine.objc.find_selector("evaluateWithQoS:options:request:error:")) {}

Result<std::unique_ptr<Model>> Model::compile(const Engine& engine, const std::string& text,
                                              WeightFiles weights) {
  std::unique_ptr<Model> model(new Model(engine, std::move(weights)));
  // Declared second, so that the objects that borrow the weights go before the weights do.
  const Objc::Pool pool(engine.objc);
  TRY(model->describe(text));
  TRY(model->stage(text));
  TRY(model->perform("compileWithQoS:options:error:", FailureKind::bad_input, "compile"));
  TRY(model->perform("loadWithQoS:options:error:", FailureKind::fault, "load"));
  model->loaded_ = true;
  return model;
}

Model::~Model() {
  const Objc::Pool pool(engine_.objc);
  if (loaded_) {
    Id error = nil;
    engine_.objc.send<bool>(model_.get(), "unloadWithQoS:error:", quality_of_service, &error);
  }
  model_.reset();
}

Status Model::describe(const std::string& text) {
  const Objc& objc = engine_.objc;
  std::vector<std::pair<Id, Id>> files;
  for (const auto& [name, file] : weights_) {
    files.emplace_back(objc.string(name),
                       objc.dictionary({{objc.string("offset"), objc.number(0)},
                                        {objc.string("data"), objc.borrowed_data(file.bytes)}}));
    if (files.back().first == nil) return fail("the name of a weights file is not UTF-8");
  }
  Id descriptor = objc.send(engine_.descriptor_class, "modelWithMILText:weights:optionsPlist:",
                            objc.data(std::as_bytes(std::span(text))), objc.dictionary(files), nil);
  if (descriptor == nil) return fail("the Neural Engine refused the program's text");
  model_ = objc.retain(objc.send(engine_.model_class, "inMemoryModelWithDescriptor:", descriptor));
  if (!model_) return fail(FailureKind::fault, "the Neural Engine made no model of the program");
  return {};
}

/// In spite of the class's name, the compiler reads the program from a folder.
Status Model::stage(const std::string& text) {
  const Objc& objc = engine_.objc;
  const std::string name = objc.text_of(objc.send(model_.get(), "hexStringIdentifier"));
  folder_ = TRY(StagingFolder::create(objc.temporary_folder(), name));
  TRY(folder_->write("model.mil", text));
  for (const auto& [path, file] : weights_) {
    const fs::path relative = TRY(mil::relative_weights_path(path));
    TRY(folder_->write(relative, as_chars(file.bytes)));
  }
  return {};
}

Status Model::perform(const char* selector, FailureKind kind, std::string_view action) const {
  Id error = nil;
  if (engine_.objc.send<bool>(model_.get(), selector, quality_of_service, options_.get(), &error)) {
    return {};
  }
  return explain(error, kind, action);
}

Failed Model::explain(Id error, FailureKind kind, std::string_view action) const {
  const Objc& objc = engine_.objc;
  return fail(kind, "the Neural Engine could not {} the model: {}", action,
              error != nil ? objc.text_of(objc.send(error, "description")) : "it gave no reason");
}

Result<std::vector<LivePort>> Model::live_ports(const char* list,
                                                std::span<const Port> declared) const {
  const Objc& objc = engine_.objc;
  const Objc::Pool pool(objc);
  const std::vector<Id> networks =
      objc.items_of(objc.member(objc.send(model_.get(), "modelAttributes"), "NetworkStatusList"));
  if (networks.empty()) {
    return fail(FailureKind::fault,
                "the Neural Engine does not say how it lays out the model's tensors; Apple may "
                "have changed its private interface");
  }
  return read_live_ports(objc, objc.member(networks.front(), list), declared);
}

Result<std::vector<LivePort>> Model::live_inputs(std::span<const Port> declared) const {
  return live_ports("LiveInputList", declared);
}

Result<std::vector<LivePort>> Model::live_outputs(std::span<const Port> declared) const {
  return live_ports("LiveOutputList", declared);
}

Result<Objc::Retained> Model::make_request(std::span<const Surface> inputs,
                                           std::span<const Surface> outputs,
                                           const Surface* weights) const {
  const Objc& objc = engine_.objc;
  const Objc::Pool pool(objc);
  const auto wrap = [&](const Surface& surface) -> Result<Id> {
    Id object = objc.send(engine_.surface_class, "objectWithIOSurface:", surface.reference());
    if (object == nil) return fail(FailureKind::fault, "the Neural Engine refused a surface");
    return object;
  };
  const auto list = [&](std::span<const Surface> surfaces) -> Result<std::pair<Id, Id>> {
    std::vector<Id> objects;
    std::vector<Id> indices;
    for (const Surface& surface : surfaces) {
      indices.push_back(objc.number(objects.size()));
      objects.push_back(TRY(wrap(surface)));
    }
    return std::pair(objc.array(objects), objc.array(indices));
  };
  const auto [input_objects, input_indices] = TRY(list(inputs));
  const auto [output_objects, output_indices] = TRY(list(outputs));
  Id weights_object = weights != nullptr ? TRY(wrap(*weights)) : nil;
  Id request = objc.send(engine_.request_class,
                         "requestWithInputs:inputIndices:outputs:outputIndices:weightsBuffer:"
                         "perfStats:procedureIndex:",
                         input_objects, input_indices, output_objects, output_indices,
                         weights_object, nil, objc.number(0));
  if (request == nil) return fail(FailureKind::fault, "the Neural Engine refused the request");
  return objc.retain(request);
}

Status Model::evaluate(Id request) const {
  const Objc::Pool pool(engine_.objc);
  Id error = nil;
  if (engine_.objc.send<bool>(model_.get(), evaluate_, quality_of_service, options_.get(), request,
                              &error)) {
    return {};
  }
  return explain(error, FailureKind::fault, "run");
}

}  // namespace wattlab::ane
