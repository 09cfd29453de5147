#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/files.h"
#include "core/base/source.h"
#include "core/kernel/signature.h"
#include "core/mil/type.h"

namespace wattlab::mil {

/// `BLOBFILE(path, offset)`.
struct BlobReference {
  /// As written, such as "@model_path/weights/weight.bin".
  std::string path;
  /// Of the 64-byte record that describes the data.
  std::uint64_t offset = 0;
};

/// A literal. See constant_data() in weights.h for its numbers, wherever they are stored.
struct Value {
  Type type;
  /// Numbers written in the program itself, as element_type() of the type's elements.
  Tensor numbers;
  std::optional<BlobReference> blob;
  /// The elements of a tensor of strings; one for a scalar.
  std::vector<std::string> strings;
  /// The members of a list or tuple, or a dictionary's keys and values in turn.
  std::vector<Value> items;
};

struct Attribute {
  std::string name;
  Value value;
};
using Attributes = std::vector<Attribute>;

const Value* find_attribute(const Attributes& attributes, std::string_view name);

/// A parameter of a function or block, or an output of an op.
struct Variable {
  std::string name;
  Type type;
  Position position;
};

/// A variable's name, or a literal written in its place.
struct Operand {
  std::string name;
  std::shared_ptr<const Value> literal;
  Position position;
};

/// `x = a`, or `values = (a, b)` with several operands.
struct Input {
  std::string name;
  std::vector<Operand> operands;
};

struct Operation;

struct Block {
  /// Only nested blocks have a name and parameters.
  std::string name;
  std::vector<Variable> parameters;
  std::vector<Operation> operations;
  /// Names, never literals.
  std::vector<Operand> results;
};

struct Operation {
  /// "conv", "const", …
  std::string kind;
  std::vector<Variable> outputs;
  std::vector<Input> inputs;
  /// `name`, a const's `val`, and the parameters of the iOS 16 `constexpr_*` ops.
  Attributes attributes;
  std::vector<Block> blocks;
  /// Set where the op names its own, as in `cast<ios17>(…)`.
  std::string opset;
  /// Of `kind`.
  Position position;
  /// Where its statement starts and ends in the program's text, in bytes.
  std::size_t text_begin = 0;
  std::size_t text_end = 0;

  const Input* input(std::string_view name) const;
  const Value* attribute(std::string_view name) const { return find_attribute(attributes, name); }
  /// The first output's name, or failing that the `name` attribute or the kind.
  std::string_view name() const;
  /// "conv 'y'", for messages.
  std::string label() const;
};

/// 17 for "ios17". An opset of another family counts as the newest.
int ios_version_of(std::string_view opset);

struct Function {
  std::string name;
  /// "ios17", "ios18", …
  std::string opset;
  std::vector<Variable> parameters;
  /// Flexible shapes are in `FlexibleShapeInformation`.
  Attributes attributes;
  Block body;
  Position position;

  int ios_version() const { return ios_version_of(opset); }
  /// The shape that the model offers for a parameter with open dimensions.
  std::optional<Shape> default_shape(std::string_view parameter) const;
};

/// What a model's description says of an input, beyond its type.
struct InputDescription {
  /// Set for an optional input.
  std::optional<double> default_value;
  ImageLayout image = ImageLayout::none;
};

/// By the names of the function and the input.
using InputDescriptions = std::map<std::pair<std::string, std::string>, InputDescription>;

struct Program {
  /// "1.0", "1.3", …
  std::string version;
  Attributes attributes;
  std::vector<Function> functions;
  /// The function to run when none is named; empty if the model does not say.
  std::string default_function;
  InputDescriptions input_descriptions;
  /// The functions that are the stages of a pipeline, in order; see pipeline.h.
  std::vector<std::string> stages;

  /// What every position refers to. For a protobuf model, the program as printed.
  Source source;
  /// Each file that a BlobReference names, by that name, or why it could not be opened.
  std::map<std::string, Result<MappedFile>, std::less<>> weight_files;

  const Function* function(std::string_view name) const;
  Location at(Position position) const { return source.at(position); }
};

}  // namespace wattlab::mil
