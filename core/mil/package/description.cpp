#include "core/mil/package/description.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/base/text.h"
#include "core/mil/scope.h"

namespace wattlab::mil {
namespace {

using Json = nlohmann::json;
using Array = wire::Feature::Array;

// The numbers are those of FeatureTypes.proto.
constexpr int grayscale = 10;
constexpr int rgb = 20;
constexpr int bgr = 30;
constexpr int doubles = 65600;
constexpr auto array_types = std::to_array<std::pair<DataType, int>>({
    {DataType::fp16, 65552},
    {DataType::fp32, 65568},
    {DataType::int32, 131104},
    {DataType::int8, 131080},
});

double default_of(const Array& array) {
  if (array.has_integer_default()) return array.integer_default();
  return array.has_float_default() ? array.float_default() : array.double_default();
}

std::string text_at(const Json& object, const char* key) {
  const auto found = object.find(key);
  return found != object.end() && found->is_string() ? found->get<std::string>() : "";
}

/// The file holds lists of numbers as strings, such as "[[1, 1], [1, 128]]".
std::vector<Shape> lists_in(const std::string& text) {
  std::vector<Shape> lists;
  for (std::string_view list : split(text, ']')) {
    if (list.find('[') == list.npos) continue;
    Shape& numbers = lists.emplace_back();
    for (const std::string_view word : split(list.substr(list.rfind('[') + 1), ',')) {
      if (const auto number = parse_integer<std::int64_t>(trim(word))) numbers.push_back(*number);
    }
  }
  return lists;
}

void read_array(const Json& schema, Array& array) {
  for (const Shape& sizes : lists_in(text_at(schema, "shape"))) {
    array.mutable_sizes()->Add(sizes.begin(), sizes.end());
  }
  for (const Shape& sizes : lists_in(text_at(schema, "enumeratedShapes"))) {
    array.mutable_choices()->add_choices()->mutable_sizes()->Add(sizes.begin(), sizes.end());
  }
  for (const Shape& ends : lists_in(text_at(schema, "shapeRange"))) {
    if (ends.size() != 2 || array.has_choices()) continue;
    wire::Feature::Range& range = *array.mutable_ranges()->add_ranges();
    range.set_lowest(ends[0]);
    range.set_highest(ends[1]);
  }
}

void read_features(const Json& model, const char* key, Repeated<wire::Feature>& features) {
  const auto schemas = model.find(key);
  if (schemas == model.end() || !schemas->is_array()) return;
  for (const Json& schema : *schemas) {
    wire::Feature& feature = *features.Add();
    feature.set_name(text_at(schema, "name"));
    feature.set_summary(text_at(schema, "shortDescription"));
    wire::Feature::Kind& kind = *feature.mutable_kind();
    kind.set_is_optional(text_at(schema, "isOptional") == "1");
    if (text_at(schema, "type") == "MultiArray") read_array(schema, *kind.mutable_array());
    if (text_at(schema, "type") != "Image") continue;
    const std::string colours = text_at(schema, "colorspace");
    wire::Feature::Image& image = *kind.mutable_image();
    image.set_colours(colours == "RGB" ? rgb : colours == "BGR" ? bgr : grayscale);
    image.set_width(parse_integer<std::int64_t>(text_at(schema, "width")).value_or(0));
    image.set_height(parse_integer<std::int64_t>(text_at(schema, "height")).value_or(0));
  }
}

/// An output may leave its shape open, but an input needs one to start from.
void describe_shape(const Type& type, const std::optional<Shape>& usual, Array& array) {
  const Shape shape = type.shape.empty() ? Shape{1} : type.shape;
  const bool still_fits = std::ranges::equal(shape, array.sizes(), [](auto own, auto described) {
    return own == dynamic_size || own == described;
  });
  if (still_fits || (array.sizes().empty() && array.has_element())) return;
  array.clear_sizes();
  array.clear_ranges();
  array.clear_choices();
  if (type.has_static_shape()) return array.mutable_sizes()->Add(shape.begin(), shape.end());
  for (std::size_t axis = 0; usual && axis < shape.size(); ++axis) {
    const bool is_open = shape[axis] == dynamic_size;
    array.add_sizes(!is_open ? shape[axis] : axis < usual->size() ? (*usual)[axis] : 1);
    wire::Feature::Range& range = *array.mutable_ranges()->add_ranges();
    range.set_lowest(is_open ? 1 : shape[axis]);
    range.set_highest(shape[axis]);
  }
}

Status describe_kind(const Variable& variable, const std::optional<Shape>& usual,
                     wire::Feature::Kind& kind) {
  const Type& type = variable.type;
  const bool is_scalar = type.kind == TypeKind::tensor && type.shape.empty();
  if (kind.has_real() && is_scalar) return {};
  if (kind.has_image() && type.shape.size() == 4) {
    if (type.shape[2] > 0) kind.mutable_image()->set_height(type.shape[2]);
    if (type.shape[3] > 0) kind.mutable_image()->set_width(type.shape[3]);
  } else if (type.kind == TypeKind::dictionary) {
    wire::Feature::Dictionary& keys = *kind.mutable_dictionary();
    type.parts.at(0).element == DataType::string ? keys.mutable_text() : keys.mutable_integer();
  } else if (is_scalar && (type.element == DataType::string || type.element == DataType::int64)) {
    type.element == DataType::string ? kind.mutable_text() : kind.mutable_integer();
  } else {
    const auto* row =
        std::ranges::find(array_types, type.element, &std::pair<DataType, int>::first);
    if (row == array_types.end() || type.kind == TypeKind::list || type.kind == TypeKind::tuple) {
      return fail("'{}' is {}, but Core ML's inputs and outputs are fp16, fp32, int32 or int8",
                  variable.name, to_string(type));
    }
    Array& array = type.kind == TypeKind::state ? *kind.mutable_state()->mutable_held()
                                                : *kind.mutable_array();
    describe_shape(type, usual, array);
    if (array.element() != doubles || type.element != DataType::fp32)
      array.set_element(row->second);
  }
  return {};
}

/// `inputs_of` is null for outputs.
Status describe_all(const std::vector<const Variable*>& variables, const Function* inputs_of,
                    Repeated<wire::Feature>& features) {
  std::map<std::string_view, const Variable*> left;
  for (const Variable* variable : variables) left.emplace(variable->name, variable);
  Repeated<wire::Feature> described;
  const auto add = [&](const wire::Feature& known) -> Status {
    const auto entry = left.extract(known.name());
    if (entry.empty()) return {};
    wire::Feature& feature = *described.Add() = known;
    std::optional<Shape> usual;
    if (inputs_of != nullptr) usual = inputs_of->default_shape(known.name()).value_or(Shape());
    return describe_kind(*entry.mapped(), usual, *feature.mutable_kind());
  };
  for (const wire::Feature& known : features) TRY(add(known));
  for (const Variable* variable : variables) {
    wire::Feature fresh;
    fresh.set_name(variable->name);
    TRY(add(fresh));
  }
  features.Swap(&described);
  return {};
}

/// A model and each of its functions are described by the same fields, under other numbers.
template <typename Interface>
Status describe_function(const Function& function, Interface& interface) {
  std::vector<const Variable*> inputs;
  std::vector<const Variable*> states;
  std::vector<const Variable*> outputs;
  for (const Variable& parameter : function.parameters) {
    (parameter.type.kind == TypeKind::state ? states : inputs).push_back(&parameter);
  }
  const Scope scope(function);
  for (const Operand& result : function.body.results) {
    const auto [variable, maker] = *scope.find(result.name);
    outputs.push_back(variable);
    if (maker == nullptr || maker->kind != "classify") continue;
    variable == &maker->outputs.front() ? interface.set_label(result.name)
                                        : interface.set_probabilities(result.name);
  }
  TRY(describe_all(inputs, &function, *interface.mutable_inputs()));
  TRY(describe_all(states, &function, *interface.mutable_states()));
  return describe_all(outputs, nullptr, *interface.mutable_outputs());
}

}  // namespace

const Repeated<wire::Feature>& inputs_of(const wire::Interface& interface,
                                         std::string_view function) {
  for (const wire::FunctionInterface& each : interface.functions()) {
    if (each.name() == function) return each.inputs();
  }
  return interface.inputs();
}

void note_inputs(const Repeated<wire::Feature>& features, const std::string& function,
                 InputDescriptions& inputs) {
  for (const wire::Feature& feature : features) {
    const wire::Feature::Kind& kind = feature.kind();
    if (kind.has_image()) {
      const int colours = kind.image().colours();
      inputs[{function, feature.name()}].image = colours == rgb   ? ImageLayout::rgb
                                                 : colours == bgr ? ImageLayout::bgr
                                                                  : ImageLayout::grayscale;
    } else if (kind.has_array() && kind.is_optional()) {
      inputs[{function, feature.name()}].default_value = default_of(kind.array());
    }
  }
}

wire::Interface parse_compiled_metadata(std::string_view json) {
  wire::Interface interface;
  const Json all = Json::parse(json, nullptr, false);
  if (!all.is_array() || all.empty()) return interface;
  const Json& model = all.front();
  read_features(model, "inputSchema", *interface.mutable_inputs());
  read_features(model, "outputSchema", *interface.mutable_outputs());
  wire::Metadata& metadata = *interface.mutable_metadata();
  metadata.set_summary(text_at(model, "shortDescription"));
  metadata.set_version(text_at(model, "version"));
  metadata.set_author(text_at(model, "author"));
  metadata.set_licence(text_at(model, "license"));
  const auto own = model.find("userDefinedMetadata");
  if (own == model.end() || !own->is_object()) return interface;
  for (const auto& item : own->items()) {
    wire::Metadata::Entry& entry = *metadata.add_entries();
    entry.set_key(item.key());
    entry.set_value(text_at(*own, item.key().c_str()));
  }
  return interface;
}

Status describe_functions(std::span<const Function* const> functions, wire::Interface& interface) {
  if (functions.size() == 1 && functions[0]->name == "main" && interface.functions().empty()) {
    return describe_function(*functions[0], interface);
  }
  Repeated<wire::FunctionInterface> described;
  for (const Function* function : functions) {
    wire::FunctionInterface& own = *described.Add();
    const auto& all = interface.functions();
    const auto known = std::ranges::find(all, function->name, &wire::FunctionInterface::name);
    if (known != all.end()) {
      own = *known;
    } else {
      own.set_name(function->name);
      *own.mutable_inputs() = interface.inputs();
      *own.mutable_outputs() = interface.outputs();
    }
    TRY(describe_function(*function, own));
  }
  interface.mutable_functions()->Swap(&described);
  interface.clear_inputs();
  interface.clear_outputs();
  interface.clear_states();
  interface.clear_label();
  interface.clear_probabilities();
  const auto has = [&](const std::string& name) {
    return std::ranges::count(functions, name, &Function::name) > 0;
  };
  if (!has(interface.default_function())) {
    interface.set_default_function(has("main") ? "main" : functions[0]->name);
  }
  return {};
}

}  // namespace wattlab::mil
