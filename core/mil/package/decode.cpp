#include "core/mil/package/decode.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/mil/blob_format.h"
#include "core/mil/package/description.h"
#include "core/mil/pipeline.h"
#include "core/mil/weights.h"

namespace wattlab::mil {
namespace {

constexpr std::size_t most_printed_elements = 1024;

/// CoreML5 came with iOS 15, and the two have kept in step.
std::string opset_name(std::string_view opset) {
  constexpr std::string_view prefix = "CoreML";
  const auto number = opset.starts_with(prefix)
                          ? parse_integer<std::uint8_t>(opset.substr(prefix.size()))
                          : std::nullopt;
  return number ? fmt::format("ios{}", *number + 10) : std::string(opset);
}

Result<std::int64_t> decode_size(const wire::Dimension& dimension) {
  if (!dimension.has_known()) return dynamic_size;
  const std::uint64_t size = dimension.known().size();
  if (size > INT64_MAX) return fail("a dimension of {} is too large", size);
  return static_cast<std::int64_t>(size);
}

Result<Type> decode_tensor_type(const wire::Type::Tensor& tensor) {
  const auto row =
      std::ranges::find(wire_types, tensor.element(), &std::pair<int, DataType>::first);
  if (row == wire_types.end()) return fail("the element type {} is unknown", tensor.element());
  if (tensor.dimensions_size() > static_cast<int>(max_rank)) {
    return fail("a shape has more than {} dimensions", max_rank);
  }
  Type type{.element = row->second, .ranked = tensor.rank() >= 0};
  for (const wire::Dimension& dimension : tensor.dimensions()) {
    if (dimension.open().variadic()) type.ranked = false;
    type.shape.push_back(TRY(decode_size(dimension)));
  }
  if (!type.ranked) type.shape.clear();
  return type;
}

Result<Type> decode_type(const wire::Type& from) {
  Type type;
  switch (from.kind_case()) {
    case wire::Type::kTensor:
      return decode_tensor_type(from.tensor());
    case wire::Type::kState:
      type = TRY(decode_tensor_type(from.state().held().tensor()));
      type.kind = TypeKind::state;
      return type;
    case wire::Type::kList:
      type.kind = TypeKind::list;
      type.shape.push_back(TRY(decode_size(from.list().length())));
      type.parts.push_back(TRY(decode_type(from.list().item())));
      return type;
    case wire::Type::kTuple:
      type.kind = TypeKind::tuple;
      for (const auto& member : from.tuple().members()) {
        type.parts.push_back(TRY(decode_type(member)));
      }
      return type;
    case wire::Type::kDictionary:
      type.kind = TypeKind::dictionary;
      type.parts.push_back(TRY(decode_type(from.dictionary().key())));
      type.parts.push_back(TRY(decode_type(from.dictionary().value())));
      return type;
    case wire::Type::KIND_NOT_SET:
      break;
  }
  return fail("a type is missing or of an unknown kind");
}

template <typename Element>
Result<Tensor> convert(const google::protobuf::RepeatedField<Element>& values, ElementType from,
                       const Type& type) {
  const auto bytes = std::as_bytes(std::span(values.data(), values.size()));
  return TRY(Tensor::copy_of(from, type.shape, bytes)).converted_to(*element_type(type.element));
}

Result<Tensor> decode_numbers(const wire::Elements& from, const Type& type) {
  if (from.has_floats()) return convert(from.floats().values(), ElementType::f32, type);
  if (from.has_doubles()) return convert(from.doubles().values(), ElementType::f64, type);
  if (from.has_integers()) return convert(from.integers().values(), ElementType::i32, type);
  if (from.has_longs()) return convert(from.longs().values(), ElementType::i64, type);
  if (from.has_booleans()) return convert(from.booleans().values(), ElementType::boolean, type);
  return unpack(type.element, type.shape, std::as_bytes(std::span(from.raw().values())));
}

Value string_value(std::string text) {
  return {.type = {.element = DataType::string}, .strings = {std::move(text)}};
}

Value sizes_value(const Shape& sizes) {
  Value value{.type = {.element = DataType::int32, .shape = {std::ssize(sizes)}}};
  value.numbers = Tensor::zeros(ElementType::i32, value.type.shape).value();
  for (std::size_t index = 0; index < sizes.size(); ++index) value.numbers.set(index, sizes[index]);
  return value;
}

/// `(title, {{input, …}, …})`, whose dictionary holds values of `type`.
Value shape_section(std::string title, Type type, std::vector<Value> pairs) {
  const Type string{.element = DataType::string};
  Value dictionary{.type = {.kind = TypeKind::dictionary, .parts = {string, std::move(type)}},
                   .items = std::move(pairs)};
  Value section{.type = {.kind = TypeKind::tuple, .parts = {string, dictionary.type}}};
  section.items = {string_value(std::move(title)), std::move(dictionary)};
  return section;
}

Shape default_sizes(const wire::Feature::Kind& kind, const Shape& declared) {
  if (kind.has_image() && declared.size() == 4) {
    return {std::max<std::int64_t>(declared[0], 1), declared[1], kind.image().height(),
            kind.image().width()};
  }
  const wire::Feature::Array& array = kind.array();
  const auto& sizes = array.sizes().empty() && !array.choices().choices().empty()
                          ? array.choices().choices(0).sizes()
                          : array.sizes();
  return {sizes.begin(), sizes.end()};
}

/// The protobuf keeps flexible shapes beside the program; the text has them in an attribute.
void add_flexible_shapes(Function& function, const Repeated<wire::Feature>& features) {
  constexpr std::string_view attribute = "FlexibleShapeInformation";
  const Type range{.element = DataType::int32, .shape = {2}};
  const Type range_list{.kind = TypeKind::list, .shape = {dynamic_size}, .parts = {range}};
  std::map<std::string_view, const Type*> open;
  for (const Variable& parameter : function.parameters) {
    if (!parameter.type.has_static_shape()) open[parameter.name] = &parameter.type;
  }
  std::vector<Value> defaults;
  std::vector<Value> ranges;
  for (const wire::Feature& feature : features) {
    if (!open.contains(feature.name())) continue;
    defaults.push_back(string_value(feature.name()));
    defaults.push_back(sizes_value(default_sizes(feature.kind(), open[feature.name()]->shape)));
    if (!feature.kind().array().has_ranges()) continue;
    ranges.push_back(string_value(feature.name()));
    Value& bounds = ranges.emplace_back(Value{.type = range_list});
    for (const auto& each : feature.kind().array().ranges().ranges()) {
      bounds.items.push_back(
          sizes_value({static_cast<std::int64_t>(each.lowest()), each.highest()}));
    }
  }
  if (defaults.empty() || find_attribute(function.attributes, attribute) != nullptr) return;
  Value information{.type = {.kind = TypeKind::tuple}};
  information.items.push_back(shape_section(
      "DefaultShapes", {.element = DataType::int32, .shape = {dynamic_size}}, std::move(defaults)));
  if (!ranges.empty()) {
    information.items.push_back(shape_section("RangeDims", range_list, std::move(ranges)));
  }
  for (const Value& section : information.items) information.type.parts.push_back(section.type);
  function.attributes.push_back({std::string(attribute), std::move(information)});
}

class Decoder {
 public:
  Result<Program> decode(wire::Model& model) && {
    Program program{.version = "1.3"};
    const std::vector<WireStage> stages = stages_of(model);
    TRY(stages.empty() ? add_program(model, program) : add_pipeline(model, stages, program));
    if (!embedded_.bytes().empty()) {
      const auto file = std::make_shared<const std::string>(std::move(embedded_).bytes());
      program.weight_files.emplace(embedded_weights_path,
                                   MappedFile{std::as_bytes(std::span(*file)), file});
    }
    return program;
  }

