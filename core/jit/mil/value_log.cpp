#include "core/jit/mil/value_log.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/jit/mil/stage.h"
#include "core/mil/ops/lowering.h"

namespace wattlab::jit {

using namespace mil::ir;

namespace {

/// Of all ops together, kept from the launch in f32: 512 MiB.
constexpr std::int64_t most_reference_elements = std::int64_t{1} << 27;

std::optional<ValueRange> finite_range(const Spread& spread) {
  return spread.min <= spread.max ? std::optional(ValueRange{spread.min, spread.max})
                                  : std::nullopt;
}

}  // namespace

void ValueLog::prepare(mil::Lowering& lowering) { lowering.round_on_request(flag_); }

void ValueLog::attach(mil::Lowered& lowered, const GraphSlice& slice,
                      const StageCompiler& compiler) {
  // A shape that follows from values stays as it is with rounding, so that the launches line up.
  lowered.decisive.erase(flag_);
  slots_.clear();
  ops_.clear();
  const Nodes needed = schedule(slice.roots(), 0, slice.is_given);
  std::map<std::size_t, const Node*> nodes;
  for (const mil::LoweredOp& op : lowered.ops) {
    std::vector<const Slot*> outputs;
    for (const Array& output : op.outputs) {
      const Node* node = storage_of(output.node());
      const bool is_unused = node->depends_on_input && !slice.is_given(*node) &&
                             !std::ranges::binary_search(needed, node->id, {}, &Node::id);
      // Indices have a range of their own, which would hide that of the values.
      if (is_unused || (!outputs.empty() && is_float(node->type) != is_float(outputs[0]->type)))
        continue;
      nodes[node->id] = node;
      outputs.push_back(
          &slots_.try_emplace(node->id, Slot{node->stored, output.size()}).first->second);
    }
    if (!outputs.empty()) ops_.emplace_back(op.operation, std::move(outputs));
  }

  Nodes constants;
  observed_.clear();
  computed_.clear();
  for (const auto& [id, node] : nodes) {
    if (const auto* input = std::get_if<Input>(&node->form)) {
      slots_[id].argument = input->number;
    } else if (node->depends_on_input) {
      observed_.push_back(node);
      computed_.push_back(&slots_[id]);
    } else {
      constants.push_back(node);
    }
  }
  compiler.evaluate(constants, lowered.known);
  for (const Node* node : constants) slots_[node->id].constant = lowered.known.at(node);
  share_out_references();
}

/// Only the largest outputs are sampled, and no more thinly than they have to be.
void ValueLog::share_out_references() {
  const auto kept = [&](std::int64_t most_each) {
    std::int64_t count = 0;
    for (const Slot* slot : computed_) count += std::min(slot->size, most_each);
    return count;
  };
  std::int64_t most_each = most_reference_elements;
  while (kept(most_each) > most_reference_elements) most_each /= 2;
  // One block is given huge pages, whose first use costs far less.
  references_ = or_refuse(Tensor::zeros(ElementType::f32, {kept(most_each)}));
  auto* next = reinterpret_cast<float*>(references_.mutable_bytes().data());
  for (Slot* slot : computed_) {
    if (slot->size == 0) continue;
    // A stride that shares a factor with a dimension would miss whole channels.
    slot->stride = (slot->size + most_each - 1) / most_each;
    while (std::gcd(slot->stride, slot->size) != 1) ++slot->stride;
    slot->reference = {next, (slot->size + slot->stride - 1) / slot->stride};
    next += slot->reference.size();
  }
}

void ValueLog::start(Pass pass, std::span<const Argument> arguments) {
  pass_ = pass;
  next_ = 0;
  if (pass == Pass::rounded) return;
  for (auto& [id, slot] : slots_) {
    if (!slot.argument && !slot.constant) continue;
    const Tensor& values = slot.constant ? *slot.constant : arguments[*slot.argument].data;
    slot.f32 = slot.rounded = spread_of(values);
  }
}

void ValueLog::observe(const std::byte* elements) {
  Slot& slot = *computed_[next_++];
  const std::span bytes(elements, slot.size * size_of(slot.type));
  record(slot, Tensor::view_of(slot.type, {slot.size}, bytes, nullptr).value());
}

void ValueLog::record(Slot& slot, const Tensor& values) const {
  (pass_ == Pass::f32 ? slot.f32 : slot.rounded) = spread_of(values);
  const Tensor floats =
      values.type() == ElementType::f32 ? values : values.converted_to(ElementType::f32).value();
  std::span all(reinterpret_cast<const float*>(floats.bytes().data()), floats.size());
  std::vector<float> sample;
  if (slot.stride > 1) {
    for (std::size_t i = 0; i < all.size(); i += slot.stride) sample.push_back(all[i]);
    all = sample;
  }
  if (pass_ == Pass::f32) {
    std::ranges::copy(all, slot.reference.begin());
  } else {
    slot.distance = distance_of(all, slot.reference);
  }
}

std::vector<std::pair<const mil::Operation*, Layer>> ValueLog::layers() const {
  std::vector<std::pair<const mil::Operation*, Layer>> all;
  for (const auto& [operation, outputs] : ops_) {
    Layer layer{std::string(operation->name()), operation->kind, operation->position.line};
    Slot whole;
    for (const Slot* slot : outputs) {
      whole.rounded.add(slot->rounded);
      whole.f32.add(slot->f32);
      whole.distance.squared_error += slot->distance.squared_error * slot->stride;
      whole.distance.squared_size += slot->distance.squared_size * slot->stride;
      layer.is_sampled = layer.is_sampled || slot->stride > 1;
    }
    layer.range = finite_range(whole.rounded);
    layer.nonfinite = whole.rounded.nonfinite;
    layer.range_in_f32 = finite_range(whole.f32);
    layer.nonfinite_in_f32 = whole.f32.nonfinite;
    const auto [error, size] = whole.distance;
    if (error > 0) layer.drift = std::sqrt(error / size);
    if (layer.overflows()) layer.drift = infinity;
    all.emplace_back(operation, std::move(layer));
  }
  return all;
}

}  // namespace wattlab::jit
