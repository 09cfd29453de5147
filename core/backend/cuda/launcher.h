#pragma once

#include <map>
#include <memory>
#include <optional>

#include "core/backend/cuda/context.h"
#include "core/kernel/loaded_module.h"

namespace wattlab::cuda {

/// Launches between two events, which the GPU's own clock times.
///
/// The host takes some microseconds to submit a launch, so a batch of shorter kernels would time
/// the host. Such a batch is replayed from graphs instead, whose launches the GPU chains by
/// itself.
class Launcher {
 public:
  static Result<Launcher> create(Context& context);

  struct Launch {
    FunctionHandle function = nullptr;
    Dim3 grid;
    Dim3 block;
    unsigned shared_bytes = 0;
    ParameterBytes parameters;
    /// Only if the entry does not declare it.
    std::optional<Dim3> cluster;
    bool is_cooperative = false;

    bool operator==(const Launch&) const = default;
  };
  /// Makes the launches in turn, `count` times.
  Result<Seconds> run(std::vector<Launch> launches, int count);

 private:
  explicit Launcher(Context& context);

  Code submit(const Launch& launch, void** parameters);
  Code submit(int count);
  /// Graphs whose sizes add up to `count`, or none if the driver makes none.
  std::vector<ExecutableHandle> graphs_for(int count);
  Owned<ExecutableHandle> capture(int count);

  Context* context_;
  Owned<StreamHandle> stream_;
  Owned<EventHandle> start_;
  Owned<EventHandle> stop_;
  std::vector<Launch> launches_;
  /// Of one round of them, once known.
  std::optional<Seconds> latest_time_;
  /// For launches_, by their number of rounds, each a power of two.
  std::map<int, Owned<ExecutableHandle>> graphs_;
};

}  // namespace wattlab::cuda
