#include "core/backend/cpu/cpu_backend.h"
#include "core/tensor/compare.h"
#include "tests/core/jit/mlir/harness.h"
#include "tests/core/jit/mlir/kernels.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::testing;

namespace {

using Values = std::vector<double>;
using enum ElementType;

constexpr const char* reversing_kernel = R"(
gpu.module @kernels {
  gpu.func @reverse(%x: memref<?xi32>, %add: i32)
      workgroup(%tile: memref<4xi32, #gpu.address_space<workgroup>>) kernel {
    %c3 = arith.constant 3 : index
    %t = gpu.thread_id x
    %i = gpu.global_id x
    %v = memref.load %x[%i] : memref<?xi32>
    memref.store %v, %tile[%t] : memref<4xi32, #gpu.address_space<workgroup>>
    gpu.barrier
    %mirror = arith.subi %c3, %t : index
    %w = memref.load %tile[%mirror] : memref<4xi32, #gpu.address_space<workgroup>>
    %sum = arith.addi %w, %add : i32
    memref.store %sum, %x[%i] : memref<?xi32>
    gpu.return
  }
})";

/// The host changes the data between launches, on memory from gpu.alloc.
constexpr const char* mixed_program = R"(
func.func @f(%x: memref<2xf32>) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %d = gpu.alloc() : memref<2xf32>
  scf.for %turn = %c0 to %c2 step %c1 {
    gpu.memcpy %d, %x : memref<2xf32>, memref<2xf32>
    gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
               threads(%t, %ty, %tz) in (%sx = %c2, %sy = %c1, %sz = %c1) {
      %v = memref.load %d[%t] : memref<2xf32>
      %w = arith.mulf %v, %v : f32
      memref.store %w, %x[%t] : memref<2xf32>
      gpu.terminator
    }
    %second = memref.load %x[%c1] : memref<2xf32>
    memref.store %second, %x[%c0] : memref<2xf32>
  }
  gpu.dealloc %d : memref<2xf32>
  %r = memref.load %x[%c0] : memref<2xf32>
  return %r : f32
})";

Result<std::unique_ptr<Kernel>> prepare(Backend& backend, const std::string& text,
                                        const std::vector<Tensor>& data,
                                        const LaunchShape& shape = {},
                                        const CompileOptions& options = {}) {
  const Source source{"k.mlir", text};
  CompileRequest request{
      TRY(backend.describe_mlir(source)).entries.front(), {}, {{.shape = shape}}, options};
  for (std::size_t i = 0; i < data.size(); ++i) {
    const Parameter& parameter = request.entry.parameters.at(i);
    request.arguments.push_back({parameter.name, parameter.passing, data[i]});
  }
  std::unique_ptr<Kernel> kernel = TRY(backend.compile_mlir(source, request));
  TRY(kernel->bind(request.arguments));
  return kernel;
}

std::vector<Tensor> reversing_arguments() {
  return {tensor_of(i32, {8}, {0, 1, 2, 3, 4, 5, 6, 7}), tensor_of(i32, {}, {10})};
}

}  // namespace

Q_DECLARE_METATYPE(KernelText)

class GridTest : public QObject {
  Q_OBJECT

  std::unique_ptr<Backend> cpu_ = cpu::open_backend();
  /// Takes the path that a GPU takes, with the CPU's translation of PTX as the GPU.
  std::unique_ptr<Backend> gpu_ = cpu::with_mlir_compiler(cpu::open_backend(), 80);

 private slots:
  void the_ptx_tells_its_lines() {
    const auto kernel =
        prepare(*cpu_, mixed_program, {tensor_of(f32, {2}, {1, 2})}, {}, {.listings = true});
    VERIFY_OK(kernel);
    const std::vector<Listing> listings = (*kernel)->report().listings;
    const auto ptx = std::ranges::find(listings, "PTX", &Listing::title);
    QVERIFY(ptx != listings.end());
    QCOMPARE(ptx->text.find(".loc\t"), std::string::npos);
    const auto origin_of = [&](const char* part) {
      return ptx->source_lines.at(
          std::ranges::count(ptx->text.substr(0, ptx->text.find(part)), '\n'));
    };
    QCOMPARE(origin_of("mul.rn.f32"), 12);
    QCOMPARE(origin_of("st.global"), 13);
  }

