// Times the default MLIR pipeline beside OpenBLAS, oneDNN and the memory's bandwidth.
// Usage: OPENBLAS_THREAD_TIMEOUT=18 GOMP_SPINCOUNT=20000 bench_mlir [PART OF A ROW'S NAME]
// It exits with 1 if an output differs from the peer's, or for memcpy from one computed in f64.
// The two settings keep the peers' idle threads from spinning through Wattlab's turn.

#include <cblas.h>
#include <dlfcn.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <functional>
#include <numeric>
#include <oneapi/dnnl/dnnl.hpp>
#include <thread>

#include "core/base/host.h"
#include "core/jit/mil/compile.h"
#include "core/mil/read.h"
#include "core/tensor/compare.h"
#include "tests/core/jit/mlir/harness.h"
#include "tests/core/jit/mlir/kernels.h"

using namespace wattlab;
using namespace wattlab::testing;

namespace {

using Work = std::function<void()>;
/// The right output, once the peer has run.
using Answer = std::function<Tensor()>;
/// The right values for the row of the output that starts at an element.
using RowRule = std::vector<double> (*)(const std::vector<Tensor>& inputs, std::size_t start);
using Maker = std::function<Result<std::unique_ptr<Kernel>>()>;

constexpr int rounds = 8;
constexpr Seconds round_time(0.03);
/// Long enough for the idle threads of one side to stop spinning before the other runs.
constexpr Seconds pause(0.005);

/// The best time of a few, which is the one that other programs disturbed least.
Seconds best_of_round(const Work& work) {
  std::this_thread::sleep_for(pause);
  Seconds best(1e9);
  const Instant start = Clock::now();
  do {
    const Instant before = Clock::now();
    work();
    best = std::min(best, elapsed_since(before));
  } while (elapsed_since(start) < round_time);
  return best;
}

const float* floats(const Tensor& tensor) {
  return reinterpret_cast<const float*>(tensor.bytes().data());
}

constexpr std::int64_t row_length = 1024;

std::vector<double> row_of(const Tensor& tensor, std::size_t start) {
  return {floats(tensor) + start, floats(tensor) + start + row_length};
}

std::vector<double> chain_row(const std::vector<Tensor>& in, std::size_t start) {
  std::vector<double> row = row_of(in[0], start);
  std::ranges::transform(row, row_of(in[1], start), row.begin(),
                         [](double x, double y) { return std::max(x * y + x, 0.0) - y; });
  return row;
}

std::vector<double> softmax_row(const std::vector<Tensor>& in, std::size_t start) {
  std::vector<double> row = row_of(in[0], start);
  double sum = 0;
  for (double& x : row) sum += x = std::exp(x);
  for (double& x : row) x /= sum;
  return row;
}

std::vector<double> layer_norm_row(const std::vector<Tensor>& in, std::size_t start) {
  std::vector<double> row = row_of(in[0], start);
  const double mean = std::reduce(row.begin(), row.end()) / row_length;
  for (double& x : row) x -= mean;
  const double variance = std::inner_product(row.begin(), row.end(), row.begin(), 0.0) / row_length;
  for (std::size_t i = 0; i < row.size(); ++i) {
    row[i] = row[i] / std::sqrt(variance + 1e-5) * floats(in[1])[i] + floats(in[2])[i];
  }
  return row;
}

Tensor row_by_row(RowRule rule, const std::vector<Tensor>& in) {
  Tensor out = Tensor::zeros(ElementType::f32, in.front().shape()).value();
  auto* values = reinterpret_cast<float*>(out.mutable_bytes().data());
  for (std::size_t start = 0; start < out.size(); start += row_length) {
    std::ranges::copy(rule(in, start), values + start);
  }
  return out;
}

class Bench {
 public:
  explicit Bench(std::string filter) : filter_(std::move(filter)) { compiler_.warm_up(); }

  void use_threads(int threads) {
    threads_ = threads;
    openblas_set_num_threads(threads);
    if (void* set = ::dlsym(RTLD_DEFAULT, "omp_set_num_threads")) {
      reinterpret_cast<void (*)(int)>(set)(threads);
    }
  }

