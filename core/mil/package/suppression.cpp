#include <algorithm>

#include "core/mil/package/specification.h"
#include "core/mil/read.h"

namespace wattlab::mil {
namespace {

/// Unlike the op, the stage drops even the best box if it is below the threshold, and gives only
/// as many rows as it keeps.
constexpr std::string_view stage_text = R"(program(1.3) {{ func {name}<ios16>({parameters}) {{
  tensor<fp32, [1, ?, 4]> nms_boxes = expand_dims(x = {boxes}, axes = tensor<int32, [1]>([0]));
  tensor<fp32, [1, ?, {classes}]> nms_scores = expand_dims(x = {scores}, axes = tensor<int32, [1]>([0]));
  tensor<int32, [2]> nms_shape = shape(x = {boxes});
  int32 nms_given = gather(x = nms_shape, indices = int32(0), axis = int32(0));
  int32 nms_padded = maximum(x = nms_given, y = int32({fewest}));
  int32 nms_room = minimum(x = nms_padded, y = int32({most}));
  tensor<fp32, [1, ?, 4]> nms_best_boxes, tensor<fp32, [1, ?, {classes}]> nms_best_scores,
      tensor<int32, [1, ?]> nms_rows, tensor<int32, [1]> nms_count = non_maximum_suppression(
      boxes = nms_boxes, scores = nms_scores, iou_threshold = {iou}, score_threshold = {threshold},
      max_boxes = nms_room, per_class_suppression = bool({per_class}));
  fp32 nms_top = reduce_max(x = {scores}, keep_dims = bool(false));
  bool nms_any = greater_equal(x = nms_top, y = {threshold});
  tensor<fp32, [1, ?, 4]> nms_kept_boxes = select(cond = nms_any, a = nms_best_boxes, b = fp32(0));
  tensor<fp32, [1, ?, {classes}]> nms_kept_scores = select(cond = nms_any, a = nms_best_scores, b = fp32(0));
  tensor<int32, [1]> nms_kept = select(cond = nms_any, a = nms_count, b = int32(0));
  tensor<int32, [1]> nms_length = maximum(x = nms_kept, y = int32({fewest}));
  tensor<int32, [3]> nms_end = tile(x = nms_length, reps = tensor<int32, [1]>([3]));
  tensor<fp32, [?, {classes}]> {kept_scores} = slice_by_index(x = nms_kept_scores, {cut});
  tensor<fp32, [?, 4]> {kept_boxes} = slice_by_index(x = nms_kept_boxes, {cut});
}} -> ({kept_scores}, {kept_boxes}); }})";

constexpr std::string_view first_rows =
    "begin = tensor<int32, [3]>([0, 0, 0]), end = nms_end, "
    "end_mask = tensor<bool, [3]>([true, false, true]), "
    "squeeze_mask = tensor<bool, [3]>([true, false, false])";

/// "?" unless the description fixes that size.
std::string size_of_input(const wire::Interface& interface, const std::string& name, int axis) {
  const auto found = std::ranges::find(interface.inputs(), name, &wire::Feature::name);
  if (found == interface.inputs().end()) return "?";
  const wire::Feature::Array& array = found->kind().array();
  const bool is_fixed = array.sizes_size() == 2 && !array.has_ranges() && !array.has_choices();
  return is_fixed && array.sizes(axis) > 0 ? std::to_string(array.sizes(axis)) : "?";
}

/// The outputs' description may fix or bound their number of rows.
std::pair<std::int64_t, std::int64_t> row_limits(const wire::Interface& interface) {
  std::int64_t fewest = 0;
  std::int64_t most = INT32_MAX;
  for (const wire::Feature& output : interface.outputs()) {
    const wire::Feature::Array& array = output.kind().array();
    if (!array.ranges().ranges().empty()) {
      const wire::Feature::Range& rows = array.ranges().ranges(0);
      fewest = std::max(fewest, static_cast<std::int64_t>(rows.lowest()));
      if (rows.highest() > 0) most = std::min(most, rows.highest());
    } else if (!array.sizes().empty() && array.sizes(0) > 0) {
      fewest = most = array.sizes(0);
    }
  }
  return {std::min(fewest, most), most};
}

}  // namespace

Result<Function> suppression_function(const WireStage& stage, InputDescriptions& inputs) {
  const wire::Suppression& rule = stage.model->suppression();
  const wire::Interface& interface = stage.model->interface();
  const std::string scores = TRY(identifier(rule.scores()));
  const std::string boxes = TRY(identifier(rule.boxes()));
  const std::string classes = size_of_input(interface, scores, 1);
  std::string parameters = fmt::format("tensor<fp32, [{0}, {1}]> {2}, tensor<fp32, [{0}, 4]> {3}",
                                       size_of_input(interface, scores, 0), classes, scores, boxes);
  const auto limit = [&](const std::string& input, double usual) -> Result<std::string> {
    if (input.empty()) return fmt::format("fp32({})", usual);
    parameters += ", fp32 " + TRY(identifier(input));
    inputs[{stage.name, input}].default_value = usual;
    return input;
  };
  const std::string iou = TRY(limit(rule.iou_input(), rule.iou()));
  const std::string threshold = TRY(limit(rule.threshold_input(), rule.threshold()));
  const std::string kept_scores = TRY(identifier(rule.kept_scores()));
  const std::string kept_boxes = TRY(identifier(rule.kept_boxes()));
  const auto [fewest, most] = row_limits(interface);
  const bool per_class = rule.pick_top().per_class();
  using namespace fmt::literals;
  auto program = parse_program(
      {.text =
           fmt::format(fmt::runtime(stage_text), "name"_a = stage.name, "parameters"_a = parameters,
                       "scores"_a = scores, "boxes"_a = boxes, "classes"_a = classes, "iou"_a = iou,
                       "threshold"_a = threshold, "per_class"_a = per_class, "fewest"_a = fewest,
                       "most"_a = most, "kept_scores"_a = kept_scores, "kept_boxes"_a = kept_boxes,
                       "cut"_a = first_rows)});
  if (!program) return fail("the stage '{}': {}", stage.name, program.error().message());
  return std::move(program->functions.front());
}

}  // namespace wattlab::mil