 private:
  Status add_program(const wire::Model& model, Program& program) {
    if (model.has_pipeline()) return fail("the pipeline has no stages");
    if (!model.has_program()) return not_a_program("this model");
    program.default_function = model.interface().default_function();
    program.attributes = TRY(attributes(model.program().attributes()));
    for (const auto& entry : model.program().functions()) {
      Function& added = program.functions.emplace_back(TRY(function(entry)));
      const Repeated<wire::Feature>& inputs = inputs_of(model.interface(), added.name);
      add_flexible_shapes(added, inputs);
      note_inputs(inputs, added.name, program.input_descriptions);
    }
    if (program.functions.empty()) return fail("the model's program has no function");
    // A map is written in any order.
    std::ranges::sort(program.functions, {}, &Function::name);
    return {};
  }

  Result<Function> stage_function(const WireStage& stage, InputDescriptions& described) {
    const wire::Model& model = *stage.model;
    if (model.has_suppression()) return suppression_function(stage, described);
    if (!model.has_program()) {
      return not_a_program(fmt::format("the pipeline's stage '{}'", stage.name));
    }
    Program own;
    TRY(add_program(model, own));
    if (own.functions.size() > 1) return fail("the stage '{}' has several functions", stage.name);
    Function& only = own.functions.front();
    note_inputs(inputs_of(model.interface(), only.name), stage.name, described);
    only.name = stage.name;
    return std::move(only);
  }

  Status add_pipeline(const wire::Model& model, const std::vector<WireStage>& stages,
                      Program& program) {
    for (const WireStage& stage : stages) {
      program.functions.push_back(TRY(stage_function(stage, program.input_descriptions)));
    }
    note_inputs(model.interface().inputs(), std::string(whole_pipeline),
                program.input_descriptions);
    std::vector<std::string> outputs;
    for (const wire::Feature& output : model.interface().outputs())
      outputs.push_back(output.name());
    program.attributes = pipeline_attributes(program.functions, std::move(outputs));
    return {};
  }

