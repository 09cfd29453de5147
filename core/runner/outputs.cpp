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

/// An `.npy` file holds bf16 as u16.
Result<Tensor> as_stored_for(ElementType type, Tensor want) {
  if (type != ElementType::bf16 || want.type() != ElementType::u16) return want;
  return want.viewed_as(type, want.shape());
}

Result<Tensor> expected_values(const Content& expect, const Tensor& got, const Params& params) {
  if (expect.kind != ContentKind::file) return generate(expect, got.type(), got.shape(), params, 0);
  return as_stored_for(got.type(), TRY(load_content_file(expect, params)));
}

/// A reference may give one number for all elements, and a matrix for a flat buffer or the reverse.
Result<Tensor> shaped_like(const Tensor& got, const Tensor& want) {
  if (want.shape().empty() && got.size() != 1) {
    Tensor all = TRY(Tensor::zeros(want.type(), got.shape()));
    for (std::size_t i = 0; i < all.size(); ++i) all.set(i, want.at(0));
    return all;
  }
  const bool one_is_flat = got.shape().size() == 1 || want.shape().size() == 1;
  return one_is_flat && got.size() == want.size() ? want.viewed_as(want.type(), got.shape()) : want;
}

Output summarize(Tensor data, const ValueSpec& spec) {
  return {.name = spec.name,
          .type = data.type(),
          .shape = data.shape(),
          .view = spec.view,
          .preview = preview_of(data),
          .tolerance = spec.tolerance.value_or(Tolerance()),
          .data = std::move(data)};
}

Result<Output> compare_output(Tensor data, const Tensor& want, const ValueSpec& spec,
                              bool any_sign) {
  if (any_sign && kind_of(data.type()) == ElementKind::signed_integer &&
      kind_of(want.type()) == ElementKind::unsigned_integer &&
      size_of(data.type()) == size_of(want.type())) {
    data = TRY(data.viewed_as(want.type(), data.shape()));
  }
  Output output = summarize(data, spec);
  output.comparison = TRY(compare(data, want, output.tolerance));
  if (output.comparison->matches()) return output;
  output.expected = TRY(want.viewed_as(want.type(), data.shape()));
  if (output.tolerance == Tolerance() && is_float(data.type())) {
    const Tolerance rounding = default_tolerance(data.type(), want);
    const auto& [index, got, wanted] = *output.comparison->worst;
    if (within(got, wanted, rounding) && TRY(compare(data, want, rounding)).matches()) {
      output.would_pass_with = rounding;
    }
  }
  return output;
}

}  // namespace

Result<Output> examine_output(Tensor data, const ValueSpec& spec, const Params& params,
                              bool any_sign) {
  if (!spec.expect) return summarize(std::move(data), spec);
  const Tensor want = TRY(expected_values(*spec.expect, data, params));
  Result<Output> output = compare_output(std::move(data), want, spec, any_sign);
  if (!output) return fail(spec.expect->location, "{}: {}", spec.name, output.error().message());
  return output;
}

Result<Output> examine_against(Tensor data, const ValueSpec& spec, const Reference& reference,
                               const RightValues& answer, bool any_sign) {
  const Tensor want =
      TRY(shaped_like(data, TRY(as_stored_for(data.type(), TRY(read_npy(answer.path))))));
  ValueSpec tolerant = spec;
  if (!spec.tolerance) tolerant.tolerance = default_tolerance(data.type(), want);
  Result<Output> output = compare_output(std::move(data), want, tolerant, any_sign);
  if (!output) return fail(reference.location, "{}: {}", spec.name, output.error().message());
  output->reference = fs::path(reference.path).filename();
  return output;
}

Status check_expectation(const ValueSpec& spec, const Parameter& result, const Params& params) {
  if (!spec.expect) return {};
  if (result.type && result.shape && std::ranges::count(*result.shape, dynamic_size) == 0) {
    TRY(examine_output(TRY(Tensor::zeros(*result.type, *result.shape)), spec, params,
                       result.any_sign));
  } else if (spec.expect->kind == ContentKind::file) {
    TRY(load_content_file(*spec.expect, params));
  }
  return {};
}

}  // namespace wattlab::lab
