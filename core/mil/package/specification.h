#pragma once

#include <algorithm>

#include "core/mil/program.h"
#include "model.pb.h"

// What reading and writing a Core ML protobuf share.

namespace wattlab::mil {

template <typename Message>
using Repeated = google::protobuf::RepeatedPtrField<Message>;

inline constexpr auto wire_types = std::to_array<std::pair<int, DataType>>({
    {1, DataType::boolean},  {2, DataType::string},  {10, DataType::fp16},
    {11, DataType::fp32},    {12, DataType::fp64},   {13, DataType::bf16},
    {21, DataType::int8},    {22, DataType::int16},  {23, DataType::int32},
    {24, DataType::int64},   {25, DataType::int4},   {31, DataType::uint8},
    {32, DataType::uint16},  {33, DataType::uint32}, {34, DataType::uint64},
    {35, DataType::uint4},   {36, DataType::uint2},  {37, DataType::uint1},
    {38, DataType::uint6},   {39, DataType::uint3},  {40, DataType::fp8e4m3fn},
    {41, DataType::fp8e5m2},
});

/// 7 for ios17, whose opset the protobuf calls CoreML7. The two kept in step up to iOS 26.
inline int opset_number(const Function& function) {
  return std::clamp(function.ios_version() - 10, 5, 9);
}

/// Fields that Wattlab does not know are kept, and written back.
Status parse_specification(std::span<const std::byte> bytes, wire::Model& model);
Result<std::string> identifier(const std::string& name);

struct WireStage {
  /// The pipeline's own name for it if that can name a function, and otherwise "model0", ….
  std::string name;
  wire::Model* model = nullptr;
};

/// Those of a pipeline, with nested pipelines flattened. Any other model has none.
std::vector<WireStage> stages_of(wire::Model& model);

/// A pipeline's stage of the type NonMaximumSuppression, written in MIL. Adds its thresholds to
/// `inputs` as defaults.
Result<Function> suppression_function(const WireStage& stage, InputDescriptions& inputs);

}  // namespace wattlab::mil
