#include <cmath>
#include <numeric>
#include <random>

#include "core/backend/cpu/cpu_backend.h"
#include "core/kernel/launch_plan.h"
#include "core/tensor/compare.h"
#include "tests/core/jit/mlir/harness.h"
#include "tests/core/jit/mlir/kernels.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::testing;

namespace {

using enum ElementType;
using Values = std::vector<double>;
constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

const CompileOptions sanitized{.sanitize = true, .mlir = {.target = Target::gpu}};
const CompileOptions profiled{.profile = true, .mlir = {.target = Target::gpu}};

std::string replaced(const std::string& text, const std::string& old, const std::string& fresh) {
  return QString::fromStdString(text).replace(old.c_str(), fresh.c_str()).toStdString();
}

KernelText in_type(const KernelText& kernel, ElementType type) {
  return {replaced(kernel.text, "f32", std::string(to_string(type))), kernel.shapes, type};
}

std::string tensor_type(const Shape& shape, bool dynamic = false) {
  std::string text = "tensor<";
  for (const std::int64_t size : shape) text += (dynamic ? "?" : std::to_string(size)) + "x";
  return text + "f32>";
}

/// The start of the sum is an argument, so that sizes can be dynamic.
KernelText sum_kernel(const Shape& shape, std::size_t axis, bool dynamic) {
  Shape rest = shape;
  rest.erase(rest.begin() + static_cast<std::ptrdiff_t>(axis));
  return {fmt::format(R"(func.func @f(%x: {0}, %start: {1}) -> {1} {{
    %r = linalg.reduce {{ arith.addf }} ins(%x : {0}) outs(%start : {1}) dimensions = [{2}]
    return %r : {1}
  }})",
                      tensor_type(shape, dynamic), tensor_type(rest, dynamic), axis),
          {shape, rest}};
}

KernelText transpose_kernel(const Shape& shape, const Shape& order, bool dynamic = false) {
  Shape turned;
  for (const std::int64_t axis : order) turned.push_back(shape[axis]);
  return {
      fmt::format(R"(func.func @f(%x: {0}, %y: {1}) -> {1} {{
    %r = linalg.transpose ins(%x : {0}) outs(%y : {1}) permutation = {2}
    return %r : {1}
  }})",
                  tensor_type(shape, dynamic), tensor_type(turned, dynamic), format_shape(order)),
      {shape, turned}};
}

const KernelText dense_layer{R"(!x = tensor<70x40xf32> !w = tensor<40x96xf32> !y = tensor<70x96xf32>
  func.func @f(%x: !x, %w: !w, %bias: tensor<96xf32>, %skip: !y) -> !y {
    %e = tensor.empty() : !y
    %start = linalg.broadcast ins(%bias : tensor<96xf32>) outs(%e : !y) dimensions = [0]
    %p = linalg.matmul ins(%x, %w : !x, !w) outs(%start : !y) -> !y
    %zeros = arith.constant dense<0.0> : !y
    %positive = arith.maximumf %p, %zeros : !y
    %r = arith.addf %positive, %skip : !y
    return %r : !y
  })",
                             {{70, 40}, {40, 96}, {96}, {70, 96}}};

/// Every thread runs `body`, which makes %r of its %v. %t is its number.
std::string each_thread(int threads, const std::string& body) {
  return fmt::format(R"(func.func @f(%x: memref<{0}xf32>, %y: memref<{0}xf32>) {{
    %c1 = arith.constant 1 : index
    %n = arith.constant {0} : index
    gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
               threads(%t, %ty, %tz) in (%sx = %n, %sy = %c1, %sz = %c1) {{
      %v = memref.load %x[%t] : memref<{0}xf32>
      %w = memref.load %y[%t] : memref<{0}xf32>
      {1}
      memref.store %r, %x[%t] : memref<{0}xf32>
      gpu.terminator
    }}
    return
  }})",
                     threads, body);
}

double fact(const Report& report, std::string_view key) {
  const auto found = std::ranges::find(report.facts, key, &Fact::key);
  return found == report.facts.end() ? not_a_number : found->value;
}

}  // namespace

Q_DECLARE_METATYPE(KernelText)

// NOLINTNEXTLINE(bugprone-random-generator-seed): each test seeds it.
class GpuTest : public QObject {
  Q_OBJECT

  struct Outcome {
    std::vector<Tensor> outputs;
    Report report;
  };

