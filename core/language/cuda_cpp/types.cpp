#include "core/language/cuda_cpp/types.h"

#include <algorithm>
#include <array>

#include "core/base/text.h"
#include "core/language/cuda_cpp/tokens.h"

namespace wattlab::lab {
namespace {

struct NumberType {
  /// Without spaces.
  std::string_view name;
  std::string_view element;
  /// What its vectors' names start with.
  std::string_view vector;
};

constexpr auto number_types = std::to_array<NumberType>({
    {"float", "f32", "float"},
    {"double", "f64", "double"},
    {"__half", "f16", "__half"},
    {"__nv_bfloat16", "bf16", "__nv_bfloat16"},
    {"c10::Half", "f16"},
    {"c10::BFloat16", "bf16"},
    {"__nv_fp8_e4m3", "e4m3"},
    {"__nv_fp8_e5m2", "e5m2"},
    {"bool", "bool"},
    {"char", "i8", "char"},
    {"signedchar", "i8"},
    {"unsignedchar", "u8", "uchar"},
    {"short", "i16", "short"},
    {"unsignedshort", "u16", "ushort"},
    {"int", "i32", "int"},
    {"unsignedint", "u32", "uint"},
    {"long", "i64", "long"},
    {"unsignedlong", "u64", "ulong"},
    {"longlong", "i64", "longlong"},
    {"unsignedlonglong", "u64", "ulonglong"},
});

struct CppType {
  std::optional<ElementType> element;
  /// The elements in a vector or an array.
  std::int64_t count = 1;
  int pointers = 0;
};

CppType read_type(std::string_view text) {
  CppType type;
  std::string name;
  const std::vector<CppToken> tokens = tokenize_cpp(text);
  int angles = 0;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const CppToken& token = tokens[i];
    if (token.is("<") || token.is(">")) angles += token.is("<") ? 1 : -1;
    if (angles > 0) continue;
    if (token.is("*")) {
      ++type.pointers;
    } else if (token.is("[") && i + 1 < tokens.size()) {
      const auto length = parse_integer<std::uint16_t>(tokens[++i].text).value_or(1);
      type.count = std::min<std::int64_t>(type.count * length, UINT16_MAX);
    } else if (!token.is("const") && !token.is("volatile") && !token.is("restrict") &&
               !token.is("(") && !token.is(")") && !token.is("]")) {
      name += token.text;
    }
  }
  for (const auto& [number, element, vector] : number_types) {
    const bool is_vector = !vector.empty() && name.starts_with(vector) &&
                           name.size() == vector.size() + 1 && name.back() >= '1' &&
                           name.back() <= '4';
    if (name != number && !is_vector) continue;
    type.element = parse_element_type(element);
    if (is_vector) type.count *= name.back() - '0';
  }
  return type;
}

void make_pointer(const CppType& type, Parameter& parameter) {
  constexpr std::int64_t usual_struct_bytes = 64;
  parameter = {.name = parameter.name,
               .passing = Passing::buffer,
               .location = parameter.location,
               .pointee_bytes = std::max<std::int64_t>(parameter.pointee_bytes,
                                                       type.element ? 1 : usual_struct_bytes)};
  if (!type.element || type.pointers > 1) return;
  const auto size = static_cast<std::int64_t>(size_of(*type.element));
  parameter.type = type.element;
  parameter.pointee_bytes = std::max(parameter.pointee_bytes, size * type.count);
  parameter.any_sign = !is_float(*type.element);
  // NumPy lacks some of the small floats, so their bits come as integers.
  parameter.any_kind = parameter.any_sign || size < 4;
  // Bytes and vectors are how kernels move data of any type.
  parameter.any_type = size == 1 || type.count > 1;
}

}  // namespace

std::vector<std::string> parameter_types(std::string_view function) {
  const std::vector<CppToken> tokens = tokenize_cpp(function);
  std::vector<std::string> types;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (!tokens[i].is("(")) continue;
    const std::size_t open = std::exchange(i, closing(tokens, i));
    types.clear();
    for (const CppTokens part :
         split_list(CppTokens(tokens).subspan(open + 1, i - open - 1), true)) {
      if (!part.empty())
        types.emplace_back(part.front().text.data(), std::to_address(part.back().text.end()));
    }
  }
  return types;
}

std::optional<ElementType> element_type_of(std::string_view type) {
  const CppType read = read_type(type);
  return read.pointers == 0 ? read.element : std::nullopt;
}

void apply_type(std::string_view type, Parameter& parameter) {
  const CppType read = read_type(type);
  const bool wide = parameter.passing == Passing::scalar_or_buffer;
  if (read.pointers > 0) {
    if (wide || parameter.passing == Passing::buffer) make_pointer(read, parameter);
    return;
  }
  if (!read.element || read.count > 1 || read.element == ElementType::boolean || !parameter.type)
    return;
  // The small floats are structs to the compiler.
  const bool is_struct = parameter.passing == Passing::bytes;
  if (!is_struct && size_of(*parameter.type) != size_of(*read.element)) return;
  parameter.passing = Passing::scalar;
  parameter.type = read.element;
  parameter.shape = Shape{};
  parameter.any_sign = !is_float(*read.element);
  parameter.any_kind = is_struct;
}

}  // namespace wattlab::lab
