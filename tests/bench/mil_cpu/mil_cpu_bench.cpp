// Times the check, the compile, a launch and a profile of MIL models on the CPU: those named on the
// command line, or else generated ones of growing size.

#include <fmt/ranges.h>

#include <algorithm>
#include <random>

#include "core/base/temporary.h"
#include "core/jit/mil/compile.h"
#include "core/mil/blob_format.h"
#include "core/mil/ops/check.h"
#include "core/mil/read.h"

using namespace wattlab;

namespace {

Tensor random_tensor(ElementType type, const Shape& shape, double spread) {
  Tensor tensor = Tensor::zeros(type, shape).value();
  std::minstd_rand engine(tensor.size());
  std::uniform_real_distribution<double> draw(-spread, spread);
  for (std::size_t i = 0; is_float(type) && i < tensor.size(); ++i) tensor.set(i, draw(engine));
  return tensor;
}

struct Value {
  std::string name;
  Shape shape;
};

/// Writes an fp16 model with random weights.
class ModelWriter {
 public:
  Value op(const Shape& shape, const std::string& call) {
    Value value{fmt::format("v{}", count_++), shape};
    text_ += fmt::format("tensor<fp16, {}> {} = {};\n", format_shape(shape), value.name, call);
    return value;
  }

  std::string weight(const Shape& shape) {
    const auto [place, fresh] = offsets_.try_emplace(shape);
    if (fresh) {
      place->second =
          blob_.add(mil::DataType::fp16, random_tensor(ElementType::f16, shape, 0.05).bytes());
    }
    return op(shape, fmt::format("const()[val = tensor<fp16, {}>(BLOBFILE(path = "
                                 "string(\"@model_path/w.bin\"), offset = uint64({})))]",
                                 format_shape(shape), place->second))
        .name;
  }

  Result<fs::path> save(const fs::path& folder, const Value& input, const Value& output) const {
    TRY(write_file(folder / "w.bin", blob_.bytes()));
    TRY(write_file(
        folder / "model.mil",
        fmt::format("program(1.3) {{ func main<ios18>(tensor<fp16, {}> {}) {{\n{}}} -> ({}); }}",
                    format_shape(input.shape), input.name, text_, output.name)));
    return folder / "model.mil";
  }