  static Result<Outcome> run(Backend& backend, const std::string& text,
                             const std::vector<Tensor>& data, const CompileOptions& options) {
    const Source source{"k.mlir", text};
    CompileRequest request{TRY(backend.describe_mlir(source)).entries.front(), {}, {}, options};
    for (std::size_t i = 0; i < data.size(); ++i) {
      const Parameter& parameter = request.entry.parameters.at(i);
      request.arguments.push_back({parameter.name, parameter.passing, data[i]});
    }
    const std::unique_ptr<Kernel> kernel = TRY(backend.compile_mlir(source, request));
    TRY(kernel->bind(request.arguments));
    std::vector<Tensor> outputs = TRY(launch_once(*kernel));
    return Outcome{std::move(outputs), kernel->report()};
  }

  /// Empty if tuned kernels did all the work, passed the sanitizer, and gave what plain loops give.
  /// `methods` gets how each kernel works.
  std::string difference(const KernelText& kernel, std::string* methods = nullptr) {
    std::vector<Tensor> data = kernel.arguments(between(0, 1000));
    if (is_float(kernel.type) && data[0].size() > 0 && between(0, 2) == 0) {
      data[0].set(between(0, std::int64_t(data[0].size()) - 1), one_of({not_a_number, infinity}));
    }
    const auto plain = run(*cpu_, kernel.text, data, {.threads = 1, .mlir = {.opt_level = 1}});
    const auto tuned = run(*cpu_, kernel.text, data, sanitized);
    if (!plain || !tuned) return (plain ? tuned : plain).error().text() + kernel.text;
    for (const Diagnostic& said : tuned->report.diagnostics) {
      if (!said.message.starts_with("summed")) return said.message + kernel.text;
    }
    for (const PlannedKernel& planned : tuned->report.launch_plan->kernels) {
      if (planned.method.starts_with("untuned")) return planned.method + kernel.text;
      if (methods != nullptr) *methods += (methods->empty() ? "" : "; ") + planned.method;
    }
    for (std::size_t i = 0; i < plain->outputs.size(); ++i) {
      const auto found = compare(tuned->outputs[i], plain->outputs[i], {2e-5, 2e-5}).value();
      if (found.matches()) continue;
      return fmt::format("element {} is {}, not {}, for {} in\n{}", found.worst->index,
                         to_string(found.worst->got), to_string(found.worst->want),
                         format_shape(kernel.shapes[0]), kernel.text);
    }
    return "";
  }

