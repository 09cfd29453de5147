#include "core/mil/analysis/histogram.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/mil/ops/lowering.h"
#include "core/mil/weights.h"

namespace wattlab::mil {
namespace {

constexpr std::uint64_t most_expanded_elements = 16 << 20;
constexpr std::size_t most_constant_ops = 64;

/// In runs spread over the tensor, so that most of a mapped file stays unread.
template <typename Visit>
void for_each_sample(const Tensor& tensor, const Visit& visit) {
  constexpr std::size_t run = 4096;
  const std::size_t size = tensor.size();
  const std::size_t step = run * ((size + Histogram::most_samples - 1) / Histogram::most_samples);
  for (std::size_t start = 0; start < size; start += step) {
    for (std::size_t i = start; i < std::min(size, start + run); ++i)
      visit(to_double(tensor.at(i)));
  }
}

/// The constant ops that `name` is made from, in the order of the text.
std::vector<const Operation*> ancestry(const Scope& scope, std::string_view name) {
  std::set<const Operation*> found;
  std::vector<std::string_view> pending{name};
  while (!pending.empty() && found.size() < most_constant_ops) {
    const Definition* definition = scope.find(pending.back());
    pending.pop_back();
    const Operation* maker = definition != nullptr ? definition->operation : nullptr;
    if (maker == nullptr || !is_constant(*maker) || !found.insert(maker).second) continue;
    for (const Input& input : maker->inputs) {
      for (const Operand& operand : input.operands) pending.emplace_back(operand.name);
    }
  }
  std::vector<const Operation*> ordered(found.begin(), found.end());
  std::ranges::sort(ordered, {}, &Operation::position);
  return ordered;
}

Result<Tensor> expand(const Program& program, const Function& constants) {
  const auto work_out = [](std::span<const ir::Node* const> roots, ir::Known& known) {
    if (!ir::interpret(roots, known, 1e9)) ir::refuse("it takes too long to expand");
  };
  Lowered lowered = TRY(Lowering(program, constants).lower({}, {}, work_out));
  const ir::Node* node = lowered.results.at(0).array.node();
  try {
    work_out(std::span(&node, 1), lowered.known);
  } catch (const ir::Refusal&) {
    return fail("the weights cannot be expanded");
  }
  return lowered.known.at(node);
}

}  // namespace

Histogram histogram_of(const Tensor& tensor) {
  Histogram histogram{.sampled = tensor.size() > Histogram::most_samples};
  double finite = 0;
  double sum = 0;
  for_each_sample(tensor, [&](double value) {
    ++histogram.samples;
    if (!std::isfinite(value)) {
      ++histogram.not_finite;
      return;
    }
    histogram.least = finite == 0 ? value : std::min(histogram.least, value);
    histogram.greatest = finite == 0 ? value : std::max(histogram.greatest, value);
    histogram.zeros += value == 0 ? 1 : 0;
    sum += value;
    ++finite;
  });
  if (finite == 0) return histogram;
  histogram.mean = sum / finite;
  // Halved, so that the span of two huge values stays finite.
  const double span = histogram.greatest / 2 - histogram.least / 2;
  const std::size_t bins = histogram.bins.size();
  double squares = 0;
  for_each_sample(tensor, [&](double value) {
    if (!std::isfinite(value)) return;
    squares += (value - histogram.mean) * (value - histogram.mean);
    const double place = span > 0 ? (value / 2 - histogram.least / 2) / span : 0.5;
    ++histogram.bins.at(std::min(bins - 1, static_cast<std::size_t>(place * bins)));
  });
  histogram.deviation = std::sqrt(squares / finite);
  return histogram;
}

Result<Weights> weights_of(const Program& program, const Function& function, const Scope& scope,
                           const Operand& operand) {
  if (const Value* literal = scope.literal_of(operand)) {
    return Weights{TRY(constant_data(program, *literal))};
  }
  Function constants{.opset = function.opset, .body = {.results = {operand}}};
  const Value* largest = nullptr;
  for (const Operation* operation : ancestry(scope, operand.name)) {
    constants.body.operations.push_back(*operation);
    for_each_literal(*operation, [&](const Value& value) {
      if (!largest || value.type.element_count() > largest->type.element_count()) largest = &value;
    });
  }
  if (largest == nullptr) return fail("'{}' is not a constant", operand.name);
  if (scope.type_of(operand)->element_count() <= most_expanded_elements) {
    if (auto expanded = expand(program, constants)) return Weights{std::move(*expanded)};
  }
  return Weights{TRY(constant_data(program, *largest)), true};
}

}  // namespace wattlab::mil