 private:
  std::string text_;
  int count_ = 0;
  mil::BlobWriter blob_;
  std::map<Shape, std::uint64_t> offsets_;
};

std::string integers(const Shape& values) {
  return fmt::format("tensor<int32, [{}]>([{}])", values.size(), fmt::join(values, ", "));
}

Result<fs::path> transformer(const fs::path& folder, int layers, std::int64_t tokens,
                             std::int64_t width) {
  ModelWriter model;
  const auto linear = [&](const Value& x, std::int64_t out) {
    return model.op({1, tokens, out},
                    fmt::format("linear(x = {}, weight = {}, bias = {})", x.name,
                                model.weight({out, x.shape[2]}), model.weight({out})));
  };
  const auto norm = [&](const Value& x) {
    return model.op(x.shape, fmt::format("layer_norm(x = {}, axes = {}, gamma = {})", x.name,
                                         integers({-1}), model.weight({width})));
  };
  const auto reshape = [&](const Value& x, const Shape& shape) {
    return model.op(shape, fmt::format("reshape(x = {}, shape = {})", x.name, integers(shape)));
  };
  const auto swap = [&](const Value& x) {
    return model.op({1, x.shape[2], x.shape[1], 64},
                    fmt::format("transpose(x = {}, perm = {})", x.name, integers({0, 2, 1, 3})));
  };
  const auto add = [&](const Value& x, const Value& y) {
    return model.op(x.shape, fmt::format("add(x = {}, y = {})", x.name, y.name));
  };
  const Value input{"x", {1, tokens, width}};
  Value x = input;
  for (int layer = 0; layer < layers; ++layer) {
    const Value normed = norm(x);
    const auto heads = [&] {
      return swap(reshape(linear(normed, width), {1, tokens, width / 64, 64}));
    };
    const std::array parts{heads(), heads(), heads()};
    const Value mixed =
        model.op(parts[0].shape,
                 fmt::format("scaled_dot_product_attention(query = {}, key = {}, value = {})",
                             parts[0].name, parts[1].name, parts[2].name));
    x = add(x, linear(reshape(swap(mixed), x.shape), width));
    const Value wide = linear(norm(x), 4 * width);
    x = add(x, linear(model.op(wide.shape, fmt::format("gelu(x = {})", wide.name)), width));
  }
  return model.save(folder, input, x);
}

Result<fs::path> convolutions(const fs::path& folder, int layers, std::int64_t channels,
                              std::int64_t groups) {
  ModelWriter model;
  const Value input{"x", {1, channels, 56, 56}};
  Value x = input;
  for (int layer = 0; layer < layers; ++layer) {
    x = model.op(x.shape, fmt::format("conv(x = {}, weight = {}, bias = {}, groups = int32({}), "
                                      "pad_type = string(\"same\"))",
                                      x.name, model.weight({channels, channels / groups, 3, 3}),
                                      model.weight({channels}), groups));
    x = model.op(x.shape, fmt::format("relu(x = {})", x.name));
  }
  return model.save(folder, input, x);
}

Status measure(jit::MlirCompiler& compiler, std::string_view title, const Result<fs::path>& path) {
  if (!path) return Failed(path.error());
  const auto program = std::make_shared<mil::Program>(TRY(mil::read_model({*path})));
  const mil::Function& function = program->functions.at(0);
  CompileRequest request{.entry = {.name = function.name}};
  for (const mil::Variable& parameter : function.parameters) {
    const bool state = parameter.type.kind == mil::TypeKind::state;
    const Shape shape = function.default_shape(parameter.name).value_or(parameter.type.shape);
    const ElementType type = mil::element_type(parameter.type.element).value_or(ElementType::u8);
    TRY(byte_size(type, shape));
    request.arguments.push_back(
        {parameter.name, state ? Passing::buffer : Passing::tensor, random_tensor(type, shape, 1)});
  }

  Instant start = Clock::now();
  mil::check_operations(*program, function);
  const Seconds check = elapsed_since(start);
  start = Clock::now();
  const auto kernel = TRY(jit::compile_mil(compiler, program, request));
  TRY(kernel->bind(request.arguments));
  const Seconds compile = elapsed_since(start);
  Seconds launch = TRY(kernel->launch(1));
  for (start = Clock::now(); elapsed_since(start) < Seconds(0.3);) {
    launch = std::min(launch, TRY(kernel->launch(1)));
  }

  request.options.profile = true;
  start = Clock::now();
  const auto profiled = TRY(jit::compile_mil(compiler, program, request));
  TRY(profiled->bind(request.arguments));
  const Seconds profile_compile = elapsed_since(start);
  start = Clock::now();
  TRY(profiled->launch(1));
  const Seconds profile = elapsed_since(start);
  fmt::print("| {} | {} | {} | {} | {} | {:.1f} | {:.1f} |\n", title,
             function.body.operations.size(), to_string(check), to_string(compile),
             to_string(launch), profile_compile / compile, profile / launch);
  return {};
}

Status measure_generated(jit::MlirCompiler& compiler) {
  const TemporaryFolder scratch = TRY(TemporaryFolder::create());
  const fs::path& folder = scratch.path();
  TRY(measure(compiler, "Transformer, 4 layers, 256 × 384", transformer(folder, 4, 256, 384)));
  TRY(measure(compiler, "Transformer, 12 layers, 1 × 768", transformer(folder, 12, 1, 768)));
  TRY(measure(compiler, "3×3 conv, 8 layers, 64 × 56 × 56", convolutions(folder, 8, 64, 1)));
  TRY(measure(compiler, "Depthwise, 8 layers, 128 × 56 × 56", convolutions(folder, 8, 128, 128)));
  return measure(compiler, "Transformer, 150 layers, 16 × 128", transformer(folder, 150, 16, 128));
}

}  // namespace

int main(int argc, char** argv) {
  jit::MlirCompiler compiler;
  compiler.warm_up();
  fmt::print(
      "| Model | Ops | Check | Compile | Launch | Profile, in compiles | and in launches |\n"
      "| --- | --- | --- | --- | --- | --- | --- |\n");
  Status status = argc == 1 ? measure_generated(compiler) : Status();
  for (int i = 1; i < argc && status; ++i) status = measure(compiler, argv[i], fs::path(argv[i]));
  if (!status) fmt::print(stderr, "{}\n", status.error().text());
  return status ? 0 : 1;
}