  void a_gpu_func_runs_on_the_experiments_grid() {
    const auto kernel = prepare(*cpu_, reversing_kernel, reversing_arguments(), {{2}, {4}});
    VERIFY_OK(kernel);
    const Values once{13, 12, 11, 10, 17, 16, 15, 14};
    const auto outputs = launch_once(**kernel);
    VERIFY_OK(outputs);
    QCOMPARE(values_of(outputs->front()), once);

    VERIFY_OK((*kernel)->launch(3));
    QCOMPARE(values_of((*kernel)->read()->buffers[0].tensor),
             (Values{40, 41, 42, 43, 44, 45, 46, 47}));
    const std::vector<Tensor> data = reversing_arguments();
    VERIFY_OK((*kernel)->bind(
        std::vector<Argument>{{"x", Passing::buffer, data[0]}, {"add", Passing::scalar, data[1]}}));
    QCOMPARE(values_of(launch_once(**kernel)->front()), once);
  }

  void restores_what_is_on_the_device() {
    const std::vector<Argument> arguments{{"x", Passing::buffer, tensor_of(i32, {1}, {100})}};
    const auto prepared = prepare(*cpu_, R"(
      gpu.module @kernels {
        memref.global "private" @calls : memref<1xi8> = dense<5>
        gpu.func @count(%x: memref<1xi32>) kernel {
          %t = gpu.thread_id x
          %one = arith.constant 1 : i8
          %calls = memref.get_global @calls : memref<1xi8>
          %old = memref.load %calls[%t] : memref<1xi8>
          %new = arith.addi %old, %one : i8
          memref.store %new, %calls[%t] : memref<1xi8>
          %wide = arith.extui %new : i8 to i32
          %sum = memref.atomic_rmw addi %wide, %x[%t] : (i32, memref<1xi32>) -> i32
          gpu.return
        }
      })",
                                  {arguments[0].data});
    VERIFY_OK(prepared);
    Kernel& kernel = **prepared;
    QCOMPARE(kernel.dependence_on("x"), Dependence::values);
    QCOMPARE(kernel.dependence_on("calls"), Dependence::values);
    VERIFY_OK(kernel.launch(2));
    QCOMPARE(values_of(kernel.read_variables().value().at(0).tensor), Values{7});
    VERIFY_OK(kernel.restore(arguments, std::vector<std::string>{"x"}));
    QCOMPARE(values_of(launch_once(kernel)->front()), Values{108});
    VERIFY_OK(kernel.restore(arguments, std::vector<std::string>{"calls"}));
    QCOMPARE(values_of(launch_once(kernel)->front()), Values{114});
    VERIFY_OK(kernel.bind(arguments));
    QCOMPARE(values_of(launch_once(kernel)->front()), Values{106});
  }

  void what_was_read_outlasts_launches_data() {
    QTest::addColumn<QString>("text");
    const QString step = R"((%x: memref<1xi32>, %i: index) %1 {
        %one = arith.constant 1 : i32
        %old = memref.atomic_rmw addi %one, %x[%i] : (i32, memref<1xi32>) -> i32
        %2
      })";
    QTest::newRow("host") << "func.func @f" + step.arg("", "return");
    QTest::newRow("grid") << "gpu.module @m { gpu.func @f" + step.arg("kernel", "gpu.return") + "}";
  }

  void what_was_read_outlasts_launches() {
    QFETCH(QString, text);
    const std::vector<Argument> arguments{
        {"x", Passing::buffer, tensor_of(i32, {1}, {10})},
        {"i", Passing::scalar, tensor_of(ElementType::i64, {}, {0})}};
    auto prepared = prepare(*cpu_, text.toStdString(), {arguments[0].data, arguments[1].data});
    VERIFY_OK(prepared);
    Kernel& kernel = **prepared;
    std::vector<Tensor> seen;
    for (const int launches : {1, 2, 3}) {
      if (launches == 3) VERIFY_OK(kernel.restore(arguments, std::vector<std::string>{"x"}));
      VERIFY_OK(kernel.launch(launches + 1));
      seen.push_back(kernel.read().value().buffers.at(0).tensor);
    }
    prepared->reset();
    QCOMPARE((Values{values_of(seen[0])[0], values_of(seen[1])[0], values_of(seen[2])[0]}),
             (Values{12, 15, 14}));
  }

  void only_the_cpu_emulates() {
    const KernelText linalg = chain_kernel({3}, f32, false);
    QVERIFY(prepare(*cpu_, reversing_kernel, reversing_arguments()).value()->report().emulated);
    QVERIFY(!prepare(*gpu_, reversing_kernel, reversing_arguments()).value()->report().emulated);
    QVERIFY(!prepare(*cpu_, linalg.text, linalg.arguments(1)).value()->report().emulated);
  }

  void ptx_follows_the_options_and_says_what_stays_on_the_host() {
    const Source source{"k.mlir", R"(!m = tensor<2x2xf32> func.func @f(%a: !m) -> !m {
      %p = linalg.matmul ins(%a, %a : !m, !m) outs(%a : !m) -> !m
      %e = tensor.empty() : !m
      %r = linalg.add ins(%p, %a : !m, !m) outs(%e : !m) -> !m
      return %r : !m
    })"};
    const MlirOptions scheduled{.transform = {"s.mlir", R"(!op = !transform.any_op
      module attributes {transform.with_named_sequence} {
        transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
          %product = transform.structured.match ops{["linalg.matmul"]} in %root : (!op) -> !op
          transform.structured.vectorize %product : !op
          transform.yield
        }
      })"}};
    QVERIFY(gpu_->mlir_to_ptx(source, {}).value().find("host") == std::string::npos);
    VERIFY_CONTAINS(gpu_->mlir_to_ptx(source, scheduled).value(),
                    "stays on the host:\n//   k.mlir:2\n");
    VERIFY_FAILS(gpu_->mlir_to_ptx(source, {.transform = {"s.mlir", "nonsense"}}), "s.mlir:1:1");
    VERIFY_FAILS(gpu_->mlir_to_ptx(source, {.pipeline = "no-such-pass"}), "no-such-pass");
    VERIFY_FAILS(gpu_->mlir_to_ptx(source, {.index_bits = 32}), "32-bit index");

    const auto kernel = prepare(*gpu_, source.text, {tensor_of(f32, {2, 2}, {1, 2, 3, 4})}, {},
                                {.mlir = scheduled});
    VERIFY_OK(kernel);
    for (int launch = 0; launch < 2; ++launch) {
      QCOMPARE(values_of(launch_once(**kernel)->front()), (Values{9, 14, 21, 30}));
    }
    VERIFY_CONTAINS(to_string((*kernel)->report().diagnostics.back()),
                    "k.mlir:2:12: note: the host works on the data too");
  }

  void an_unfilled_sum_is_wrong_on_a_gpu_too() {
    const auto kernel = prepare(*gpu_, R"(!m = tensor<1x1xf32> func.func @f(%a: !m) -> !m {
      %e = tensor.empty() : !m
      %p = linalg.matmul ins(%a, %a : !m, !m) outs(%e : !m) -> !m
      return %p : !m
    })",
                                {tensor_of(f32, {1, 1}, {2})});
    VERIFY_OK(kernel);
    QVERIFY(std::isnan(values_of(launch_once(**kernel)->front()).at(0)));
  }

  void host_and_grid_take_turns() {
    const auto kernel = prepare(*cpu_, mixed_program, {tensor_of(f32, {2}, {2, 3})});
    VERIFY_OK(kernel);
    const auto outputs = launch_once(**kernel);
    VERIFY_OK(outputs);
    QCOMPARE(values_of(outputs->back()), Values{81});
  }

  void linalg_agrees_as_ptx_data() {
    QTest::addColumn<KernelText>("kernel");
    QTest::newRow("elementwise") << chain_kernel({7, 300}, f32, true);
    QTest::newRow("reduction") << reduce_kernel({9, 70}, 1, "arith.maximumf", f32);
    QTest::newRow("sum to a scalar") << reduce_kernel({70}, 0, "arith.addi", i32);
    QTest::newRow("matmul") << matmul_kernel({.m = 19, .n = 33, .k = 21, .input = f16});
    QTest::newRow("convolution") << convolution_kernel({6, 3, 5, 3});
    QTest::newRow("softmax") << softmax_kernel({5, 40}, 1, false);
  }

  void linalg_agrees_as_ptx() {
    QFETCH(KernelText, kernel);
    const auto host =
        prepare(*cpu_, kernel.text, kernel.arguments(1), {}, {.mlir = {.opt_level = 0}});
    const auto grid = prepare(*gpu_, kernel.text, kernel.arguments(1));
    VERIFY_OK(host);
    VERIFY_OK(grid);
    const Tensor expected = launch_once(**host)->front();
    // The second launch repeats the first on the device.
    for (int launch = 0; launch < 2; ++launch) {
      const auto outputs = launch_once(**grid);
      VERIFY_OK(outputs);
      QVERIFY(compare(outputs->front(), expected, {1e-5, 0})->matches());
    }
  }

  void the_sanitizer_names_a_line() {
    const auto kernel =
        prepare(*cpu_, reversing_kernel, reversing_arguments(), {{3}, {4}}, {.sanitize = true});
    VERIFY_OK(kernel);
    VERIFY_FAILS((*kernel)->launch(1), "`out-of-bounds access` at k.mlir:8");
  }

  void refuses_what_a_gpu_cannot_run() {
    VERIFY_FAILS(prepare(*gpu_, "func.func @f() { return }", {}), "nothing here for a GPU");
    VERIFY_FAILS(gpu_->mlir_to_ptx({"k.mlir", R"(func.func @f(%x: tensor<4xf64>) -> tensor<4xf64> {
                   %y = math.sin %x : tensor<4xf64>
                   return %y : tensor<4xf64>
                 })"},
                                   {}),
                 "k.mlir:2:25: error: a grid kernel cannot compute math.sin of 'f64'");
  }

  void printed_ptx_runs_as_a_file_of_its_own() {
    const Scratch scratch;
    const Captured printed =
        testing::wattlab({"ptx", scratch.write("k.mlir", chain_kernel({3}, f32, false).text)});
    QVERIFY2(printed.exit.succeeded(), printed.errors.c_str());
    scratch.write("k.ptx", printed.output);
    const Captured ran =
        testing::wattlab({"run", "--once", "--device", "cpu", scratch.write("k.toml", R"(
      source = "k.ptx"
      grid = [1]
      block = [256]
      arg = [{name = "x", type = "f32", shape = [3], fill = [1, -2, 3]},
             {name = "y", type = "f32", shape = [3], fill = 2},
             {name = "out", type = "f32", shape = [3], fill = 0, expect = [1, -2, 7]}])")});
    QVERIFY2(ran.exit.succeeded(), (ran.output + ran.errors + printed.output).c_str());
  }

  void main_prints() {
    const Scratch scratch;
    const Captured ran = testing::wattlab({"run", "--once", scratch.write("main.mlir", R"(
      func.func private @printMemrefF32(tensor<*xf32>)
      func.func @main() {
        %t = arith.constant dense<[1.5, 2.5]> : tensor<2xf32>
        %u = tensor.cast %t : tensor<2xf32> to tensor<*xf32>
        call @printMemrefF32(%u) : (tensor<*xf32>) -> ()
        %v = arith.constant dense<[[1, 2], [3, 4]]> : vector<2x2xi32>
        vector.print %v : vector<2x2xi32>
        return
      })")});
    QVERIFY2(ran.exit.succeeded(), ran.errors.c_str());
    VERIFY_CONTAINS(ran.output, "[1.5,  2.5]");
    VERIFY_CONTAINS(ran.output, "( ( 1, 2 ), ( 3, 4 ) )");
  }
};

QTEST_APPLESS_MAIN(GridTest)
#include "grid_test.moc"
