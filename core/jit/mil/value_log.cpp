#include "core/jit/mil/value_log.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <numeric>

#include "core/jit/mil/stage.h"
#include "core/mil/ops/lowering.h"

namespace wattlab::jit {

using namespace mil::ir;

namespace {

/// Of all ops together, kept from the launch in f32: 512 MiB.
constexpr std::int64_t most_reference_elements = std::int64_t{1} << 27;

template <typename T>
T element_of(std::span<const std::byte> bytes, std::size_t index) {
  T value;
  std::memcpy(&value, bytes.data() + index * sizeof value, sizeof value);
  return value;
}

/// In lanes, which the compiler makes vectors of.
template <typename T>
ValueLog::Spread spread_of(std::span<const std::byte> bytes) {
  constexpr std::size_t lanes = 16;
  constexpr T endless = std::numeric_limits<T>::infinity();
  std::array<T, lanes> low;
  std::array<T, lanes> high;
  std::array<std::uint32_t, lanes> nonfinite{};
  low.fill(endless);
  high.fill(-endless);
  const auto take = [&](std::size_t lane, T x) {
    const bool is_finite = std::abs(x) < endless;
    low[lane] = std::min(low[lane], is_finite ? x : endless);
    high[lane] = std::max(high[lane], is_finite ? x : -endless);
    nonfinite[lane] += is_finite ? 0 : 1;
  };
  const std::size_t size = bytes.size() / sizeof(T);
  std::size_t next = 0;
  for (; next + lanes <= size; next += lanes) {
    for (std::size_t lane = 0; lane < lanes; ++lane) take(lane, element_of<T>(bytes, next + lane));
  }
  for (; next < size; ++next) take(0, element_of<T>(bytes, next));
  return {std::ranges::min(low), std::ranges::max(high),
          std::accumulate(nonfinite.begin(), nonfinite.end(), std::uint64_t{0})};
}

ValueLog::Spread spread_of(const Tensor& values) {
  return is_float(values.type())
             ? spread_of<float>(values.converted_to(ElementType::f32).value().bytes())
             : spread_of<double>(values.converted_to(ElementType::f64).value().bytes());
}

std::optional<ValueRange> finite_range(const ValueLog::Spread& spread) {
  return spread.min <= spread.max ? std::optional(ValueRange{spread.min, spread.max})
                                  : std::nullopt;
}

}  // namespace

void ValueLog::Spread::add(const Spread& more) {
  *this = {std::min(min, more.min), std::max(max, more.max), nonfinite + more.nonfinite};
}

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
  choose_strides();
}

/// Only the largest outputs are sampled, and no more thinly than they have to be.
void ValueLog::choose_strides() {
  const auto kept = [&](std::int64_t most_each) {
    std::int64_t count = 0;
    for (const Slot* slot : computed_) count += std::min(slot->size, most_each);
    return count;
  };
  std::int64_t most_each = most_reference_elements;
  while (kept(most_each) > most_reference_elements) most_each /= 2;
  for (Slot* slot : computed_) {
    // A stride that shares a factor with a dimension would miss whole channels.
    slot->stride = (slot->size + most_each - 1) / most_each;
    while (std::gcd(slot->stride, slot->size) != 1) ++slot->stride;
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
  const Tensor floats = values.converted_to(ElementType::f32).value();
  const std::span<const std::byte> bytes = floats.bytes();
  (pass_ == Pass::f32 ? slot.f32 : slot.rounded) = spread_of(values);
  if (pass_ == Pass::f32) {
    slot.reference.resize((slot.size + slot.stride - 1) / slot.stride);
    for (std::size_t i = 0; i < slot.reference.size(); ++i) {
      slot.reference[i] = element_of<float>(bytes, i * slot.stride);
    }
    return;
  }
  double error = 0;
  double reference = 0;
  const std::vector<float> wanted = std::exchange(slot.reference, {});
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    const double got = element_of<float>(bytes, i * slot.stride);
    const double want = wanted[i];
    if (std::isfinite(want)) {
      error += (got - want) * (got - want);
      reference += want * want;
    } else if (got != want && !(std::isnan(got) && std::isnan(want))) {
      error = infinity;
    }
  }
  slot.squared_error = std::isnan(error) ? infinity : error;
  slot.squared_reference = reference;
}

std::vector<std::pair<const mil::Operation*, Layer>> ValueLog::layers() const {
  std::vector<std::pair<const mil::Operation*, Layer>> all;
  for (const auto& [operation, outputs] : ops_) {
    Layer layer{std::string(operation->name()), operation->kind, operation->position.line};
    Slot whole;
    for (const Slot* slot : outputs) {
      whole.rounded.add(slot->rounded);
      whole.f32.add(slot->f32);
      whole.squared_error += slot->squared_error * slot->stride;
      whole.squared_reference += slot->squared_reference * slot->stride;
      layer.is_sampled = layer.is_sampled || slot->stride > 1;
    }
    layer.range = finite_range(whole.rounded);
    layer.nonfinite = whole.rounded.nonfinite;
    layer.range_in_f32 = finite_range(whole.f32);
    layer.nonfinite_in_f32 = whole.f32.nonfinite;
    if (whole.squared_error > 0)
      layer.drift = std::sqrt(whole.squared_error / whole.squared_reference);
    if (layer.overflows()) layer.drift = infinity;
    all.emplace_back(operation, std::move(layer));
  }
  return all;
}

}  // namespace wattlab::jit
