#pragma once

#include <string>

#include "core/base/files.h"
#include "core/mil/ane/chip.h"

namespace wattlab::mil {

enum class TemplateKind {
  /// A 1×1 convolution, with its weights in a file.
  convolution,
  /// A matrix product, with its weights as an input that can change between runs.
  dynamic_matmul,
};

struct TemplateRequest {
  static constexpr int max_size = 16384;

  TemplateKind kind = TemplateKind::convolution;
  int input_channels = 256;
  int output_channels = 256;
  int positions = 128;
  std::optional<Chip> chip;
};

/// Writes `model.mil`, and seeded random weights if it needs them, into `folder`. Gives the path of
/// `model.mil`. Existing files are not replaced.
Result<fs::path> write_template(const TemplateRequest& request, const fs::path& folder);

}  // namespace wattlab::mil
