#include <rapidcheck.h>

#include <limits>

#include "core/tensor/compare.h"
#include "tests/core/jit/mlir/harness.h"
#include "tests/core/jit/mlir/kernels.h"
#include "tests/limits/pattern.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::testing;

namespace {

using enum ElementType;
constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

std::int64_t between(std::int64_t low, std::int64_t high) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(low, high + 1));
}
bool coin() { return between(0, 1) == 1; }

template <typename T>
T one_of(std::initializer_list<T> choices) {
  return choices.begin()[between(0, std::ssize(choices) - 1)];
}

Shape random_shape() {
  Shape shape(between(1, 3));
  for (std::int64_t& size : shape) size = between(1, shape.size() == 3 ? 50 : 300);
  return shape;
}

/// Each try compiles twice, so there are few, and no shrinking.
template <typename Property>
bool holds(int tries, Property property) {
  rc::detail::TestParams settings = rc::detail::configuration().testParams;
  settings.maxSuccess = tries;
  settings.disableShrinking = true;
  const auto result = rc::detail::checkTestable(property, rc::detail::TestMetadata(), settings);
  rc::detail::printResultMessage(result, std::cerr);
  std::cerr << '\n';
  return result.template is<rc::detail::SuccessResult>();
}

}  // namespace

class TuneTest : public QObject {
  Q_OBJECT

  /// Empty if the tuned pipeline took the kernel and gave what the plain one gives.
  std::string difference(const std::string& text, const std::vector<Tensor>& arguments,
                         const CompileOptions& options, Tolerance tolerance = {}) {
    const auto plain =
        run_mlir(compiler_, text, arguments, {.threads = 1, .mlir = {.opt_level = 0}});
    const auto kernel = prepare_mlir(compiler_, text, arguments, options);
    if (!plain || !kernel) return (plain ? kernel.error() : plain.error()).text() + text;
    for (const Diagnostic& said : (*kernel)->report().diagnostics) {
      if (said.severity != Severity::note) return said.message + text;
    }
    const std::vector<Tensor> tuned = launch_once(**kernel).value();
    for (std::size_t i = 0; i < tuned.size(); ++i) {
      const Comparison comparison = compare(tuned[i], (*plain)[i], tolerance).value();
      if (comparison.matches()) continue;
      return fmt::format("element {} is {}, not {}, on {} threads in\n{}", comparison.worst->index,
                         to_string(comparison.worst->got), to_string(comparison.worst->want),
                         options.threads, text);
    }
    return "";
  }

  void assert_same(const KernelText& kernel, Tolerance tolerance = {}) {
    std::vector<Tensor> arguments = kernel.arguments(between(0, 1000));
    if (is_float(kernel.type) && arguments.front().size() > 0 && coin()) {
      arguments.front().set(between(0, static_cast<std::int64_t>(arguments.front().size()) - 1),
                            one_of({not_a_number, infinity, -infinity}));
    }
    const CompileOptions options{.threads = static_cast<int>(between(1, 4)),
                                 .mlir = {.index_bits = one_of({64, 64, 32})}};
    RC_ASSERT(difference(kernel.text, arguments, options, tolerance) == "");
  }

  jit::MlirCompiler compiler_;

