#include "core/mil/package/specification.h"

#include <climits>
#include <set>

#include "core/mil/pipeline.h"
#include "core/mil/text/tokens.h"

namespace wattlab::mil {
namespace {

wire::Pipeline* pipeline_of(wire::Model& model) {
  if (model.has_pipeline_classifier()) return model.mutable_pipeline_classifier()->mutable_held();
  if (model.has_pipeline_regressor()) return model.mutable_pipeline_regressor()->mutable_held();
  return model.has_pipeline() ? model.mutable_pipeline() : nullptr;
}

void add_stages(wire::Pipeline& pipeline, std::vector<WireStage>& stages) {
  for (int i = 0; i < pipeline.stages_size(); ++i) {
    wire::Model* stage = pipeline.mutable_stages(i);
    if (wire::Pipeline* inner = pipeline_of(*stage)) {
      add_stages(*inner, stages);
    } else {
      stages.push_back({i < pipeline.names_size() ? pipeline.names(i) : "", stage});
    }
  }
}

}  // namespace

Status parse_specification(std::span<const std::byte> bytes, wire::Model& model) {
  if (as_chars(bytes).starts_with("version https://git-lfs")) {
    return fail("this is a Git LFS pointer, not the model; fetch it with `git lfs pull`");
  }
  if (bytes.size() > INT_MAX) return fail("a Core ML protobuf cannot be larger than 2 GiB");
  if (!model.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) ||
      !(model.has_specification_version() || model.has_program())) {
    return fail("this is not a Core ML model, or it is cut off or nested absurdly deep");
  }
  return {};
}

Result<std::string> identifier(const std::string& name) {
  if (!is_identifier(name)) return fail("{:?} is not a valid MIL name", name.substr(0, 80));
  return name;
}

std::vector<WireStage> stages_of(wire::Model& model) {
  std::vector<WireStage> stages;
  if (wire::Pipeline* pipeline = pipeline_of(model)) add_stages(*pipeline, stages);
  std::set<std::string> taken{std::string(whole_pipeline)};
  for (std::size_t i = 0; i < stages.size(); ++i) {
    std::string& name = stages[i].name;
    if (!is_identifier(name) || taken.contains(name)) name = fmt::format("model{}", i);
    while (!taken.insert(name).second) name += '_';
  }
  return stages;
}

}  // namespace wattlab::mil