  void matmul(const std::string& name, const Matmul& p) {
    if (!wanted("matmul " + name)) return;
    const KernelText kernel = matmul_kernel(p);
    const std::vector<Tensor> in = kernel.arguments(1);
    const std::int64_t batches = std::max<std::int64_t>(p.batch, 1);
    Tensor c = Tensor::zeros(ElementType::f32, {batches, p.m, p.n}).value();
    auto* sums = reinterpret_cast<float*>(c.mutable_bytes().data());
    compare(
        "matmul " + name, maker(kernel, in), 2.0 * double(batches * p.m * p.n * p.k), "FLOP/s",
        [&] {
          for (std::int64_t z = 0; z < batches; ++z) {
            cblas_sgemm(CblasRowMajor, p.transpose_a ? CblasTrans : CblasNoTrans,
                        p.transpose_b ? CblasTrans : CblasNoTrans, p.m, p.n, p.k, 1,
                        floats(in[0]) + z * p.m * p.k, p.transpose_a ? p.m : p.k,
                        floats(in[1]) + z * p.k * p.n, p.transpose_b ? p.k : p.n, 0,
                        sums + z * p.m * p.n, p.n);
          }
        },
        [&] { return c; });
  }

  /// oneDNN chooses its own layouts, and is not charged for converting to them.
  void convolution(const Convolution& p, bool from_mil) {
    const std::string name =
        fmt::format("conv {0}x{0} {1}x{1}x{2} to {3} {4}", p.window, p.size, p.channels, p.filters,
                    from_mil ? "MIL" : (p.channels_first ? "nchw" : "nhwc"));
    if (!wanted(name)) return;
    using dnnl::memory;
    const auto in_any_layout = [](const memory::dims& sizes) {
      return memory::desc(sizes, memory::data_type::f32, memory::format_tag::any);
    };
    const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
    dnnl::stream stream(engine);
    const memory::dims margin{p.window / 2, p.window / 2};
    const dnnl::convolution_forward::primitive_desc plan(
        {dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_direct,
         in_any_layout({1, p.channels, p.size, p.size}),
         in_any_layout({p.filters, p.channels, p.window, p.window}),
         in_any_layout({1, p.filters, p.size, p.size}), memory::dims{1, 1}, margin, margin},
        engine);
    std::unordered_map<int, memory> data{{DNNL_ARG_SRC, {plan.src_desc(), engine}},
                                         {DNNL_ARG_WEIGHTS, {plan.weights_desc(), engine}},
                                         {DNNL_ARG_DST, {plan.dst_desc(), engine}}};
    const dnnl::convolution_forward primitive(plan);
    const KernelText kernel = convolution_kernel(p);
    const double work =
        2.0 * double(p.size * p.size * p.channels * p.filters * p.window * p.window);
    const std::vector<Tensor> in = kernel.arguments(1);
    using enum memory::format_tag;
    const auto exchange = [&](int role, Tensor ours) {
      const bool is_filter = role == DNNL_ARG_WEIGHTS;
      const auto layout = p.channels_first ? nchw : (is_filter ? hwio : nhwc);
      memory plain({data[role].get_desc().dims(), memory::data_type::f32, layout}, engine,
                   ours.mutable_bytes().data());
      auto [from, to] =
          role == DNNL_ARG_DST ? std::tie(data[role], plain) : std::tie(plain, data[role]);
      dnnl::reorder(from, to).execute(stream, from, to);
      stream.wait();
      return ours;
    };
    exchange(DNNL_ARG_SRC, in[0]);
    exchange(DNNL_ARG_WEIGHTS, in[1]);
    const Shape out =
        p.channels_first ? Shape{p.filters, p.size, p.size} : Shape{p.size, p.size, p.filters};
    compare(
        name, from_mil ? mil_maker(p, in) : maker(kernel, in), work, "FLOP/s",
        [&] {
          primitive.execute(stream, data);
          stream.wait();
        },
        [&] { return exchange(DNNL_ARG_DST, Tensor::zeros(ElementType::f32, out).value()); });
  }

  /// The peer is memcpy of as many bytes, half read and half written, on as many threads.
  void streaming(const std::string& name, const KernelText& kernel, RowRule rule) {
    if (!wanted(name)) return;
    const std::vector<Tensor> in = kernel.arguments(1);
    std::size_t bytes = in.front().bytes().size();
    for (const Tensor& tensor : in) bytes += tensor.bytes().size();
    const std::vector<char> from(bytes / 2, 1);
    std::vector<char> to(bytes / 2, 2);
    const std::size_t share = from.size() / threads_;
    compare(
        name, maker(kernel, in), double(bytes), "B/s",
        [&] {
          std::vector<std::jthread> others;
          const auto copy = [&](int part) {
            std::copy_n(&from[part * share], share, &to[part * share]);
          };
          for (int part = 1; part < threads_; ++part) others.emplace_back(copy, part);
          copy(0);
        },
        [&] { return row_by_row(rule, in); }, {.relative = 1e-5, .absolute = 5e-6});
  }

  bool all_were_right() const { return all_were_right_; }