 private slots:
  // It comes first, since threads stay once they are started.
  void only_large_work_starts_threads() {
    const fs::path list = "/proc/self/task";
    if (!fs::exists(list)) QSKIP("this system does not list threads");
    const auto started_by = [&](const KernelText& kernel) {
      const auto before = std::distance(fs::directory_iterator(list), {});
      run_mlir(compiler_, kernel.text, kernel.arguments(1), {.threads = 2}).value();
      return std::distance(fs::directory_iterator(list), {}) - before;
    };
    QCOMPARE(started_by(chain_kernel({9, 40}, f32, true)), 0);
    QCOMPARE(started_by(softmax_kernel({9, 40}, 1, true)), 0);
    QCOMPARE(started_by(matmul_kernel({.m = 9, .n = 40, .k = 9, .dynamic = true})), 0);
    QCOMPARE(started_by({R"(func.func @f(%x: memref<8xf32>) {
                              %zero = arith.constant 0.0 : f32
                              scf.forall (%i) in (8) { memref.store %zero, %x[%i] : memref<8xf32> }
                              return
                            })",
                         {{8}}}),
             0);
    QCOMPARE(started_by(chain_kernel({900, 400}, f32, true)), 1);
  }

  void products_agree() {
    QVERIFY(holds(16, [this] {
      const auto [input, output] = one_of({std::pair{f32, f32},
                                           {f32, f32},
                                           {f64, f64},
                                           {f16, f32},
                                           {bf16, f32},
                                           {i8, i32},
                                           {i64, i64}});
      assert_same(matmul_kernel({.m = between(1, 70),
                                 .n = between(1, 300),
                                 .k = between(1, one_of({40, 600})),
                                 .batch = between(0, 3),
                                 .transpose_a = coin(),
                                 .transpose_b = coin(),
                                 .dynamic = coin(),
                                 .accumulates = input == output && coin(),
                                 .input = input,
                                 .output = output}));
    }));
  }

  void convolutions_agree() {
    QVERIFY(holds(6, [this] {
      assert_same(convolution_kernel({.size = between(1, 20),
                                      .channels = between(1, 40),
                                      .filters = between(1, 40),
                                      .window = one_of({1, 3, 5}),
                                      .stride = between(1, 2),
                                      .batch = between(1, 2),
                                      .channels_first = coin()}));
    }));
  }

  void elementwise_chains_agree() {
    QVERIFY(holds(8, [this] {
      assert_same(chain_kernel(random_shape(), one_of({f32, f64, f16, i8, i32}), coin()));
    }));
  }

  void reductions_agree() {
    QVERIFY(holds(12, [this] {
      const Shape shape = random_shape();
      const auto [combiner, type] = one_of({std::pair{"arith.addf", f32},
                                            {"arith.maximumf", f32},
                                            {"arith.maxnumf", f32},
                                            {"arith.minimumf", f64},
                                            {"arith.minnumf", f32},
                                            {"arith.addi", i16}});
      assert_same(reduce_kernel(shape, between(0, std::ssize(shape) - 1), combiner, type));
    }));
  }

  void fused_rows_agree() {
    QVERIFY(holds(6, [this] {
      const Shape shape = random_shape();
      const std::size_t axis = shape.size() - 1 - (shape.size() > 1 && between(0, 3) == 0 ? 1 : 0);
      assert_same(softmax_kernel(shape, axis, coin()), {1e-5, 1e-7});
    }));
    QVERIFY(holds(3, [this] {
      assert_same(layer_norm_kernel(between(1, 200), between(2, 300)), {1e-4, 1e-4});
    }));
  }

  void large_rows_are_prefetched_and_agree() {
    const KernelText kernel = softmax_kernel({500, 1001}, 1, false);
    QCOMPARE(difference(kernel.text, kernel.arguments(1), {.threads = 3}, {1e-4, 0}), "");
  }

  void huge_rows_bypass_the_caches_and_agree() {
    for (const KernelText& kernel :
         {softmax_kernel({8100, 1040}, 1, false), layer_norm_kernel(8100, 1040)}) {
      QCOMPARE(difference(kernel.text, kernel.arguments(1), {.threads = 3}, {1e-4, 1e-4}), "");
    }
  }

  void awkward_edges_agree() {
    for (const Convolution& layer :
         {Convolution{7, 40, 24, 3, 1, 1, true}, {14, 9, 13, 3, 1, 2, true}, {7, 33, 97, 3}}) {
      const KernelText kernel = convolution_kernel(layer);
      QCOMPARE(difference(kernel.text, kernel.arguments(1), {.threads = 2}), "");
    }
    const KernelText kernel = matmul_kernel({.m = 29, .n = 770, .k = 531, .accumulates = true});
    QCOMPARE(difference(kernel.text, kernel.arguments(1), {.threads = 2}), "");
  }

  void factors_that_are_read_in_place_agree() {
    for (const KernelText& kernel :
         {matmul_kernel({.m = 13, .n = 192, .k = 1601, .batch = 2, .accumulates = true}),
          matmul_kernel({.m = 70, .n = 200, .k = 800}), matmul_kernel({.m = 24, .n = 49, .k = 800}),
          convolution_kernel({5, 128, 192, 3}), convolution_kernel({19, 90, 20, 3, 1, 2, true})}) {
      QCOMPARE(difference(kernel.text, kernel.arguments(1), {.threads = 2}), "");
    }
  }

  void a_dynamic_chain_needs_one_buffer() {
    const std::string text =
        "!t = tensor<?x?xf32>\nfunc.func @f(%v0: !t) -> !t {\n" +
        expand("`%s~ = arith.addf %v~, %v0 : !t\n%v^ = math.absf %s~ : !t\n`return %v~ : !t }", 5);
    const std::vector<Tensor> in{small_integers(f32, {3, 21}, 1)};
    QCOMPARE(difference(text, in, {}), "");
    const Report report = prepare_mlir(compiler_, text, in, {.listings = true}).value()->report();
    QCOMPARE(QString::fromStdString(report.listings.front().text).count("memref.alloc"), 1);
  }

  void a_long_chain_is_split_and_agrees() {
    const std::string text =
        "!t = tensor<?x16xf32>\nfunc.func @f(%v0: !t, %w: tensor<16x16xf32>) -> (!t, !t) {\n" +
        expand(
            "`%p~ = linalg.matmul ins(%v~, %w : !t, tensor<16x16xf32>) outs(%v0 : !t) -> !t\n"
            "%v^ = arith.minimumf %p~, %v0 : !t\n`return %v~, %p3 : !t, !t }",
            18);
    Tensor shift = Tensor::zeros(f32, {16, 16}).value();
    for (std::size_t i = 0; i < 16; ++i) shift.set(i * 16 + (i + 1) % 16, -1.0);
    QCOMPARE(difference(text, {small_integers(f32, {9, 16}, 1), shift}, {.threads = 2}), "");
  }

  void empty_products_are_safe() {
    for (const Matmul& sizes : {Matmul{0, 9, 9}, Matmul{9, 0, 9}, Matmul{9, 9, 0}}) {
      const KernelText kernel = matmul_kernel({sizes.m, sizes.n, sizes.k, 0, false, false, true});
      QCOMPARE(difference(kernel.text, kernel.arguments(1), {.threads = 2}), "");
    }
  }

  void functions_keep_nan_and_infinity() {
    const std::string text = R"(
      func.func @f(%x: tensor<?xf32>) -> (tensor<?xf32>, tensor<?xf32>, tensor<?xf32>) {
        %a = math.exp %x : tensor<?xf32>
        %b = math.tanh %x : tensor<?xf32>
        %c = math.erf %x : tensor<?xf32>
        return %a, %b, %c : tensor<?xf32>, tensor<?xf32>, tensor<?xf32>
      })";
    std::vector<double> values{not_a_number, infinity, -infinity, 0, 1e-30, 88.5, 89, -200, 1e30};
    for (int i = -400; i < 400; ++i) values.push_back(i * 0.07);
    const Tensor x = tensor_of(f32, {std::ssize(values)}, values);
    QCOMPARE(difference(text, {x}, {}, {1e-6, 0}), "");
  }

  void rows_that_read_other_rows_are_not_fused() {
    const std::string text = R"(
      #all = affine_map<(i, j) -> (i, j)>
      #column = affine_map<(i, j) -> (j)>
      func.func @f(%x: memref<40x40xf32>, %sums: memref<40xf32>) {
        linalg.reduce { arith.addf } ins(%x : memref<40x40xf32>) outs(%sums : memref<40xf32>) dimensions = [1]
        linalg.generic {indexing_maps = [#column, #all], iterator_types = ["parallel", "parallel"]}
            ins(%sums : memref<40xf32>) outs(%x : memref<40x40xf32>) {
        ^bb0(%s: f32, %v: f32):
          %d = arith.subf %v, %s : f32
          linalg.yield %d : f32
        }
        return
      })";
    QCOMPARE(difference(text, {small_integers(f32, {40, 40}, 1), small_integers(f32, {40}, 2)}, {}),
             "");
  }

  void says_where_it_reorders_a_sum() {
    const KernelText text = reduce_kernel({4, 100}, 1, "arith.addf", f32);
    const auto kernel = prepare_mlir(compiler_, text.text, text.arguments(1));
    VERIFY_OK(kernel);
    const Diagnostics said = (*kernel)->report().diagnostics;
    QCOMPARE(said.size(), 1U);
    VERIFY_CONTAINS(to_string(said.front()), "k.mlir:4:10: note: summed in vector lanes");
  }
};

QTEST_APPLESS_MAIN(TuneTest)
#include "tune_test.moc"
