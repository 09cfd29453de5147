#include "core/mil/package/encode.h"

#include <algorithm>
#include <numeric>

#include "core/mil/package/decode.h"
#include "core/mil/weights.h"

namespace wattlab::mil {
namespace {

void encode_size(std::int64_t size, wire::Dimension& to) {
  size == dynamic_size ? to.mutable_open()->Clear() : to.mutable_known()->set_size(size);
}

void encode_tensor_type(const Type& type, wire::Type::Tensor& to) {
  to.set_element(
      std::ranges::find(wire_types, type.element, &std::pair<int, DataType>::second)->first);
  to.set_rank(type.ranked ? std::ssize(type.shape) : -1);
  for (const std::int64_t size : type.shape) encode_size(size, *to.add_dimensions());
}

void encode_type(const Type& type, wire::Type& to) {
  switch (type.kind) {
    case TypeKind::tensor:
      return encode_tensor_type(type, *to.mutable_tensor());
    case TypeKind::state:
      return encode_tensor_type(type, *to.mutable_state()->mutable_held()->mutable_tensor());
    case TypeKind::list:
      encode_size(type.shape.at(0), *to.mutable_list()->mutable_length());
      return encode_type(type.parts.at(0), *to.mutable_list()->mutable_item());
    case TypeKind::tuple:
      to.mutable_tuple();
      for (const Type& part : type.parts) encode_type(part, *to.mutable_tuple()->add_members());
      return;
    case TypeKind::dictionary:
      encode_type(type.parts.at(0), *to.mutable_dictionary()->mutable_key());
      return encode_type(type.parts.at(1), *to.mutable_dictionary()->mutable_value());
  }
}

void encode_variables(const std::vector<Variable>& variables, Repeated<wire::Variable>& to) {
  for (const Variable& variable : variables) {
    wire::Variable& added = *to.Add();
    added.set_name(variable.name);
    encode_type(variable.type, *added.mutable_type());
  }
}

/// The inverse of unpack().
std::string pack(DataType type, const Tensor& numbers) {
  const std::size_t width = bit_width(type);
  const std::string_view wide = as_chars(numbers.bytes());
  if (width == 8 * size_of(numbers.type())) return std::string(wide);
  std::string packed((numbers.size() * width + 7) / 8, '\0');
  if (is_float(numbers.type())) {
    std::array<std::uint8_t, 256> codes{};
    std::iota(codes.begin(), codes.end(), 0);
    const Tensor values = unpack(type, {codes.size()}, std::as_bytes(std::span(codes))).value();
    for (std::size_t i = 0; i < packed.size(); ++i) {
      packed[i] = static_cast<char>(std::ranges::min(codes, {}, [&](std::uint8_t code) {
        const bool is_same = as_chars(values.bytes()).substr(2 * code, 2) == wide.substr(2 * i, 2);
        const double distance = std::abs(to_double(values.at(code)) - to_double(numbers.at(i)));
        return is_same ? -1 : std::isnan(distance) ? HUGE_VAL : distance;
      }));
    }
    return packed;
  }
  for (std::size_t bit = 0; bit < numbers.size() * width; ++bit) {
    const unsigned is_set = static_cast<unsigned char>(wide[bit / width]) >> (bit % width) & 1U;
    packed[bit / 8] = static_cast<char>(packed[bit / 8] | is_set << (bit % 8));
  }
  return packed;
}

template <typename Element>
void add_numbers(const Tensor& numbers, google::protobuf::RepeatedField<Element>& to) {
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    to.Add(std::visit([](auto number) { return static_cast<Element>(number); }, numbers.at(i)));
  }
}

/// Each type goes in the field where coremltools puts it.
void encode_numbers(DataType type, const Tensor& numbers, wire::Elements& to) {
  switch (type) {
    case DataType::boolean:
      return add_numbers(numbers, *to.mutable_booleans()->mutable_values());
    case DataType::fp32:
      return add_numbers(numbers, *to.mutable_floats()->mutable_values());
    case DataType::fp64:
      return add_numbers(numbers, *to.mutable_doubles()->mutable_values());
    case DataType::int16:
    case DataType::uint16:
    case DataType::int32:
      return add_numbers(numbers, *to.mutable_integers()->mutable_values());
    case DataType::int64:
    case DataType::uint64:
      return add_numbers(numbers, *to.mutable_longs()->mutable_values());
    default:
      to.mutable_raw()->set_values(pack(type, numbers));
  }
}

/// A package keeps all of its weights in one folder.
Result<fs::path> place_in_package(const std::string& name) {
  fs::path own = TRY(relative_weights_path(name));
  if (own.parent_path() == "weights") return own;
  std::string flat = own.string();
  std::ranges::replace(flat, '/', '-');
  return fs::path("weights") / flat;
}

}  // namespace

