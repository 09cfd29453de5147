#include "core/mil/ane/templates.h"

#include <cmath>
#include <random>

#include "core/mil/ane/build_info.h"
#include "core/mil/blob_format.h"

namespace wattlab::mil {
namespace {

constexpr std::string_view convolution_function =
    R"(    func main<{opset}>(tensor<fp16, [1, {in}, 1, {n}]> x) {{
        tensor<fp16, [{out}, {in}, 1, 1]> w = const()[name = string("w"), val = tensor<fp16, [{out}, {in}, 1, 1]>(BLOBFILE(path = string("@model_path/weights/weight.bin"), offset = uint64(64)))];
        tensor<int32, [2]> ones = const()[name = string("ones"), val = tensor<int32, [2]>([1, 1])];
        tensor<int32, [4]> pad = const()[name = string("pad"), val = tensor<int32, [4]>([0, 0, 0, 0])];
        string valid = const()[name = string("valid"), val = string("valid")];
        int32 groups = const()[name = string("groups"), val = int32(1)];
        tensor<fp16, [1, {out}, 1, {n}]> y = conv(dilations = ones, groups = groups, pad = pad, pad_type = valid, strides = ones, weight = w, x = x)[name = string("y")];
    }} -> (y);
)";

constexpr std::string_view matmul_function =
    R"(    func main<{opset}>(tensor<fp16, [1, 1, {in}, {out}]> w, tensor<fp16, [1, 1, {n}, {in}]> x) {{
        bool no = const()[name = string("no"), val = bool(false)];
        tensor<fp16, [1, 1, {n}, {out}]> y = matmul(transpose_x = no, transpose_y = no, x = x, y = w)[name = string("y")];
    }} -> (y);
)";

std::string template_text(const TemplateRequest& request) {
  const bool convolution = request.kind == TemplateKind::convolution;
  const Dialect dialect =
      dialect_for(request.chip, convolution ? WeightSource::blob : WeightSource::input);
  const std::string function =
      fmt::format(fmt::runtime(convolution ? convolution_function : matmul_function),
                  fmt::arg("opset", dialect.opset), fmt::arg("in", request.input_channels),
                  fmt::arg("out", request.output_channels), fmt::arg("n", request.positions));
  return fmt::format("program({})\n{}\n{{\n{}}}\n", dialect.version, ane_build_info, function);
}

/// Scaled so that the outputs are about as large as the inputs.
std::string random_weights(const TemplateRequest& request) {
  const double bound = std::sqrt(3.0 / request.input_channels);
  std::minstd_rand random(request.input_channels);
  std::vector<std::uint16_t> halves(std::size_t{1} * request.input_channels *
                                    request.output_channels);
  for (std::uint16_t& half : halves) {
    half = to_f16(bound * (2.0 * static_cast<double>(random()) / std::minstd_rand::max() - 1));
  }
  BlobWriter writer;
  writer.add(DataType::fp16, std::as_bytes(std::span(halves)));
  return std::move(writer).bytes();
}

}  // namespace

Result<fs::path> write_template(const TemplateRequest& request, const fs::path& folder) {
  for (const int size : {request.input_channels, request.output_channels, request.positions}) {
    if (size < 1 || size > TemplateRequest::max_size) {
      return fail("a size of {} is not from 1 to {}", size, TemplateRequest::max_size);
    }
  }
  fs::path model = folder / "model.mil";
  const fs::path weights = folder / "weights" / "weight.bin";
  const bool has_weights = request.kind == TemplateKind::convolution;
  std::error_code error;
  if (fs::exists(model, error) || (has_weights && fs::exists(weights, error))) {
    return fail({folder.string(), {}}, "there is a model here already; choose an empty folder");
  }
  fs::create_directories(has_weights ? weights.parent_path() : folder, error);
  if (error) return fail({folder.string(), {}}, "cannot make the folder: {}", error.message());
  if (has_weights) TRY(write_file(weights, random_weights(request)));
  TRY(write_file(model, template_text(request)));
  return model;
}

}  // namespace wattlab::mil