  Result<Function> function(const wire::Program::NamedFunction& entry) {
    const wire::Function& from = entry.function();
    Function function{.name = TRY(identifier(entry.name()))};
    function.opset = opset_name(TRY(identifier(from.opset())));
    function.parameters = TRY(variables(from.parameters()));
    function.attributes = TRY(attributes(from.attributes()));
    for (const wire::Function::Body& body : from.bodies()) {
      if (body.opset() != from.opset()) continue;
      function.body = TRY(block(body.block()));
      return function;
    }
    return fail("the function '{}' has no body for its opset {}", function.name, from.opset());
  }

  Result<Block> block(const wire::Block& from) {
    Block block{.parameters = TRY(variables(from.parameters()))};
    block.operations.reserve(from.operations_size());
    for (const wire::Operation& each : from.operations()) {
      Operation& operation = block.operations.emplace_back();
      if (const Status status = fill(operation, each); !status) {
        return fail("{}: {}", operation.label(), status.error().message());
      }
    }
    for (const std::string& name : from.results()) {
      block.results.push_back({.name = TRY(identifier(name))});
    }
    return block;
  }

  Status fill(Operation& operation, const wire::Operation& from) {
    operation.kind = TRY(identifier(from.kind()));
    operation.outputs = TRY(variables(from.outputs()));
    operation.attributes = TRY(attributes(from.attributes()));
    for (const wire::Operation::Input& each : from.inputs()) {
      Input& input = operation.inputs.emplace_back(Input{TRY(identifier(each.name())), {}});
      for (const wire::Operation::Operand& bound : each.bound().operands()) {
        Operand& operand = input.operands.emplace_back();
        if (bound.has_literal()) {
          operand.literal = std::make_shared<Value>(TRY(value(bound.literal())));
        } else {
          operand.name = TRY(identifier(bound.name()));
        }
      }
    }
    std::ranges::sort(operation.inputs, {}, &Input::name);
    for (const wire::Block& nested : from.blocks()) operation.blocks.push_back(TRY(block(nested)));
    return {};
  }

  static Result<std::vector<Variable>> variables(const Repeated<wire::Variable>& from) {
    std::vector<Variable> all;
    for (const wire::Variable& each : from) {
      std::string name = TRY(identifier(each.name()));
      all.push_back({.name = std::move(name), .type = TRY(decode_type(each.type()))});
    }
    return all;
  }

  Result<Attributes> attributes(const Repeated<wire::Attribute>& from) {
    Attributes all;
    for (const wire::Attribute& each : from) {
      std::string name = TRY(identifier(each.name()));
      all.push_back({std::move(name), TRY(value(each.value()))});
    }
    std::ranges::sort(all, {}, &Attribute::name);
    return all;
  }

  Result<Value> value(const wire::Value& from) {
    Value result{.type = TRY(decode_type(from.type()))};
    const wire::Value::Immediate& immediate = from.immediate();
    if (from.has_blob()) {
      result.blob = {from.blob().path(), from.blob().offset()};
    } else if (result.type.kind == TypeKind::tensor || result.type.kind == TypeKind::state) {
      TRY(fill_elements(result, immediate.tensor()));
    }
    for (const auto* items : {&immediate.list(), &immediate.tuple()}) {
      for (const wire::Value& item : items->items()) result.items.push_back(TRY(value(item)));
    }
    for (const wire::Value::Pair& pair : immediate.dictionary().pairs()) {
      result.items.push_back(TRY(value(pair.key())));
      result.items.push_back(TRY(value(pair.value())));
    }
    return result;
  }

  Status fill_elements(Value& value, const wire::Elements& from) {
    const Type& type = value.type;
    if (!type.has_static_shape()) return fail("a literal has the open shape {}", to_string(type));
    if (type.element == DataType::string) {
      value.strings.assign(from.strings().values().begin(), from.strings().values().end());
      if (type.element_count() == value.strings.size()) return {};
      return fail("{} is given {}", to_string(type), counted(value.strings.size(), "string"));
    }
    value.numbers = TRY(decode_numbers(from, type));
    const auto stored =
        from.has_raw() ? std::as_bytes(std::span(from.raw().values())) : value.numbers.bytes();
    if (value.numbers.size() > most_printed_elements && blob_type_code(type.element) &&
        stored.size() == type.stored_bytes()) {
      value.blob = {std::string(embedded_weights_path), embedded_.add(type.element, stored)};
      value.numbers = {};
    }
    return {};
  }

  BlobWriter embedded_;
};

}  // namespace

Result<Program> decode_model(std::span<const std::byte> bytes) {
  google::protobuf::Arena arena;
  auto& model = *wire::Model::default_instance().New(&arena);
  TRY(parse_specification(bytes, model));
  return Decoder().decode(model);
}

Failed not_a_program(std::string_view subject) {
  return fail(
      "{} is of an older type, such as a neural network, and holds no MIL program; convert the "
      "PyTorch or TensorFlow model again with "
      "coremltools.convert(model, convert_to=\"mlprogram\").save(\"model.mlpackage\")",
      subject);
}

}  // namespace wattlab::mil
