#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "core/base/source.h"
#include "core/lab/experiment/expression.h"
#include "core/lab/experiment/language.h"
#include "core/tensor/compare.h"

namespace wattlab::lab {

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

/// How the window shows an output.
enum class View { table, image, density };

/// An `[[arg]]` or a `[[result]]`.
struct ValueSpec {
  std::string name;
  /// Absent for a result.
  std::optional<Content> content;
  std::optional<ElementType> type;
  std::optional<Expressions> shape;
  std::optional<Content> expect;
  Tolerance tolerance;
  View view = View::table;
  Location location;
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

  /// The place to blame when there is no better one.
  Location location() const { return {path.empty() ? source : path}; }
};

/// Reads a .toml file, or wraps a bare source.
Result<Experiment> load_experiment(const fs::path& path);
Result<Experiment> parse_experiment(const Source& toml);
/// The text of a .toml file that is to be saved in `folder`.
std::string format_experiment(const Experiment& experiment, const fs::path& folder);

/// Applies `NAME=VALUE`.
Status set_param(Experiment& experiment, std::string_view assignment);

/// The words for the fills that have one.
inline constexpr std::array<std::string_view, 4> fill_names{"zeros", "ones", "iota", "random"};
inline constexpr std::array<std::string_view, 3> view_names{"table", "image", "density"};

}  // namespace wattlab::lab
