#include "core/jit/mlir/host/abi.h"

#include <fmt/ranges.h>

#include <cctype>
#include <set>

namespace wattlab::jit {
namespace {

std::string c_type(ElementType type) {
  switch (type) {
    case ElementType::boolean:
      return "bool";
    case ElementType::e4m3:
    case ElementType::e5m2:
      return fmt::format("uint8_t /* {} */", to_string(type));
    case ElementType::f16:
      return "_Float16";
    case ElementType::bf16:
      return "__bf16";
    case ElementType::f32:
      return "float";
    case ElementType::f64:
      return "double";
    default:
      return fmt::format("{}int{}_t", kind_of(type) == ElementKind::unsigned_integer ? "u" : "",
                         size_of(type) * 8);
  }
}

std::string identifier(std::string name) {
  for (char& letter : name) {
    if (std::isalnum(static_cast<unsigned char>(letter)) == 0) letter = '_';
  }
  return name;
}

class HeaderWriter {
 public:
  explicit HeaderWriter(const Abi& abi) : abi_(abi), prefix_(identifier(abi.name)) {}

  /// Declares the type first if it is a new kind of memref.
  std::string type_of(const Slot& slot) {
    const ElementType stored = abi_.stored_type(slot);
    if (slot.parameter.passing == Passing::scalar) return c_type(stored);
    const std::optional<Shape>& shape = slot.parameter.shape;
    std::string name = shape ? fmt::format("{}_{}_{}d", prefix_, to_string(stored), shape->size())
                             : prefix_ + "_unranked";
    if (declared_.insert(name).second) declare(name, fields(stored, shape));
    return name;
  }

  std::string results_type() {
    if (abi_.results.size() == 1) return type_of(abi_.results.front());
    std::string members;
    for (std::size_t i = 0; i < abi_.results.size(); ++i) {
      members += fmt::format("  {} result{};\n", type_of(abi_.results[i]), i);
    }
    declare(prefix_ + "_results", members);
    return prefix_ + "_results";
  }

  const std::string& declarations() const { return declarations_; }

 private:
  std::string fields(ElementType type, const std::optional<Shape>& shape) const {
    if (!shape) return fmt::format("  int{}_t rank;\n  void* descriptor;\n", abi_.index_bits);
    std::string text = fmt::format("  {0}* allocated;\n  {0}* data;\n  int{1}_t offset;\n",
                                   c_type(type), abi_.index_bits);
    if (shape->empty()) return text;
    return text + fmt::format("  int{0}_t sizes[{1}];\n  int{0}_t strides[{1}];\n", abi_.index_bits,
                              shape->size());
  }

  void declare(const std::string& name, const std::string& members) {
    declarations_ += fmt::format("typedef struct {{\n{}}} {};\n\n", members, name);
  }

  const Abi& abi_;
  std::string prefix_;
  std::set<std::string> declared_;
  std::string declarations_;
};

}  // namespace

Signature Abi::signature() const {
  Signature signature{.name = name, .location = location};
  for (const Slot& slot : parameters) signature.parameters.push_back(slot.parameter);
  for (const Slot& slot : results) signature.results.push_back(slot.parameter);
  return signature;
}

ElementType Abi::stored_type(const Slot& slot) const {
  return slot.is_index && index_bits == 32 ? ElementType::i32 : *slot.parameter.type;
}

std::size_t Abi::lowered_parameter_count() const {
  std::size_t count = 0;
  for (const Slot& slot : parameters) {
    const Parameter& parameter = slot.parameter;
    if (parameter.passing == Passing::scalar) {
      count += 1;
    } else {
      count += parameter.shape ? 3 + 2 * parameter.shape->size() : 2;
    }
  }
  return count;
}

Shape row_major_strides(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis-- > 1;)
    strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

std::string c_header(const Abi& abi, const std::vector<std::string>& libraries) {
  HeaderWriter writer(abi);
  std::string returned = "void";
  std::vector<std::string> parameters;
  if (abi.results.size() == 1 && abi.results.front().parameter.passing == Passing::scalar) {
    returned = writer.results_type();
  } else if (!abi.results.empty()) {
    parameters.push_back(writer.results_type() + "* results");
  }
  for (const Slot& slot : abi.parameters) {
    const bool by_value = slot.parameter.passing == Passing::scalar;
    parameters.push_back(fmt::format("{}{} arg_{}", writer.type_of(slot), by_value ? "" : "*",
                                     identifier(slot.parameter.name)));
  }
  if (parameters.empty()) parameters.emplace_back("void");
  return fmt::format(
      "/* {}\n"
      " * Compiled for the processor that made it. Link with: {}\n"
      " * Arrays are dense and row-major, with strides in elements. Free the `allocated` pointer\n"
      " * of each array that is returned. */\n"
      "#pragma once\n\n#include <stdbool.h>\n#include <stdint.h>\n\n"
      "#ifdef __cplusplus\nextern \"C\" {{\n#endif\n\n"
      "{}{} _mlir_ciface_{}({});\n\n"
      "#ifdef __cplusplus\n}}\n#endif\n",
      to_string(abi.signature()), fmt::join(libraries, " "), writer.declarations(), returned,
      abi.name, fmt::join(parameters, ", "));
}

}  // namespace wattlab::jit