Status Encoder::encode(const Function& function, wire::Function& to) {
  encode_variables(function.parameters, *to.mutable_parameters());
  to.set_opset(fmt::format("CoreML{}", opset_number(function)));
  wire::Function::Body& body = *to.add_bodies();
  body.set_opset(to.opset());
  TRY(encode(function.body, *body.mutable_block()));
  return encode(function.attributes, *to.mutable_attributes());
}

Status Encoder::encode(const Attributes& attributes, Repeated<wire::Attribute>& to) {
  for (const auto& [name, value] : attributes) {
    // A protobuf has these in the model's description.
    if (name == "FlexibleShapeInformation") continue;
    wire::Attribute& added = *to.Add();
    added.set_name(name);
    TRY(encode(value, *added.mutable_value()));
  }
  return {};
}

Status Encoder::encode(const Block& block, wire::Block& to) {
  encode_variables(block.parameters, *to.mutable_parameters());
  for (const Operand& result : block.results) to.add_results(result.name);
  for (const Operation& operation : block.operations) {
    TRY(at(program_.at(operation.position), encode(operation, *to.add_operations())));
  }
  return {};
}

Status Encoder::encode(const Operation& operation, wire::Operation& to) {
  to.set_kind(operation.kind);
  encode_variables(operation.outputs, *to.mutable_outputs());
  for (const Input& input : operation.inputs) {
    wire::Operation::Input& added = *to.add_inputs();
    added.set_name(input.name);
    for (const Operand& operand : input.operands) {
      wire::Operation::Operand& bound = *added.mutable_bound()->add_operands();
      if (operand.literal) {
        TRY(encode(*operand.literal, *bound.mutable_literal()));
      } else {
        bound.set_name(operand.name);
      }
    }
  }
  for (const Block& block : operation.blocks) TRY(encode(block, *to.add_blocks()));
  return encode(operation.attributes, *to.mutable_attributes());
}

Status Encoder::encode(const Value& value, wire::Value& to) {
  const Type& type = value.type;
  encode_type(type, *to.mutable_type());
  if (value.blob && value.blob->path != embedded_weights_path && blob_type_code(type.element)) {
    return place_blob(value, *to.mutable_blob());
  }
  wire::Value::Immediate& immediate = *to.mutable_immediate();
  if (type.kind == TypeKind::dictionary) {
    wire::Value::Pairs& pairs = *immediate.mutable_dictionary();
    for (std::size_t i = 0; i + 1 < value.items.size(); i += 2) {
      wire::Value::Pair& pair = *pairs.add_pairs();
      TRY(encode(value.items[i], *pair.mutable_key()));
      TRY(encode(value.items[i + 1], *pair.mutable_value()));
    }
  } else if (type.kind == TypeKind::list || type.kind == TypeKind::tuple) {
    wire::Value::Items& items =
        type.kind == TypeKind::list ? *immediate.mutable_list() : *immediate.mutable_tuple();
    for (const Value& item : value.items) TRY(encode(item, *items.add_items()));
  } else if (type.element == DataType::string) {
    wire::Elements::Strings& strings = *immediate.mutable_tensor()->mutable_strings();
    for (const std::string& text : value.strings) strings.add_values(text);
  } else {
    encode_numbers(type.element, TRY(constant_data(program_, value)), *immediate.mutable_tensor());
  }
  return {};
}

Status Encoder::place_blob(const Value& value, wire::Value::Blob& to) {
  const fs::path file = TRY(place_in_package(value.blob->path));
  MappedFile data = TRY(blob_bytes(program_, value));
  const auto [entry, is_new] =
      offsets_.try_emplace({value.blob->path, value.blob->offset, value.type.element});
  if (is_new) entry->second = files_[file].add(value.type, std::move(data));
  to.set_path("@model_path/" + file.string());
  to.set_offset(entry->second);
  return {};
}

}  // namespace wattlab::mil
