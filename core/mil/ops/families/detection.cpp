#include "core/mil/ops/table.h"

namespace wattlab::mil {

using namespace ir;

namespace {

/// The intersection over the union of two boxes, each given by its centre and its size.
Scalar overlap(const Array& boxes, const Scalar& batch, const Scalar& one, const Scalar& other) {
  Scalar common = 1.0;
  Scalar area = 1.0;
  Scalar other_area = 1.0;
  for (int axis = 0; axis < 2; ++axis) {
    const Scalar size = abs(boxes({batch, one, axis + 2}));
    const Scalar other_size = abs(boxes({batch, other, axis + 2}));
    const Scalar centre = boxes({batch, one, axis});
    const Scalar other_centre = boxes({batch, other, axis});
    const Scalar high = min(centre + 0.5 * size, other_centre + 0.5 * other_size);
    const Scalar low = max(centre - 0.5 * size, other_centre - 0.5 * other_size);
    common = common * max(high - low, 0);
    area = area * size;
    other_area = other_area * other_size;
  }
  return select(common > 0, common / (area + other_area - common), 0);
}

/// For each batch, the boxes that are kept, best first, and then −1. Each turn of a loop takes the
/// best box that is left and drops those that overlap it.
Array kept_boxes(const Op& op, const Array& boxes, const Array& scores) {
  Graph& graph = op.graph();
  const Shape all{boxes.dim(0), boxes.dim(1)};
  const std::int64_t most = op.positive("max_boxes");
  const Array score = reshape(reduce_axes(scores, {2}, Reduction::max), all);
  const Array label = reshape(position_of(Reduction::max, scores, 2, ElementType::i32), all);
  const Array best_of_all = position_of(Reduction::max, score, 1, ElementType::i32);
  // Core ML keeps the best box even where none reaches the threshold.
  const Array candidates = graph.compute(ElementType::i32, all, [&](const Index& i) {
    return (score(i) >= op.scalar("score_threshold", -infinity)) | equal(i[1], best_of_all(i));
  });

  enum { left, kept, turn };
  const auto goes_on = [&](const Arrays& now) {
    const Array any = reshape(reduce_axes(now[left], {0, 1}, Reduction::max), {});
    return filled(graph, ElementType::boolean, {}, (now[turn]({}) < most) & (any({}) > 0));
  };
  const auto take_best = [&](const Arrays& now) {
    const auto is_left = [&](const Index& i) { return now[left](i) > 0; };
    const Array top =
        reduce_axes(graph, score.type(), all, {1}, Reduction::max,
                    [&](const Index& i) { return select(is_left(i), score(i), -infinity); });
    const Array best = reduce_axes(
        graph, ElementType::i32, all, {1}, Reduction::min,
        [&](const Index& i) { return select(is_left(i) & !(score(i) < top(i)), i[1], all[1]); });
    const Array still_left = graph.compute(ElementType::i32, all, [&](const Index& i) {
      const Scalar rivals =
          op.flag("per_class_suppression") ? equal(label(i), label({i[0], best(i)})) : true;
      const Scalar overlaps = overlap(boxes, i[0], i[1], best(i)) > op.scalar("iou_threshold");
      return is_left(i) & !(equal(i[1], best(i)) | (rivals & overlaps));
    });
    const Array longer = graph.update(now[kept], {all[0]}, [&](const Index& i, const Array&) {
      const Scalar box = best({i[0], 0});
      return Write{{i[0], now[turn]({})}, select(box < all[1], box, -1)};
    });
    return Arrays{still_left, longer, filled(graph, ElementType::i32, {}, now[turn]({}) + 1)};
  };
  return graph.loop({candidates, filled(graph, ElementType::i32, {all[0], most}, -1),
                     filled(graph, ElementType::i32, {}, 0)},
                    goes_on, take_best)[kept];
}

Produced non_maximum_suppression(const Op& op) {
  const bool boxes_last = op.opset() >= 17;
  const auto arranged = [&](const Array& x) { return boxes_last ? transpose(x, {0, 2, 1}) : x; };
  for (const char* name : {"boxes", "scores"}) expect_rank(name, op.floats(name), 3, 3);
  const Array boxes = arranged(op.floats("boxes"));
  const Array scores = arranged(op.floats("scores"));
  if (boxes.shape() != replaced(scores.shape(), 2, 4) || scores.size() == 0) {
    refuse("boxes is {} and scores is {}, but they must be {}",
           format_shape(op.array("boxes").shape()), format_shape(op.array("scores").shape()),
           boxes_last ? "[n, 4, B] and [n, K, B]" : "[n, B, 4] and [n, B, K]");
  }
  const Array kept = kept_boxes(op, boxes, scores);
  const auto rows_of = [&](const Array& x) {
    return arranged(
        op.graph().compute(x.type(), replaced(x.shape(), 1, kept.dim(1)), [&](const Index& i) {
          const Scalar box = kept({i[0], i[1]});
          return select(box >= 0, x({i[0], box, i[2]}), 0);
        }));
  };
  Arrays outputs{rows_of(boxes), rows_of(scores), kept};
  if (boxes_last) return outputs;
  outputs.push_back(
      op.graph().reduce(ElementType::i32, {kept.dim(0)}, Reduction::sum, {kept.dim(1)},
                        [&](const Index& i, const Index& k) { return kept({i[0], k[0]}) >= 0; }));
  return outputs;
}

constexpr OpRow rows[] = {
    {"non_maximum_suppression",
     "boxes scores iou_threshold max_boxes score_threshold? per_class_suppression?",
     non_maximum_suppression,
     "The boxes are the last axis from ios17. The best box is kept even below the threshold."},
};

}  // namespace

OpRows detection_ops() { return rows; }

}  // namespace wattlab::mil
