#include "core/mil/ops/table.h"

#include <algorithm>
#include <unordered_map>

#include "core/base/text.h"

namespace wattlab::mil {

std::span<const OpFamily> op_families() {
  static const OpFamily families[] = {
      {"Elementwise", elementwise_ops()},
      {"Activations", activation_ops()},
      {"Reductions", reduction_ops()},
      {"Shapes", shape_ops()},
      {"Slicing, joining and padding", slice_ops()},
      {"Making tensors", generator_ops()},
      {"Gather and scatter", gather_ops()},
      {"Sorting", sort_ops()},
      {"Detection", detection_ops()},
      {"Products and attention", linear_ops()},
      {"Convolutions and pools", convolution_ops()},
      {"Normalization", normalization_ops()},
      {"Resizing and sampling", resize_ops()},
      {"Recurrent", recurrent_ops()},
      {"Quantization and compressed weights", quantization_ops()},
      {"Control flow and state", control_ops()},
  };
  return families;
}

const OpRow* find_op(std::string_view kind) {
  static const auto rows = [] {
    std::unordered_map<std::string_view, const OpRow*> by_kind;
    for (const OpFamily& family : op_families()) {
      for (const OpRow& row : family.rows) by_kind[row.kind] = &row;
    }
    return by_kind;
  }();
  const auto found = rows.find(kind);
  return found == rows.end() ? nullptr : found->second;
}

void check_parameters(const OpRow& row, const Operation& operation) {
  std::vector<std::string_view> names = split(row.parameters, ' ');
  std::string_view missing;
  for (std::string_view& name : names) {
    if (name.ends_with('?')) {
      name.remove_suffix(1);
    } else if (missing.empty() && !operation.input(name) && !operation.attribute(name)) {
      missing = name;
    }
  }
  for (const Input& input : operation.inputs) {
    if (std::ranges::count(names, input.name) == 0) {
      ir::refuse("it has no parameter {}{}", input.name, did_you_mean(input.name, names));
    }
  }
  if (!missing.empty()) ir::refuse("{} is missing", missing);
}

}  // namespace wattlab::mil
