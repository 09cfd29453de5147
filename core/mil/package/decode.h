#pragma once

#include "core/mil/program.h"

namespace wattlab::mil {

/// Large tensors that a protobuf holds itself would swamp its text, so they move to a weights file
/// of this name, which exists only in memory.
inline constexpr std::string_view embedded_weights_path = "@model_path/weights/embedded.bin";

/// The program in a Core ML protobuf, with no source or positions yet.
Result<Program> decode_model(std::span<const std::byte> bytes);

/// The refusal of a model, or of a pipeline's stage, that is no ML program.
Failed not_a_program(std::string_view subject);

}  // namespace wattlab::mil
