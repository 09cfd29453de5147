#pragma once

#include <span>
#include <string_view>

#include "core/mil/ops/op.h"

namespace wattlab::mil {

struct OpRow {
  std::string_view kind;
  /// Separated by spaces; `?` follows one that may be left out.
  std::string_view parameters;
  /// Checks the inputs and gives the outputs, and with them their shapes and types.
  Produced (*define)(const Op&);
  /// For the manual.
  std::string_view note;
};

using OpRows = std::span<const OpRow>;

struct OpFamily {
  std::string_view title;
  OpRows rows;
};

std::span<const OpFamily> op_families();
const OpRow* find_op(std::string_view kind);
/// Refuses a parameter that is missing or that the op does not have.
void check_parameters(const OpRow& row, const Operation& operation);

// One for each file in families/.
OpRows elementwise_ops();
OpRows activation_ops();
OpRows reduction_ops();
OpRows shape_ops();
OpRows slice_ops();
OpRows generator_ops();
OpRows gather_ops();
OpRows sort_ops();
OpRows detection_ops();
OpRows linear_ops();
OpRows convolution_ops();
OpRows normalization_ops();
OpRows resize_ops();
OpRows recurrent_ops();
OpRows quantization_ops();
OpRows control_ops();

}  // namespace wattlab::mil