 private:
  bool wanted(const std::string& name) const { return name.find(filter_) != std::string::npos; }

  Maker maker(const KernelText& kernel, const std::vector<Tensor>& in) {
    return [&] { return prepare_mlir(compiler_, kernel.text, in, {.threads = threads_}); };
  }

  Maker mil_maker(const Convolution& p, const std::vector<Tensor>& in) {
    return [&]() -> Result<std::unique_ptr<Kernel>> {
      const std::string text = fmt::format(
          R"(program(1.3) {{
            func main<ios17>(tensor<fp32, {}> x, tensor<fp32, {}> w) {{
              tensor<fp32, {}> y = conv(x = x, weight = w, pad_type = string("same"));
            }} -> (y);
          }})",
          format_shape(in[0].shape()), format_shape(in[1].shape()),
          format_shape({1, p.filters, p.size, p.size}));
      const CompileRequest request{
          .entry = {.name = "main"},
          .arguments = {{"x", Passing::tensor, in[0]}, {"w", Passing::tensor, in[1]}},
          .options = {.threads = threads_}};
      const auto program =
          std::make_shared<mil::Program>(TRY(mil::parse_program({"conv.mil", text})));
      std::unique_ptr<Kernel> kernel = TRY(jit::compile_mil(compiler_, program, request));
      TRY(kernel->bind(request.arguments));
      return kernel;
    };
  }

  void compare(const std::string& name, const Maker& make, double work, std::string_view unit,
               const Work& peer, const Answer& answer, Tolerance tolerance = {}) {
    const Instant start = Clock::now();
    const auto kernel = make().value();
    const Seconds compile_time = elapsed_since(start);
    Seconds ours(1e9);
    Seconds theirs(1e9);
    for (int round = 0; round < rounds; ++round) {
      ours = std::min(ours, best_of_round([&] { kernel->launch(1).value(); }));
      theirs = std::min(theirs, best_of_round(peer));
    }
    const bool is_right =
        wattlab::compare(kernel->read()->results.front().tensor, answer(), tolerance)
            .value()
            .matches();
    all_were_right_ = all_were_right_ && is_right;
    fmt::print("| {:32} | {} | {:>13} | {:>13} | {:.2f} | {:>7} | {} |\n", name, threads_,
               format_si(work / ours.count(), unit), format_si(work / theirs.count(), unit),
               theirs / ours, to_string(compile_time), is_right ? "right" : "WRONG");
    std::fflush(stdout);
  }

  jit::MlirCompiler compiler_;
  std::string filter_;
  int threads_ = 1;
  bool all_were_right_ = true;
};

void run_all(Bench& bench) {
  for (const std::int64_t n : {256, 1024, 2048}) bench.matmul(std::to_string(n), {n, n, n});
  bench.matmul("1000x777x513", {1000, 777, 513});
  bench.matmul("16 of 256", {256, 256, 256, 16});
  bench.matmul("1024, A transposed", {.m = 1024, .n = 1024, .k = 1024, .transpose_a = true});
  bench.matmul("1024, B transposed", {.m = 1024, .n = 1024, .k = 1024, .transpose_b = true});
  bench.matmul("1024, dynamic", {.m = 1024, .n = 1024, .k = 1024, .dynamic = true});
  for (const bool channels_first : {false, true}) {
    for (Convolution layer : {Convolution{56, 64, 64, 3},
                              {28, 128, 128, 3},
                              {14, 256, 256, 3},
                              {7, 512, 512, 3},
                              {56, 64, 256, 1},
                              {14, 1024, 256, 1}}) {
      layer.channels_first = channels_first;
      bench.convolution(layer, false);
      if (channels_first) bench.convolution(layer, true);
    }
  }
  const Shape large{16384, row_length};
  bench.streaming("stream elementwise chain", chain_kernel(large, ElementType::f32, false),
                  chain_row);
  bench.streaming("stream softmax", softmax_kernel(large, 1, false), softmax_row);
  bench.streaming("stream layer norm", layer_norm_kernel(large[0], large[1]), layer_norm_row);
}

}  // namespace

int main(int argc, char** argv) {
  Bench bench(argc > 1 ? argv[1] : "");
  fmt::print("{}; OpenBLAS uses its {} kernels\n\n", processor_name(), openblas_get_corename());
  fmt::print("| Kernel | Threads | Wattlab | Peer | Ratio | Compile | Output |\n");
  fmt::print("| --- | --- | --- | --- | --- | --- | --- |\n");
  for (const int threads : {1, 2}) {
    bench.use_threads(threads);
    run_all(bench);
  }
  return bench.all_were_right() ? 0 : 1;
}
