#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/base/source.h"
#include "core/base/units.h"
#include "core/kernel/report.h"
#include "core/kernel/signature.h"

namespace wattlab {

struct DebugRequest;

struct Dim3 {
  std::uint32_t x = 1;
  std::uint32_t y = 1;
  std::uint32_t z = 1;

  std::uint64_t volume() const { return std::uint64_t{x} * y * z; }
  bool operator==(const Dim3&) const = default;
};

struct LaunchShape {
  Dim3 grid;
  Dim3 block;
  /// Dynamic shared memory.
  std::size_t shared_bytes = 0;
  /// In blocks. Without it, what the entry declares.
  std::optional<Dim3> cluster;
};

/// What MLIR and MIL are lowered for.
enum class Target { device, gpu };

/// An experiment's `[mlir]` table.
struct MlirOptions {
  /// A pass pipeline in MLIR's textual form, in place of the default.
  std::string pipeline;
  /// A transform-dialect script to apply first; none if its text is empty.
  Source transform;
  int opt_level = 3;
  int index_bits = 64;
  /// Shared libraries that provide external functions.
  std::vector<std::string> libraries;
  /// Whether to list the IR after each pass.
  bool trace_passes = false;
  /// Whether to add an object file and its C header to Report::files.
  bool object_file = false;
  Target target = Target::device;
};

struct CompileOptions {
  /// Threads on the CPU; 0 means one for each core.
  int threads = 0;
  bool sanitize = false;
  /// If set, a sanitized or profiled launch gives up after this many steps, with
  /// FailureKind::timeout. A step is about one element's access, or one instruction of a warp.
  std::optional<std::uint64_t> step_limit;
  bool profile = false;
  /// Whether to fill Report::listings, which can cost time.
  bool listings = false;
  /// MIL values inside the model to return as further results.
  std::vector<std::string> watched;
  MlirOptions mlir;
  /// Whether to tell a GPU kernel's registers, spills and occupancy on any device, which can cost
  /// time. Listings bring them too.
  bool resources = false;
  /// Null for a launch that runs to its end.
  std::shared_ptr<const DebugRequest> debug;
};

/// What a source offers to run.
struct Description {
  std::vector<Signature> entries;
  /// The entry to run when the experiment names none and there are several.
  std::string default_entry;
  Report report;
  std::vector<VariableDeclaration> variables;
};

/// A place in a struct that holds the address of a buffer.
struct EmbeddedPointer {
  std::size_t offset = 0;
  /// The buffer's index among the arguments.
  std::size_t argument = 0;
};

/// A `CUtensorMap` of a buffer. Sizes are in the order of the buffer's shape.
struct TensorMap {
  /// The buffer's index among the arguments.
  std::size_t argument = 0;
  Shape box;
  Shape element_strides;
  /// In bytes: 0, 32, 64 or 128.
  int swizzle = 0;
  /// What a copy reads outside the buffer: NaN, or else 0.
  bool fills_with_nan = false;
  /// Only an im2col map has these, for the dimensions between the first and the last. Its box is
  /// the pixels and the channels of one copy.
  Shape lower_corner;
  Shape upper_corner;
};

struct Argument {
  std::string name;
  /// Never scalar_or_buffer.
  Passing passing = Passing::scalar;
  Tensor data;
  std::vector<EmbeddedPointer> pointers;
  /// It is a buffer that lies in the module's variable of this name.
  bool is_variable = false;
  /// The device encodes it in place of `data`.
  std::optional<TensorMap> tensor_map;
};

struct GridLaunch {
  std::string entry;
  LaunchShape shape;
  /// For each parameter, an index among the arguments.
  std::vector<std::size_t> arguments;
};

/// What to compile. A function takes the arguments in its signature's order. A PTX module may have
/// several launches, which share them, and `entry` is then the first one's.
struct CompileRequest {
  Signature entry;
  std::vector<Argument> arguments;
  std::vector<GridLaunch> launches;
  CompileOptions options;
};

struct Outputs {
  /// Each argument that was passed as a buffer, in order.
  std::vector<NamedTensor> buffers;
  /// In the signature's order, then the watched values.
  std::vector<NamedTensor> results;
};

/// What a launch may do with the contents that it finds in a buffer or a module variable.
enum class Dependence {
  /// It never reads them.
  none,
  /// They reach only the values that it stores.
  values,
  /// They may decide a branch or an address, and so how much work is done.
  control,
};

/// An entry compiled for one device.
class Kernel {
 public:
  virtual ~Kernel() = default;

  /// Puts the arguments on the device. Called again, with the same types and shapes, it restores
  /// or replaces their contents without a new compile, and restores the module's variables.
  virtual Status bind(std::span<const Argument> arguments) = 0;
  /// Like a second `bind`, but only the named buffers and variables have to be restored.
  virtual Status restore(std::span<const Argument> arguments,
                         std::span<const std::string> /*names*/) {
    return bind(arguments);
  }
  /// Narrows `launch`, `dependence_on` and `report` to one of several launches, or with none widens
  /// them to all in turn.
  virtual void select(std::optional<std::size_t> /*launch*/) {}
  /// Launches `count` times back to back and waits. Gives the total time on the device's clock.
  virtual Result<Seconds> launch(int count) = 0;
  /// What the latest launch left.
  virtual Result<Outputs> read() = 0;
  /// The module's mutable variables as they stand, before the first launch too.
  virtual Result<std::vector<NamedTensor>> read_variables() { return {}; }
  /// Of a bound argument or a variable. It may overstate, and never understates.
  virtual Dependence dependence_on(std::string_view /*name*/) { return Dependence::control; }
  /// Asked after the first launch.
  virtual Report report() { return {}; }
};

}  // namespace wattlab
