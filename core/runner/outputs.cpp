#include "core/runner/outputs.h"

#include <algorithm>

#include "core/experiment/content.h"
#include "core/tensor/npy.h"

namespace wattlab::lab {
namespace {

std::string preview_of(const Tensor& tensor) {
  constexpr std::size_t shown = 6;
  std::string text;
  for (std::size_t i = 0; i < std::min(shown, tensor.size()); ++i) {
    const Number element = tensor.at(i);
    text += i == 0 ? "" : ", ";
    text += is_float(tensor.type()) ? fmt::format("{:.5g}", to_double(element))
                                    : wattlab::to_string(element);
  }
  return tensor.size() > shown ? text + ", …" : text;
}

LazyTensor as_stored_for(ElementType type, LazyTensor want) {
  if (want.type == as_stored_in_npy(type)) want.type = type;
  return want;
}

Result<LazyTensor> expected_values(const Content& expect, const Tensor& got, const Params& params) {
  if (expect.kind != ContentKind::file)
    return generate_lazily(expect, got.type(), got.shape(), params, 0);
  return as_stored_for(got.type(), TRY(open_content_file(expect, params)));
}

/// A reference may give one number for all elements, and a matrix for a flat buffer or the reverse.
Result<LazyTensor> shaped_like(const Tensor& got, LazyTensor want) {
  if (want.shape.empty() && got.size() != 1) {
    return LazyTensor::repeating(TRY(want.collect()).at(0), want.type, got.shape());
  }
  const bool one_is_flat = got.shape().size() == 1 || want.shape.size() == 1;
  if (one_is_flat && got.size() * size_of(want.type) == TRY(byte_size(want.type, want.shape))) {
    want.shape = got.shape();
  }
  return want;
}

Output summarize(const Tensor& data, const ValueSpec& spec, Elements elements) {
  return {.name = spec.name,
          .type = data.type(),
          .shape = data.shape(),
          .view = spec.view,
          .preview = preview_of(data),
          .tolerance = spec.tolerance.value_or(Tolerance()),
          .data = elements == Elements::kept ? std::optional(data) : std::nullopt};
}

Result<Output> compare_output(Tensor data, const LazyTensor& want, const ValueSpec& spec,
                              bool any_sign, Elements elements) {
  if (any_sign && kind_of(data.type()) == ElementKind::signed_integer &&
      kind_of(want.type) == ElementKind::unsigned_integer &&
      size_of(data.type()) == size_of(want.type)) {
    data = TRY(data.viewed_as(want.type, data.shape()));
  }
  Output output = summarize(data, spec, elements);
  output.comparison = TRY(compare(data, want, output.tolerance));
  if (output.comparison->matches()) return output;
  if (elements == Elements::kept)
    output.expected = TRY(TRY(want.collect()).viewed_as(want.type, data.shape()));
  if (output.tolerance == Tolerance() && is_float(data.type())) {
    const Tolerance rounding = TRY(default_tolerance(data.type(), want));
    const auto& [index, got, wanted] = *output.comparison->worst;
    if (within(got, wanted, rounding) && TRY(compare(data, want, rounding)).matches()) {
      output.would_pass_with = rounding;
    }
  }
  return output;
}

}  // namespace

Result<Output> examine_output(const Tensor& data, const ValueSpec& spec, const Params& params,
                              bool any_sign, Elements elements) {
  if (!spec.expect) return summarize(data, spec, elements);
  const LazyTensor want = TRY(expected_values(*spec.expect, data, params));
  Result<Output> output = compare_output(data, want, spec, any_sign, elements);
  if (!output) return fail(spec.expect->location, "{}: {}", spec.name, output.error().message());
  return output;
}

Result<Output> examine_against(const Tensor& data, const ValueSpec& spec,
                               const Reference& reference, const RightValues& answer, bool any_sign,
                               Elements elements) {
  const LazyTensor want =
      TRY(shaped_like(data, as_stored_for(data.type(), TRY(open_npy(answer.path)))));
  // Two kernels may each have a scratch buffer of this name.
  const bool may_be_scratch =
      reference.function.empty() && spec.content && spec.content->kind == ContentKind::unstated;
  if (may_be_scratch && byte_size(data.type(), want.shape) != data.bytes().size())
    return examine_output(data, spec, {}, any_sign, elements);
  ValueSpec tolerant = spec;
  if (!spec.tolerance) tolerant.tolerance = TRY(default_tolerance(data.type(), want));
  Result<Output> output = compare_output(data, want, tolerant, any_sign, elements);
  if (!output) return fail(reference.location, "{}: {}", spec.name, output.error().message());
  output->reference = fs::path(reference.path).filename();
  return output;
}

Status check_expectation(const ValueSpec& spec, const Parameter& result, const Params& params) {
  if (!spec.expect) return {};
  if (result.type && result.shape && std::ranges::count(*result.shape, dynamic_size) == 0) {
    TRY(examine_output(TRY(Tensor::zeros(*result.type, *result.shape)), spec, params,
                       result.any_sign, Elements::dropped));
  } else if (spec.expect->kind == ContentKind::file) {
    TRY(open_content_file(*spec.expect, params));
  }
  return {};
}

}  // namespace wattlab::lab
