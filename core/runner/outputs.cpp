#include "core/runner/outputs.h"

#include <algorithm>

#include "core/experiment/content.h"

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

Result<Tensor> expected_values(const Content& expect, const Tensor& got, const Params& params) {
  if (expect.kind != ContentKind::file) return generate(expect, got.type(), got.shape(), params, 0);
  Tensor want = TRY(load_content_file(expect, params));
  if (got.type() == ElementType::bf16 && want.type() == ElementType::u16) {
    return want.viewed_as(ElementType::bf16, want.shape());
  }
  return want;
}

}  // namespace

Result<Output> examine_output(Tensor data, const ValueSpec& spec, const Params& params,
                              bool any_sign) {
  Output output{.name = spec.name, .view = spec.view, .tolerance = spec.tolerance};
  if (spec.expect) {
    Tensor want = TRY(expected_values(*spec.expect, data, params));
    if (any_sign && kind_of(data.type()) == ElementKind::signed_integer &&
        kind_of(want.type()) == ElementKind::unsigned_integer &&
        size_of(data.type()) == size_of(want.type())) {
      data = TRY(data.viewed_as(want.type(), data.shape()));
    }
    const Result<Comparison> comparison = compare(data, want, spec.tolerance);
    if (!comparison) {
      return fail(spec.expect->location, "{}: {}", spec.name, comparison.error().message());
    }
    output.comparison = *comparison;
    if (!comparison->matches()) output.expected = TRY(want.viewed_as(want.type(), data.shape()));
  }
  output.type = data.type();
  output.shape = data.shape();
  output.preview = preview_of(data);
  output.data = std::move(data);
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
