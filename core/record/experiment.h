#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/record/language.h"
#include "core/record/params.h"
#include "core/record/view.h"
#include "core/tensor/compare.h"

namespace wattlab::lab {

/// A number, or arithmetic over an experiment's parameters.
struct Expression {
  std::string text;
  Location location;
};

using Expressions = std::vector<Expression>;

/// Where the elements of an argument, or the values expected of an output, come from.
enum class ContentKind {
  zeros,
  ones,
  iota,
  random,
  /// One number for every element, or a number for each.
  values,
  file,
  /// One number, passed by value.
  scalar,
  /// A struct by value, in hexadecimal.
  bytes,
  stream,
  /// A struct by value, made of ValueSpec::fields.
  fields,
  /// A `CUtensorMap`, described by ValueSpec::tensor_map.
  tensor_map,
  /// The experiment gives none. The buffer starts as zeros, which an output may not rely on.
  unstated,
};

struct Content {
  ContentKind kind = ContentKind::zeros;
  /// For `values` and `scalar`; for `random`, the optional lower and upper bounds.
  Expressions numbers;
  /// For `file`, `bytes` and `stream`.
  std::string text;
  std::optional<std::int64_t> seed;
  Location location;
};

struct TensorMapSpec {
  /// The name of a buffer.
  std::string of;
  Expressions box;
  Expressions element_strides;
  std::optional<Expression> swizzle;
  bool fills_with_nan = false;
  Expressions lower_corner;
  Expressions upper_corner;
};

/// An `[[arg]]`, a `[[global]]`, a `[[result]]` or a field of a struct.
struct ValueSpec {
  std::string name;
  /// Absent for a result.
  std::optional<Content> content;
  std::optional<ElementType> type;
  std::optional<Expressions> shape;
  std::optional<Content> expect;
  /// Without one, `expect` has to match exactly, and a reference within rounding.
  std::optional<Tolerance> tolerance;
  View view = View::table;
  Location location;
  std::vector<ValueSpec> fields;
  std::optional<TensorMapSpec> tensor_map;
};

/// A `[[launch]]`. The sizes that it leaves out are the experiment's.
struct LaunchSpec {
  std::string entry;
  Expressions grid;
  Expressions block;
  std::optional<Expression> shared_bytes;
  /// Names of arguments, or values for scalars. Without them, the parameters' own names.
  std::optional<Expressions> arguments;
  Location location;
  Expressions cluster;
};

/// One step of a study. What it leaves empty is the experiment's.
struct Variant {
  std::string name;
  std::string source;
  Location source_location;
  Language language = Language::ptx;
  /// Its `entry`, `grid`, `block` and `shared_bytes`, and its own place.
  LaunchSpec launch;
  std::vector<LaunchSpec> launches;
  Params params;
};

/// A file of the right values of one output.
struct RightValues {
  std::string name;
  std::string path;
};

/// Where the right answers come from: a Python function, or another kernel.
struct Reference {
  std::string path;
  /// Empty for a kernel.
  std::string function;
  Location location;
  /// Empty until it has run.
  std::vector<RightValues> answers;
};

struct CudaSpec {
  /// Folders.
  std::vector<std::string> include;
  std::vector<std::string> flags;
  /// Such as "sm_90a". Empty for the device's own.
  std::string arch;
  /// The parameters that become macros.
  std::vector<std::string> defines;
  Location location;
};

struct TritonSpec {
  std::optional<Expression> num_warps;
  std::optional<Expression> num_stages;
  std::optional<Expression> num_ctas;
};

struct SweepAxis {
  std::string param;
  std::vector<ParamValue> values;
};

struct MlirSpec {
  std::string pipeline;
  /// The path of a transform-dialect script.
  std::string transform;
  std::optional<int> opt_level;
  std::optional<int> index_bits;
  std::vector<std::string> libraries;
  /// `target = "gpu"`.
  bool for_gpu = false;
};

/// What to run and what to expect of it. Paths are usable from the working folder.
struct Experiment {
  /// The .toml file; empty for a bare source.
  std::string path;
  /// The file's opening comment.
  std::string description;
  std::string source;
  Location source_location;
  Language language = Language::ptx;
  std::string entry;
  Expressions grid;
  Expressions block;
  std::optional<Expression> shared_bytes;
  /// The limit on one launch, in seconds.
  std::optional<double> timeout;
  /// One launch's work, where the program does not tell it.
  std::optional<Expression> operations;
  std::optional<Expression> bytes_moved;
  Params params;
  /// In the file's order.
  std::vector<SweepAxis> sweep;
  /// A point of the sweep is tried only where all of these are true.
  Expressions constraints;
  std::vector<ValueSpec> arguments;
  std::vector<ValueSpec> results;
  MlirSpec mlir;
  CudaSpec cuda;
  std::vector<ValueSpec> globals;
  /// In order. If there are none, there is one launch: of `entry`, with all the arguments.
  std::vector<LaunchSpec> launches;
  std::optional<Reference> reference;
  /// Those to choose from. Choosing one applies it, names it in `variant` and empties these.
  std::vector<Variant> variants;
  std::string variant;
  /// In blocks.
  Expressions cluster;
  TritonSpec triton;
  /// Points of the sweep that are listed one by one. Each is crossed with the axes.
  std::vector<Params> configurations;

  /// The place to blame when there is no better one.
  Location location() const { return {path.empty() ? source : path}; }
};

}  // namespace wattlab::lab