  std::int64_t between(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(random_() % (high - low + 1));
  }
  bool coin() { return between(0, 1) == 1; }
  template <typename T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }
  /// As often a multiple of 8 as not, so that vectors are used.
  std::int64_t size_up_to(std::int64_t most) {
    return coin() ? between(1, most) : 8 * between(1, most / 8);
  }
  Shape random_shape() {
    Shape shape(between(1, 3));
    for (std::int64_t& size : shape) size = size_up_to(shape.size() == 3 ? 24 : 160);
    return shape;
  }

  /// WATTLAB_SEED gives other cases, and WATTLAB_TRIES more of them.
  void check_random(int tries, const std::function<KernelText()>& make) {
    random_.seed(qEnvironmentVariableIntValue("WATTLAB_SEED"));
    for (int i = 0; i < std::max(tries, qEnvironmentVariableIntValue("WATTLAB_TRIES")); ++i) {
      const std::string said = difference(make());
      QVERIFY2(said.empty(), said.c_str());
    }
  }

  Values on_each_thread(const std::string& body, const Values& x, const Values& y) {
    const Shape shape{std::ssize(x)};
    const auto ran = run(*cpu_, each_thread(int(x.size()), body),
                         {tensor_of(f32, shape, x), tensor_of(f32, shape, y)}, {.sanitize = true});
    if (!ran) qWarning("%s", ran.error().text().c_str());
    return ran ? values_of(ran->outputs[0]) : Values();
  }

  std::unique_ptr<Backend> cpu_ = cpu::open_backend();
  std::mt19937 random_;

 private slots:
  void products_agree() {
    check_random(4, [this] {
      const auto [input, output] =
          one_of({std::pair{f32, f32}, {f16, f32}, {bf16, f32}, {f64, f64}, {i8, i32}});
      return matmul_kernel({size_up_to(100), size_up_to(100), size_up_to(100), between(0, 2),
                            coin(), coin(), coin(), input == output && coin(), input, output});
    });
  }

  void convolutions_agree() {
    check_random(2, [this] {
      return convolution_kernel({between(1, 12), size_up_to(16), size_up_to(24), one_of({1, 3}),
                                 between(1, 2), between(1, 2), coin()});
    });
  }

  void reductions_agree() {
    check_random(6, [this] {
      const Shape shape = random_shape();
      const std::size_t axis = between(0, std::ssize(shape) - 1);
      const auto [combiner, type] = one_of({std::pair{"arith.maximumf", f16},
                                            {"arith.minnumf", f32},
                                            {"arith.addi", i64},
                                            {"arith.xori", i8}});
      return one_of({sum_kernel(shape, axis, coin()), softmax_kernel(shape, axis, coin()),
                     reduce_kernel(shape, axis, combiner, type),
                     layer_norm_kernel(between(1, 40), size_up_to(600))});
    });
  }

  void maps_agree() {
    check_random(6, [this] {
      Shape shape = random_shape();
      if (shape.size() == 1) shape.push_back(size_up_to(40));
      Shape order(shape.size());
      std::iota(order.begin(), order.end(), 0);
      std::ranges::rotate(order, order.begin() + between(1, std::ssize(order) - 1));
      return one_of({chain_kernel(shape, one_of({f32, f16, i8, f64}), coin()),
                     in_type(transpose_kernel(shape, order, coin()), one_of({f32, f16}))});
    });
  }

  void each_method_agrees_data() {
    QTest::addColumn<KernelText>("kernel");
    QTest::addColumn<QString>("expected");
    const auto row = [](const char* name, const KernelText& kernel, const char* methods) {
      QTest::newRow(name) << kernel << methods;
    };
    row("bias and activation", dense_layer, "product, in tiles of 64 × 64 × 16");
    row("large tiles", matmul_kernel({.m = 66, .n = 68, .k = 12, .batch = 96}),
        "product, in tiles of 128 × 128 × 8");
    row("f16 sums", in_type(matmul_kernel({40, 72, 104, 0, true, true}), f16),
        "product on tensor cores, in tiles of 64 × 64 × 32");
    row("large bf16 tiles", matmul_kernel({.m = 72, .n = 72, .k = 8, .batch = 96, .input = bf16}),
        "product on tensor cores, in tiles of 128 × 128 × 32");
    row("odd f16 rows", matmul_kernel({.m = 257, .n = 9, .k = 35, .batch = 2, .input = f16}),
        "copy of a factor, to align its rows; product on tensor cores, in tiles of 64 × 64 × 32");
    row("odd dynamic f16 rows",
        matmul_kernel({.m = 7, .n = 9, .k = 35, .dynamic = true, .input = f16}),
        "copy of a factor, to align its rows; copy of a factor, to align its rows; "
        "product on tensor cores, in tiles of 64 × 64 × 32");
    row("no depth", matmul_kernel({.m = 5, .n = 6, .k = 0, .dynamic = true}),
        "product, in tiles of 64 × 64 × 16");
    row("matrix and vector", matmul_kernel({50, 1, 300}), "reduction, 32 threads for each result");
    row("one long row", sum_kernel({70001}, 0, true),
        "reduction of parts of rows, up to 256 threads for each result; "
        "reduction of the parts, 32 threads for each result");
    row("long columns", sum_kernel({2100, 37}, 0, false),
        "reduction of parts of rows, 8 threads for each result; "
        "reduction of the parts, 32 threads for each result");
    row("dynamic softmax", softmax_kernel({5, 2000}, 1, true),
        "fused reduction, up to 512 threads for each result");
    row("rows past the registers", softmax_kernel({2, 33001}, 1, false),
        "fused reduction, 1024 threads for each result");
    row("layer norm", layer_norm_kernel(13, 2056), "fused reduction, 128 threads for each result");
    row("narrow transpose", transpose_kernel({500, 3}, {1, 0}), "transpose, in tiles of 4 × 256");
    row("nothing", chain_kernel({3, 0}, f32, true), "elementwise, in vectors of 4");
  }

  void each_method_agrees() {
    QFETCH(KernelText, kernel);
    QFETCH(QString, expected);
    std::string methods;
    const std::string said = difference(kernel, &methods);
    QVERIFY2(said.empty(), said.c_str());
    QCOMPARE(QString::fromStdString(methods), expected);
  }

  void a_step_that_needs_other_rows_waits_for_them() {
    const KernelText kernel{R"(!m = memref<40x40xf32>
      func.func @f(%x: !m, %y: !m, %z: !m) {
        linalg.add ins(%x, %x : !m, !m) outs(%y : !m)
        linalg.transpose ins(%y : !m) outs(%x : !m) permutation = [1, 0]
        linalg.matmul ins(%x, %y : !m, !m) outs(%z : !m)
        linalg.add ins(%z, %z : !m, !m) outs(%x : !m)
        return
      })",
                            {{40, 40}, {40, 40}, {40, 40}}};
    QCOMPARE(difference(kernel), "");
  }

  void a_window_does_not_cut_its_neighbour_short() {
    QCOMPARE(difference({R"(!x = memref<10xf32>
      func.func @f(%x: !x, %y: !x, %w: memref<1xf32>, %z: memref<8xf32>) {
        linalg.add ins(%x, %x : !x, !x) outs(%y : !x)
        linalg.conv_1d ins(%x, %w : !x, memref<1xf32>) outs(%z : memref<8xf32>)
        return
      })",
                         {{10}, {10}, {1}, {8}}}),
             "");
  }

  void extremes_need_no_infinity() {
    for (const char* combiner : {"maximumf", "minimumf"}) {
      const KernelText kernel{fmt::format(R"(!x = tensor<3x50xf8E4M3FN> !y = tensor<3xf8E4M3FN>
        func.func @f(%x: !x, %y: !y) -> !y {{
          %r = linalg.reduce {{ arith.{} }} ins(%x : !x) outs(%y : !y) dimensions = [1]
          return %r : !y
        }})",
                                          combiner),
                              {{3, 50}, {3}},
                              e4m3};
      QCOMPARE(difference(kernel), "");
    }
  }

  void a_body_may_call_a_function() {
    QCOMPARE(difference({R"(!x = tensor<70xf32>
      func.func private @square(%v: f32) -> f32 {
        %r = arith.mulf %v, %v : f32
        return %r : f32
      }
      func.func private @fourth(%v: f32) -> f32 {
        %s = call @square(%v) : (f32) -> f32
        %r = call @square(%s) : (f32) -> f32
        return %r : f32
      }
      func.func @f(%x: !x) -> !x {
        %r = linalg.map { func.call {callee = @fourth} } ins(%x : !x) outs(%x : !x)
        return %r : !x
      })",
                         {{70}}}),
             "");
  }

  void a_gather_is_checked_on_the_device() {
    const auto gather = [&](double last) {
      return run(*cpu_, R"(#same = affine_map<(i) -> (i)>
        func.func @f(%table: tensor<3xf32>, %at: tensor<2xindex>) -> tensor<2xf32> {
          %e = tensor.empty() : tensor<2xf32>
          %r = linalg.generic {indexing_maps = [#same, #same], iterator_types = ["parallel"]}
              ins(%at : tensor<2xindex>) outs(%e : tensor<2xf32>) {
          ^bb0(%i: index, %old: f32):
            %v = tensor.extract %table[%i] : tensor<3xf32>
            linalg.yield %v : f32
          } -> tensor<2xf32>
          return %r : tensor<2xf32>
        })",
                 {tensor_of(f32, {3}, {5, 6, 7}), tensor_of(i64, {2}, {2, last})}, sanitized);
    };
    const auto inside = gather(0);
    VERIFY_OK(inside);
    QCOMPARE(values_of(inside->outputs.back()), Values({7, 5}));
    VERIFY_FAILS(gather(3), "k.mlir:7");
  }

  void loops_agree_data() {
    QTest::addColumn<QString>("body");
    QTest::addColumn<bool>("is_parallel");
    const auto row = [](const char* name, const char* from, const char* to, bool is_parallel) {
      QTest::newRow(name) << QString(R"(%v = memref.load %1 : !m
          %w = arith.addf %v, %v : f32
          memref.store %w, %2 : !m)")
                                 .arg(from, to)
                          << is_parallel;
    };
    row("in place", "%x[%flat]", "%x[%flat]", true);
    row("shifted into another buffer", "%x[%flat]", "%y[%next]", true);
    row("needs the turn before", "%x[%flat]", "%x[%next]", false);
    row("all turns write one element", "%x[%flat]", "%y[%c0]", false);
    row("through a view", "%x[%flat]", "%view[%next]", false);
  }

  void loops_agree() {
    QFETCH(QString, body);
    QFETCH(bool, is_parallel);
    const KernelText kernel{fmt::format(R"(!m = memref<100xf32>
      func.func @f(%x: !m, %y: !m) {{
        %c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %c9 = arith.constant 9 : index
        %view = memref.assume_alignment %x, 4 : !m
        affine.for %i = 2 to 11 step 3 {{
          scf.for %j = %c0 to %c9 step %c1 {{
            %row = arith.muli %i, %c9 : index
            %flat = arith.addi %row, %j : index
            %next = arith.addi %flat, %c1 : index
            {}
          }}
        }}
        return
      }})",
                                        body.toStdString()),
                            {{100}, {100}}};
    const auto plain = run(*cpu_, kernel.text, kernel.arguments(1), {.mlir = {.opt_level = 1}});
    const auto tuned = run(*cpu_, kernel.text, kernel.arguments(1), sanitized);
    VERIFY_OK(tuned);
    for (const int i : {0, 1}) QCOMPARE(values_of(tuned->outputs[i]), values_of(plain->outputs[i]));
    VERIFY_CONTAINS(tuned->report.launch_plan->kernels.at(0).method,
                    is_parallel ? "a thread for each iteration" : "on one thread");
  }

  void a_launch_pauses_its_clock_to_compile() {
    std::vector<bool> told;
    const auto backend = cpu::open_backend();
    backend->on_late_compile = [&](bool is_compiling) { told.push_back(is_compiling); };
    const std::string known = each_thread(4, "%r = arith.addf %v, %w : f32");
    const std::string from_data = replaced(known, "%n = arith.constant 4 : index", R"(
        %first = memref.load %x[%c1] : memref<4xf32>
        %whole = arith.fptosi %first : f32 to i32
        %n = arith.index_cast %whole : i32 to index)");
    const Tensor threes = tensor_of(f32, {4}, {3, 3, 3, 3});
    VERIFY_OK(run(*backend, known, {threes, threes}, {}));
    QVERIFY(told.empty());
    QCOMPARE(values_of(run(*backend, from_data, {threes, threes}, {}).value().outputs[0]),
             (Values{6, 6, 6, 3}));
    QCOMPARE(told, (std::vector{true, false}));
  }

  void a_model_stays_on_the_gpu() {
    const Scratch scratch;
    const fs::path model = scratch.write("m.mil", R"(program(1.3) {
      func main<ios18>(tensor<fp16, [1, 8, 6, 6]> x, tensor<fp16, [8, 8, 3, 3]> w) {
        tensor<fp16, [1, 8, 6, 6]> c = conv(x = x, weight = w, pad_type = string("same"));
        tensor<fp16, [1, 16, 6, 6]> both = concat(values = (c, x), axis = int32(1));
        tensor<fp16, [1, 16, 6, 6]> y = softmax(x = both, axis = int32(1));
      } -> (y);
    })");
    const std::string ptx = testing::wattlab({"ptx", model}).output;
    for (const char* part : {"on tensor cores", "w: f16[8, 8, 3, 3]", "Writes  y: f16[16, 6, 6]",
                             "Line    3\n", "Line    5\n", ".entry"}) {
      VERIFY_CONTAINS(std::string_view{ptx}, part);
    }
    scratch.write("cpu.toml", "source = 'm.mil'\narg = [{name = 'x'}, {name = 'w'}]");
    const Captured ran = testing::wattlab({"run", "--once", scratch.write("gpu.toml", R"(
      source = "m.mil"
      reference = "cpu.toml"
      arg = [{name = "x", fill = "random"}, {name = "w", fill = "random"}]
      result = [{name = "y", atol = 2e-3}]
      mlir = {target = "gpu"})")});
    VERIFY_CONTAINS(ran.output, "matches, sanitized");
    QCOMPARE(ran.errors, "");
  }

  void the_corpus_agrees_data() {
    QTest::addColumn<QString>("folder");
    for (const char* folder : {"mlir/jacobi_affine", "mlir/normalize_parallel", "mlir/mlp_tosa",
                               "mlir/saxpy_dot_vector", "mil/embed_multi_io", "mil/resnet_block"}) {
      QTest::newRow(folder) << folder;
    }
  }

  void the_corpus_agrees() {
    SKIP_WITHOUT_CORPUS();
    QFETCH(QString, folder);
    const Captured ran = testing::wattlab(
        {"run", *corpus(folder.toStdString()) / "case.toml", "--target", "gpu", "--sanitize"});
    QVERIFY2(ran.exit.succeeded(), (ran.output + ran.errors).c_str());
  }

  void traffic_is_low_data() {
    QTest::addColumn<KernelText>("kernel");
    QTest::addColumn<double>("most_bytes");
    constexpr double naive_product = 2.0 * 128 * 128 * 256 * 4;
    constexpr double matrix = 48 * 1024 * 4;
    QTest::newRow("f32 matmul") << matmul_kernel({128, 128, 256}) << naive_product / 32;
    QTest::newRow("f16 matmul") << in_type(matmul_kernel({128, 128, 256}), f16)
                                << naive_product / 64;
    QTest::newRow("convolution") << convolution_kernel({16, 32, 64, 3})
                                 << 2.0 * 16 * 16 * 64 * 9 * 32 * 4 / 32;
    QTest::newRow("elementwise") << chain_kernel({48, 1024}, f32, false) << 3.3 * matrix;
    QTest::newRow("transpose") << transpose_kernel({48, 1024}, {1, 0}) << 2.2 * matrix;
    QTest::newRow("row sums") << sum_kernel({48, 1024}, 1, false) << 1.1 * matrix;
    QTest::newRow("softmax") << softmax_kernel({48, 1024}, 1, false) << 2.2 * matrix;
    QTest::newRow("layer norm") << layer_norm_kernel(48, 1024) << 2.2 * matrix;
  }

  void traffic_is_low() {
    QFETCH(KernelText, kernel);
    QFETCH(double, most_bytes);
    const auto ran = run(*cpu_, kernel.text, kernel.arguments(1), profiled);
    VERIFY_OK(ran);
    const double bytes = 32 * fact(ran->report, "sectors_touched");
    QVERIFY2(bytes <= most_bytes, qPrintable(QString::number(bytes / most_bytes)));
    QCOMPARE(fact(ran->report, "bank_conflicts"), 0.0);
    for (const Diagnostic& said : ran->report.diagnostics) {
      QVERIFY2(said.severity == Severity::note, said.message.c_str());
    }
    if (std::isnan(fact(ran->report, "registers"))) QSKIP("ptxas is not here to count spills");
    QCOMPARE(fact(ran->report, "spill_store_bytes"), 0.0);
  }

  void only_16_bit_floats_use_tensor_cores() {
    const auto ptx = [&](ElementType input) {
      return cpu_
          ->mlir_to_ptx({"k.mlir", matmul_kernel({.m = 64, .n = 64, .k = 64, .input = input}).text},
                        {})
          .value();
    };
    const std::string halves = ptx(f16);
    for (const char* part : {"mma.sync.aligned.m16n8k16", "ldmatrix", "cp.async.cg", "sm_80"}) {
      VERIFY_CONTAINS(std::string_view{halves}, part);
    }
    const std::string singles = ptx(f32);
    VERIFY_CONTAINS(std::string_view{singles}, "fma.rn.f32");
    QVERIFY(singles.find("mma.") == std::string::npos);
  }

  void an_older_gpu_gets_ptx_that_it_can_run() {
    const auto turing = cpu::with_mlir_compiler(cpu::open_backend(), 75);
    const KernelText kernel = matmul_kernel({.m = 24, .n = 32, .k = 40, .input = f16});
    const auto ran = run(*turing, kernel.text, kernel.arguments(1), {.listings = true});
    VERIFY_OK(ran);
    VERIFY_CONTAINS(std::ranges::find(ran->report.listings, "PTX", &Listing::title)->text, "sm_75");
    QCOMPARE(values_of(ran->outputs[0]),
             values_of(run(*cpu_, kernel.text, kernel.arguments(1), {})->outputs[0]));
  }

  void ptx_opens_with_the_launch_plan() {
    const auto ptx = cpu_->mlir_to_ptx({"k.mlir", dense_layer.text}, {});
    VERIFY_OK(ptx);
    for (const char* part : {"// Launch plan: 1 kernel\n", "Grid    4 blocks\n", "bias: f32[96]",
                             "Writes  result", "4, 5, 7, 8\n"}) {
      VERIFY_CONTAINS(ptx->substr(0, ptx->find(".version")), part);
    }
  }

  void warps_work_together_data() {
    QTest::addColumn<QString>("body");
    QTest::addColumn<int>("threads");
    QTest::addColumn<Values>("expected");
    const auto row = [](const char* name, int threads, const QString& body, auto expected) {
      Values values;
      for (int thread = 0; thread < threads; ++thread) values.push_back(expected(thread));
      QTest::newRow(name) << body << threads << values;
    };
    row("a whole warp and a part", 36, "%r = gpu.subgroup_reduce add %v uniform : (f32) -> f32",
        [](int t) { return t < 32 ? 496 : 134; });
    row("clusters", 40,
        "%r = gpu.subgroup_reduce maximumf %v cluster(size = 4, stride = 2) : (f32) -> f32",
        [](int t) { return t | 6; });
    row("some lanes", 32, R"(%odd = arith.index_cast %t : index to i1
        %r = scf.if %odd -> f32 {
          %sum = gpu.subgroup_reduce add %v : (f32) -> f32
          scf.yield %sum : f32
        } else {
          scf.yield %v : f32
        })",
        [](int t) { return t % 2 == 1 ? 256 : t; });
    row("numbers of warps", 70, R"(%own = gpu.subgroup_id : index
        %all = gpu.num_subgroups : index
        %left = arith.subi %all, %own : index
        %i = arith.index_cast %left : index to i32
        %r = arith.sitofp %i : i32 to f32)",
        [](int t) { return 3 - t / 32; });
    row("the size of a warp", 4, R"(%size = gpu.subgroup_size : index
        %i = arith.index_cast %size : index to i32
        %r = arith.sitofp %i : i32 to f32)",
        [](int) { return 32; });
    row("from the first lane", 40, "%r = gpu.subgroup_broadcast %v, first_active_lane : f32",
        [](int t) { return t & 32; });
    row("from a given lane", 40, R"(%lane = arith.constant 3 : i32
        %r = gpu.subgroup_broadcast %v, specific_lane %lane : f32)",
        [](int t) { return (t & 32) + 3; });
    row("a shuffle of 16 bits", 32, R"(%half = arith.truncf %v : f32 to f16
        %distance = arith.constant 5 : i32
        %width = arith.constant 32 : i32
        %other, %valid = gpu.shuffle xor %half, %distance, %width : f16
        %r = arith.extf %other : f16 to f32)",
        [](int t) { return t ^ 5; });
    row("sums of a vector's rows", 4, R"(%m = vector.broadcast %v : f32 to vector<2x3xf32>
        %start = arith.constant dense<1.0> : vector<2xf32>
        %sums = vector.multi_reduction <add>, %m, %start [1] : vector<2x3xf32> to vector<2xf32>
        %r = vector.extract %sums[1] : f32 from vector<2xf32>)",
        [](int t) { return 3 * t + 1; });
    const QString product = R"(%a = arith.constant dense<1.5> : vector<4x2xTYPE>
        %b = arith.constant dense<2.0> : vector<2x2xTYPE>
        %c = vector.broadcast %v : f32 to vector<2x2xf32>
        %d = nvgpu.mma.sync(%a, %b, %c) {mmaShape = [16, 8, 16]}
            : (vector<4x2xTYPE>, vector<2x2xTYPE>, vector<2x2xf32>) -> vector<2x2xf32>
        %r = vector.extract %d[1, 0] : f32 from vector<2x2xf32>)";
    for (const char* type : {"f16", "bf16"}) {
      row(type, 32, QString(product).replace("TYPE", type), [](int t) { return 48 + t; });
    }
  }

  void warps_work_together() {
    QFETCH(QString, body);
    QFETCH(int, threads);
    QFETCH(Values, expected);
    const auto parsed = cpu_->describe_mlir({"k.mlir", each_thread(threads, body.toStdString())});
    if (!parsed &&
        QString::fromStdString(parsed.error().message()).contains("broadcast' is unknown")) {
      QSKIP("MLIR 21 lacks this operation");
    }
    Values numbers(threads);
    std::iota(numbers.begin(), numbers.end(), 0);
    QCOMPARE(on_each_thread(body.toStdString(), numbers, numbers), expected);
  }

  void math_agrees_with_the_c_library() {
    const Values some{0,    -0.0,  1,        -1,        0.5,         -0.75,     2,
                      3,    -3,    10,       -2.5,      88,          -123456.7, 3e38,
                      1e-3, 1e-40, infinity, -infinity, not_a_number};
    Values x;
    Values y;
    for (const double first : some) {
      x.insert(x.end(), some.size(), float(first));
      for (const double second : some) y.push_back(float(second));
    }
    const auto check = [&](const std::string& operation, double relative, auto function) {
      Values expected;
      std::ranges::transform(x, y, std::back_inserter(expected), function);
      const Values got = on_each_thread("%r = " + operation + " : f32", x, y);
      QCOMPARE(got.size(), x.size());
      const Shape shape{std::ssize(x)};
      const auto found =
          compare(tensor_of(f32, shape, got), tensor_of(f32, shape, expected), {relative, 1e-37});
      if (found->matches()) return;
      const std::size_t at = found->worst->index;
      QFAIL(fmt::format("{} of {} and {} is {}", operation, x[at], y[at], got[at]).c_str());
    };
    check("math.powf %v, %w", 2e-7, [](double v, double w) { return std::pow(v, w); });
    check("math.exp2 %v", 2e-7, [](double v, double) { return std::exp2(v); });
    check("arith.remf %v, %w", 0, [](double v, double w) { return std::fmod(v, w); });
    check("math.sin %v", 3e-7, [](double v, double) { return std::sin(v); });
    check("math.cos %v", 3e-7, [](double v, double) { return std::cos(v); });
    check("math.tan %v", 5e-7, [](double v, double) { return std::tan(v); });
    check("math.atan2 %v, %w", 5e-6, [](double v, double w) { return std::atan2(v, w); });
    check("math.log %v", 1e-6, [](double v, double) { return std::log(v); });
    check("math.cbrt %v", 2e-7, [](double v, double) { return std::cbrt(v); });
    check("math.sinh %v", 2e-6, [](double v, double) { return std::sinh(v); });
    check("math.cosh %v", 2e-6, [](double v, double) { return std::cosh(v); });
    check("math.asinh %v", 2e-6, [](double v, double) { return std::asinh(v); });
    check("math.acosh %v", 2e-6, [](double v, double) { return std::acosh(v); });
    check("math.atanh %v", 2e-6, [](double v, double) { return std::atanh(v); });
  }

  void f64_math_agrees_with_the_c_library() {
    const Values x{0,      -0.0,   1,     -1,   0.3,     -0.36,    1.0001,    2.5,
                   -7,     1e-10,  31.25, -700, 709.7,   1e3,      -1e300,    1.7e308,
                   5e-324, 1e-300, 0.71,  1.41, -0.9999, infinity, -infinity, not_a_number};
    const Shape shape{std::ssize(x)};
    const auto check = [&](const std::string& operation, double relative, auto function) {
      const std::string text = fmt::format(R"(!t = tensor<?xf64>
        func.func @f(%x: !t) -> !t {{
          %r = math.{} : !t
          return %r : !t
        }})",
                                           operation);
      const auto ran = run(*cpu_, text, {tensor_of(f64, shape, x)}, sanitized);
      VERIFY_OK(ran);
      Values expected;
      std::ranges::transform(x, std::back_inserter(expected), function);
      const auto found =
          compare(ran->outputs.back(), tensor_of(f64, shape, expected), {relative, 0});
      QVERIFY2(found->matches(), operation.c_str());
    };
    check("exp %x", 1e-15, [](double v) { return std::exp(v); });
    check("exp2 %x", 1e-15, [](double v) { return std::exp2(v); });
    check("expm1 %x", 1e-15, [](double v) { return std::expm1(v); });
    check("log %x", 1e-15, [](double v) { return std::log(v); });
    check("log2 %x", 1e-15, [](double v) { return std::log2(v); });
    check("log10 %x", 1e-15, [](double v) { return std::log10(v); });
    check("log1p %x", 1e-15, [](double v) { return std::log1p(v); });
    check("tanh %x", 1e-15, [](double v) { return std::tanh(v); });
    check("powf %x, %x", 1e-12, [](double v) { return std::pow(v, v); });
  }

  void the_command_line_takes_the_target() {
    const Scratch scratch;
    scratch.write("k.mlir", softmax_kernel({4, 64}, 1, false).text);
    const fs::path experiment =
        scratch.write("k.toml", "source = 'k.mlir'\n[mlir]\ntarget = 'gpu'");
    const Captured by_key = testing::wattlab({"run", experiment, "--profile", "--json"});
    VERIFY_CONTAINS(by_key.output, "sectors_touched");
    const fs::path source = scratch.path("k.mlir");
    VERIFY_CONTAINS(
        testing::wattlab({"run", source, "--target", "gpu", "--profile", "--json"}).output,
        "sectors_touched");
    VERIFY_CONTAINS(testing::wattlab({"run", source, "--profile"}).errors, "--target gpu");
    VERIFY_CONTAINS(testing::wattlab({"run", source, "--target", "tpu"}).errors, "it must be gpu");
  }
};

QTEST_APPLESS_MAIN(GpuTest)
#include "gpu_test.moc"
