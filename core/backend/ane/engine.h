#pragma once

#include <map>

#include "core/backend/ane/layout.h"
#include "core/backend/ane/staging.h"
#include "core/backend/ane/surface.h"

namespace wattlab::ane {

/// AppleNeuralEngine.framework and all that it needs, loaded at run time.
struct Engine {
  static Result<std::shared_ptr<const Engine>> load();

  Objc objc;
  SurfaceLibrary surfaces;
  Library framework;
  Id descriptor_class = nullptr;
  Id model_class = nullptr;
  Id surface_class = nullptr;
  Id request_class = nullptr;
  /// Such as "Apple M4 Pro".
  std::string brand;
};

/// The contents of each weights file, by its `@model_path/…` name.
using WeightFiles = std::map<std::string, MappedFile>;

/// A program compiled and loaded on the engine. It unloads it, and removes its files, when it ends.
class Model {
 public:
  /// Fails as bad input if the compiler refuses the text.
  static Result<std::unique_ptr<Model>> compile(const Engine& engine, const std::string& text,
                                                WeightFiles weights);
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;
  ~Model();

  /// The inputs or the outputs as the engine takes them, in its order.
  Result<std::vector<LivePort>> live_inputs(std::span<const Port> declared) const;
  Result<std::vector<LivePort>> live_outputs(std::span<const Port> declared) const;

  /// Surfaces are in the engine's order, and outlive the request. `weights` may be null.
  Result<Objc::Retained> make_request(std::span<const Surface> inputs,
                                      std::span<const Surface> outputs,
                                      const Surface* weights) const;
  Status evaluate(Id request) const;

 private:
  Model(const Engine& engine, WeightFiles weights);
  Result<std::vector<LivePort>> live_ports(const char* list, std::span<const Port> declared) const;
  Status describe(const std::string& text);
  Status stage(const std::string& text);
  /// Sends a `…WithQoS:options:error:` message.
  Status perform(const char* selector, FailureKind kind, std::string_view action) const;
  Failed explain(Id error, FailureKind kind, std::string_view action) const;

  const Engine& engine_;
  WeightFiles weights_;
  Objc::Retained options_;
  Objc::Retained model_;
  Selector evaluate_;
  std::unique_ptr<StagingFolder> folder_;
  bool loaded_ = false;
};

}  // namespace wattlab::ane
