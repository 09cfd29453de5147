#include <fmt/format.h>

#include "tests/core/jit/mlir/harness.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::testing;

namespace {

using Values = std::vector<double>;
using enum ElementType;

const std::vector<CompileOptions> every_level{
    {.mlir = {.opt_level = 0}}, {.mlir = {.opt_level = 1}}, {}, {.sanitize = true}};

/// `body` starts on line 2 of a function of a vector %x and a matrix %m, and gives the matrix %r.
std::string with_tensors(const QString& body) {
  return "!v = tensor<2xf32> !m = tensor<2x2xf32> func.func @f(%x: !v, %m: !m) -> !m { "
         "%c0 = arith.constant 0 : index %nine = arith.constant 9.0 : f32 "
         "%e = tensor.empty() : !m\n" +
         body.toStdString() + "\nreturn %r : !m }";
}

std::vector<Tensor> tensor_arguments() {
  return {tensor_of(f32, {2}, {1, 2}), tensor_of(f32, {2, 2}, {5, 6, 7, 8})};
}

QString scatter(const char* place, const char* init) {
  return QString(R"(%r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>,
      affine_map<(i) -> (PLACE)>], iterator_types = ["parallel"]} ins(%x : !v) outs(INIT : !m) {
      ^bb0(%in: f32, %old: f32): linalg.yield %in : f32 } -> !m)")
      .replace("PLACE", place)
      .replace("INIT", init);
}

/// Reduces %x into an empty tensor, on line 3.
std::string unfilled_reduction(const QString& type, const QString& step) {
  return QString(R"(func.func @f(%x: tensor<2xT>) -> tensor<T> {
      %e = tensor.empty() : tensor<T>
      %r = linalg.reduce ins(%x : tensor<2xT>) outs(%e : tensor<T>) dimensions = [0]
        (%in: T, %old: T) { STEP : T
        linalg.yield %new : T }
      return %r : tensor<T> })")
      .replace("STEP", step)
      .replace("T", type)
      .toStdString();
}

/// `body` starts on line 2 of a function of 4 floats %x, 4 more %y and an index %n.
std::string with_memrefs(const QString& body) {
  return "!b = memref<4xf32> func.func @f(%x: !b, %y: !b, %n: index) { "
         "%c0 = arith.constant 0 : index %c1 = arith.constant 1 : index "
         "%c4 = arith.constant 4 : index %zero = arith.constant 0.0 : f32\n" +
         body.toStdString() + R"(
    return
  }
  func.func private @accumulate(%from: !b, %to: !b) {
    linalg.add ins(%from, %to : !b, !b) outs(%to : !b)
    return
  }
  func.func private @clear(%to: !b) {
    %zero = arith.constant 0.0 : f32
    linalg.fill ins(%zero : f32) outs(%to : !b)
    return
  }
  func.func private @fabsf(f32) -> f32)";
}

std::vector<Tensor> memref_arguments(double n) {
  return {tensor_of(f32, {4}, {1, 2, 3, 4}), tensor_of(f32, {4}, {0, 0, 0, 0}),
          tensor_of(i64, {}, {n})};
}

std::string warnings_of(Kernel& kernel) {
  Diagnostics said = kernel.report().diagnostics;
  std::erase_if(said, [](const Diagnostic& one) { return one.severity != Severity::warning; });
  return Failure{.diagnostics = said}.text();
}

}  // namespace

Q_DECLARE_METATYPE(Dependence)

class MemoryTest : public QObject {
  Q_OBJECT

  jit::MlirCompiler compiler_;

 private slots:
  void a_partial_write_keeps_the_rest_data() {
    QTest::addColumn<QString>("body");
    QTest::addColumn<Values>("expected");
    const QString filled = "%z = linalg.fill ins(%nine : f32) outs(%e : !m) -> !m\n";
    QTest::newRow("diagonal") << filled + scatter("i, i", "%z") << Values{1, 9, 9, 2};
    QTest::newRow("column") << filled + scatter("i, 1", "%z") << Values{9, 1, 9, 2};
    QTest::newRow("of an argument") << scatter("0, i", "%m") << Values{1, 2, 7, 8};
    QTest::newRow("of a sum") << "%z = arith.addf %m, %m : !m\n" + scatter("i, 1 - i", "%z")
                              << Values{10, 1, 2, 16};
    QTest::newRow("of what is used later")
        << filled + scatter("i, i", "%z").replace("%r =", "%d =") + "\n%r = arith.addf %d, %z : !m"
        << Values{10, 18, 18, 11};
    QTest::newRow("a loop with no turns") << R"(
      %first = tensor.extract %x[%c0] : !v
      %one = arith.fptosi %first : f32 to i64
      %wide = arith.index_cast %one : i64 to index
      %none = affine.apply affine_map<(i) -> (i - 1)>(%wide)
      %nothing = tensor.splat %nine[%none] : tensor<?xf32>
      %r = linalg.generic {indexing_maps = [affine_map<(i, j, k) -> (k)>,
          affine_map<(i, j, k) -> (i, j)>], iterator_types = ["parallel", "parallel", "reduction"]}
          ins(%nothing : tensor<?xf32>) outs(%m : !m) {
        ^bb0(%in: f32, %old: f32): linalg.yield %in : f32 } -> !m)"
                                          << Values{5, 6, 7, 8};
  }

  void a_partial_write_keeps_the_rest() {
    QFETCH(QString, body);
    QFETCH(Values, expected);
    for (const CompileOptions& options : every_level) {
      const auto kernel = prepare_mlir(compiler_, with_tensors(body), tensor_arguments(), options);
      VERIFY_OK(kernel);
      QCOMPARE(values_of(launch_once(**kernel).value().at(0)), expected);
      QCOMPARE(warnings_of(**kernel), "");
    }
  }

  void a_packed_product_into_one_plane_keeps_the_zeros_of_the_other() {
    const Tensor ones = tensor_of(f32, {16, 16}, Values(256, 1));
    const auto outputs = run_mlir(compiler_, R"(
      !a = memref<16x16xf32> !c = memref<2x16x16xf32>
      func.func @f(%c: !c, %a: !a, %b: !a) {
        %zero = arith.constant 0.0 : f32
        linalg.fill ins(%zero : f32) outs(%c : !c)
        linalg.generic {indexing_maps = [affine_map<(m, n, k) -> (m, k)>,
            affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (0, m, n)>],
            iterator_types = ["parallel", "parallel", "reduction"]}
            ins(%a, %b : !a, !a) outs(%c : !c) {
        ^bb0(%x: f32, %y: f32, %sum: f32):
          %p = arith.mulf %x, %y : f32
          %s = arith.addf %sum, %p : f32
          linalg.yield %s : f32
        }
        return
      })",
                                  {tensor_of(f32, {2, 16, 16}, Values(512, 3)), ones, ones});
    VERIFY_OK(outputs);
    Values expected(256, 16);
    expected.resize(512, 0);
    QCOMPARE(values_of(outputs->front()), expected);
  }

  void an_unfilled_reduction_is_wrong_data() {
    QTest::addColumn<QString>("type");
    QTest::addColumn<QString>("step");
    QTest::addColumn<Values>("input");
    QTest::addColumn<double>("right");
    const auto row = [](const char* type, const char* operation, const Values& x, double right) {
      QTest::addRow("%s %s", operation, type)
          << type << QString("%new = arith.") + operation + " %in, %old" << x << right;
    };
    row("f32", "addf", {2, 3}, 5);
    row("f16", "mulf", {2, 3}, 6);
    row("f32", "maxnumf", {2, 3}, 3);
    row("f64", "minnumf", {-2, -3}, -3);
    row("i32", "addi", {2, 3}, 5);
    row("i8", "maxsi", {2, 120}, 120);
    row("i32", "minsi", {-2, -3}, -3);
    row("i16", "minui", {2, 3}, 2);
    row("i32", "andi", {3, 1}, 1);
    row("i1", "ori", {0, 0}, 0);
    QTest::newRow("a maximum by comparison")
        << "f32" << "%is = arith.cmpf ogt, %old, %in : T\n%new = arith.select %is, %old, %in"
        << Values{2, 3} << 3.0;
    QTest::newRow("a minimum by comparison")
        << "i32" << "%is = arith.cmpi slt, %in, %old : T\n%new = arith.select %is, %in, %old"
        << Values{-2, -3} << -3.0;
  }

  void an_unfilled_reduction_is_wrong() {
    QFETCH(QString, type);
    QFETCH(QString, step);
    QFETCH(Values, input);
    QFETCH(double, right);
    const Tensor x =
        tensor_of(type == "i1" ? boolean : *parse_element_type(type.toStdString()), {2}, input);
    for (const CompileOptions& options : every_level) {
      const auto kernel = prepare_mlir(compiler_, unfilled_reduction(type, step), {x}, options);
      VERIFY_OK(kernel);
      VERIFY_CONTAINS(warnings_of(**kernel), "k.mlir:3:12: warning: this linalg.");
      VERIFY_CONTAINS(warnings_of(**kernel), "accumulates into memory that was never written");
      const Tensor first = launch_once(**kernel).value().at(0);
      QVERIFY(values_of(first).at(0) != right);
      QVERIFY(std::ranges::equal(launch_once(**kernel).value().at(0).bytes(), first.bytes()));
    }
  }

  void an_empty_tensor_does_not_borrow_the_contents_of_another_user() {
    const std::string text = with_tensors(R"(
      %z = linalg.fill ins(%nine : f32) outs(%e : !m) -> !m
      %p = linalg.matmul ins(%z, %m : !m, !m) outs(%m : !m) -> !m
      %r = linalg.matmul ins(%p, %m : !m, !m) outs(%e : !m) -> !m)");
    for (const CompileOptions& options : every_level) {
      const auto kernel = prepare_mlir(compiler_, text, tensor_arguments(), options);
      VERIFY_OK(kernel);
      VERIFY_CONTAINS(warnings_of(**kernel), "k.mlir:5:12: warning: this linalg.matmul");
      QVERIFY(std::isnan(values_of(launch_once(**kernel).value().at(0)).at(0)));
    }
  }

  void unwritten_elements_of_a_result_are_poisoned() {
    const auto kernel =
        prepare_mlir(compiler_, with_tensors(scatter("i, i", "%e")), tensor_arguments());
    VERIFY_OK(kernel);
    VERIFY_CONTAINS(warnings_of(**kernel), "at most 2 of its 4 elements written");
    const Values result = values_of(launch_once(**kernel).value().at(0));
    QVERIFY(result[0] == 1 && std::isnan(result[1]) && std::isnan(result[2]) && result[3] == 2);
  }

  void fresh_memory_is_poisoned_data() {
    QTest::addColumn<QString>("body");
    // The line of the warning, or 0 where only the run can tell.
    QTest::addColumn<int>("line");
    const QString filled_to_n = R"(
      scf.for %i = %c0 to %n step %c1 { memref.store %zero, %t[%i] : !b }
      func.call @accumulate(%x, %t) : (!b, !b) -> ()
      memref.copy %t, %y : !b to !b)";
    QTest::newRow("alloc, partly filled") << "%t = memref.alloc() : !b" + filled_to_n << 0;
    QTest::newRow("alloca, partly filled") << "%t = memref.alloca() : !b" + filled_to_n << 0;
    QTest::newRow("grown by realloc") << R"(%s = memref.alloc(%n) : memref<?xf32>
      linalg.fill ins(%zero : f32) outs(%s : memref<?xf32>)
      %t = memref.realloc %s : memref<?xf32> to !b
      linalg.add ins(%x, %t : !b, !b) outs(%y : !b))"
                                      << 0;
    QTest::newRow("in a loop") << R"(%t = memref.alloca() : !b
      affine.for %i = 0 to 4 {
        %old = affine.load %t[%i] : !b
        %in = affine.load %x[%i] : !b
        %new = arith.maxnumf %old, %in : f32
        affine.store %new, %t[%i] : !b
      }
      memref.copy %t, %y : !b to !b)"
                               << 4;
    QTest::newRow("in a call") << R"(%t = memref.alloc() : !b
      func.call @accumulate(%x, %t) : (!b, !b) -> ()
      memref.copy %t, %y : !b to !b)"
                               << 8;
  }

  void fresh_memory_is_poisoned() {
    QFETCH(QString, body);
    QFETCH(int, line);
    for (const CompileOptions& options : every_level) {
      const auto kernel = prepare_mlir(compiler_, with_memrefs(body), memref_arguments(3), options);
      VERIFY_OK(kernel);
      QVERIFY(!std::isfinite(values_of(launch_once(**kernel).value().at(1)).at(3)));
      if (line > 0) {
        VERIFY_CONTAINS(warnings_of(**kernel), fmt::format("k.mlir:{}:", line));
        continue;
      }
      QCOMPARE(warnings_of(**kernel), "");
      const auto whole = run_mlir(compiler_, with_memrefs(body), memref_arguments(4), options);
      QCOMPARE(values_of(whole.value().at(1)), (Values{1, 2, 3, 4}));
    }
  }

  void a_read_that_is_dropped_gets_no_warning() {
    const auto kernel = prepare_mlir(compiler_, with_memrefs(R"(%t = memref.alloca() : memref<f32>
      scf.for %i = %c0 to %n step %c1 {
        %old = memref.load %t[] : memref<f32>
        %in = memref.load %x[%i] : !b
        %sum = arith.addf %old, %in : f32
        %is_first = arith.cmpi eq, %i, %c0 : index
        %new = arith.select %is_first, %in, %sum : f32
        memref.store %new, %t[] : memref<f32>
        memref.store %new, %y[%i] : !b
      })"),
                                     memref_arguments(4));
    VERIFY_OK(kernel);
    QCOMPARE(warnings_of(**kernel), "");
    QCOMPARE(values_of(launch_once(**kernel).value().at(1)), (Values{1, 3, 6, 10}));
  }

  void an_overrun_stops_a_plain_run_data() {
    QTest::addColumn<QString>("type");
    QTest::addColumn<QString>("body");
    QTest::addColumn<QString>("block");
    const QString load = "%v = memref.load %t[%i] : !t\n";
    const QString store = "%v = arith.constant 1.0 : f32\nmemref.store %v, %t[%i] : !t\n";
    const auto local = [](const char* kind) {
      return QString("%t = memref.") + kind + "() : !t\nmemref.copy %x, %t : !t to !t\n";
    };
    const QString argument = "%t = memref.cast %x : !t to !t\n";
    QTest::newRow("reading an argument") << "memref<?xf32>" << argument + load << "'x'";
    QTest::newRow("writing an argument") << "memref<1003xf32>" << argument + store << "'x'";
    QTest::newRow("reading a tensor")
        << "tensor<1003xf32>" << "%v = tensor.extract %x[%i] : !t" << "'x'";
    QTest::newRow("reading an allocation")
        << "memref<1003xf32>" << local("alloc") + load << "an allocation";
    QTest::newRow("reading an alloca")
        << "memref<1003xf32>" << local("alloca") + load << "an allocation";
    QTest::newRow("writing where alignment matters")
        << "memref<1003xf32>" << argument + QString(store).replace("] :", "] {alignment = 4} :")
        << "'x'";
  }

  void an_overrun_stops_a_plain_run() {
    QFETCH(QString, type);
    QFETCH(QString, body);
    QFETCH(QString, block);
    const std::string text =
        fmt::format("!t = {}\nfunc.func @f(%x: !t, %i: index) -> f32 {{\n{}\nreturn %v : f32 }}",
                    type.toStdString(), body.toStdString());
    const auto run = [&](double index) {
      return run_mlir(compiler_, text,
                      {tensor_of(f32, {1003}, Values(1003, 1)), tensor_of(i64, {}, {index})});
    };
    const auto outside = run(1003);
    VERIFY_FAILS(outside, fmt::format("out-of-bounds access at byte 4012 of {}, which has 4012",
                                      block.toStdString()));
    QCOMPARE(outside.error().kind, FailureKind::fault);
    VERIFY_FAILS(run(5000), "out-of-bounds access at byte 20000 of");
    VERIFY_FAILS(run(-5000), "out-of-bounds access at byte -20000 of");
    QCOMPARE(values_of(run(1002).value().back()), Values{1});
  }

  void an_overrun_on_any_thread_stops_a_plain_run() {
    const std::string text = with_memrefs(R"(scf.parallel (%i) = (%c0) to (%n) step (%c1) {
      memref.store %zero, %y[%i] : !b
    })");
    VERIFY_FAILS(run_mlir(compiler_, text, memref_arguments(5), {.threads = 2}),
                 "out-of-bounds access at byte 16 of 'y', which has 16 bytes");
  }

  void the_command_tells_an_overrun_data() {
    QTest::addColumn<QString>("end");
    QTest::addColumn<QString>("message");
    QTest::newRow("a small run names the line") << "5" << "k.mlir:3:7: error: out-of-bounds access";
    // The loop becomes a memset, which the address sanitizer stops before it faults.
    QTest::newRow("an endless one costs only the runner")
        << "100000000000" << (__has_feature(address_sanitizer) ? "crashed" : "a bad address");
  }

  void the_command_tells_an_overrun() {
    QFETCH(QString, end);
    QFETCH(QString, message);
    const Scratch scratch;
    scratch.write("k.mlir", with_memrefs(R"(scf.for %i = %c0 to %n step %c1 {
      memref.store %zero, %y[%i] : !b
    })"));
    const std::string experiment =
        fmt::format("source = 'k.mlir'\narg = [{{}}, {{}}, {{value = {}}}]", end.toStdString());
    const Captured run = testing::wattlab({"run", "--once", scratch.write("k.toml", experiment)});
    QCOMPARE(run.exit.code, 3);
    VERIFY_CONTAINS(run.errors, message.toStdString());
  }

  void finds_what_depends_on_a_buffer_data() {
    QTest::addColumn<QString>("body");
    QTest::addColumn<Dependence>("on_y");
    using enum Dependence;
    const QString load = "%v = memref.load %y[%c0] : !b\n";
    const QString test = "%is = arith.cmpf ogt, %v, %zero : f32\n";
    const QString branch = "scf.if %is { memref.store %zero, %x[%c0] : !b }";
    const QString number =
        "%k = arith.fptosi %v : f32 to i32\n%j = arith.index_cast %k : i32 to index\n";
    const QString add = "func.call @accumulate(%x, %y) : (!b, !b) -> ()";
    QTest::newRow("unused") << "" << none;
    QTest::newRow("only written") << "linalg.copy ins(%x : !b) outs(%y : !b)" << none;
    QTest::newRow("filled by a call") << "func.call @clear(%y) : (!b) -> ()\n" + add << none;
    QTest::newRow("filled by a loop")
        << "affine.for %i = 0 to 4 { affine.store %zero, %y[%i] : !b }\n" + add << none;
    QTest::newRow("stored first") << "memref.store %zero, %y[%c0] : !b\n" + load + test + branch
                                  << none;
    QTest::newRow("accumulated") << add << values;
    QTest::newRow("partly filled")
        << "affine.for %i = 0 to 3 { affine.store %zero, %y[%i] : !b }\n" + add << values;
    QTest::newRow("perhaps filled") << "%is = arith.cmpi eq, %n, %c0 : index\n"
                                       "scf.if %is { func.call @clear(%y) : (!b) -> () }\n" +
                                           add
                                    << values;
    QTest::newRow("select") << load + test +
                                   "%w = arith.select %is, %v, %zero : f32\n"
                                   "memref.store %w, %x[%c0] : !b"
                            << values;
    QTest::newRow("branch") << load + test + branch << control;
    QTest::newRow("index") << load + number + "memref.store %zero, %x[%j] : !b" << control;
    QTest::newRow("bound") << load + number +
                                  "scf.for %i = %c0 to %j step %c1 "
                                  "{ memref.store %zero, %x[%c0] : !b }"
                           << control;
    QTest::newRow("external call") << load + "%w = func.call @fabsf(%v) : (f32) -> f32" << control;
    QTest::newRow("through a call and other memory")
        << "func.call @accumulate(%y, %x) : (!b, !b) -> ()\n%v = memref.load %x[%n] : !b\n" + test +
               branch
        << control;
    QTest::newRow("through a loop") << load + R"(
      %r = scf.while (%w = %v) : (f32) -> f32 {
        %is = arith.cmpf ogt, %w, %zero : f32
        scf.condition(%is) %w : f32
      } do {
      ^bb0(%u: f32):
        memref.store %u, %x[%c0] : !b
        %less = math.log %u : f32
        scf.yield %less : f32
      })" << control;
  }

  void finds_what_depends_on_a_buffer() {
    QFETCH(QString, body);
    QFETCH(Dependence, on_y);
    const auto kernel = prepare_mlir(compiler_, with_memrefs(body), memref_arguments(1));
    VERIFY_OK(kernel);
    QCOMPARE((*kernel)->dependence_on("y"), on_y);
  }

  void restores_variables_and_buffers_by_name() {
    const std::vector<Argument> arguments{{"x", Passing::buffer, tensor_of(i32, {2}, {0, 0})},
                                          {"i", Passing::scalar, tensor_of(i64, {}, {1})}};
    const auto prepared = prepare_mlir(compiler_, R"(
      memref.global "private" constant @step : memref<i32> = dense<1>
      memref.global "private" @counts : memref<2xi32> = dense<[10, 20]>
      func.func @f(%x: memref<2xi32>, %i: index) {
        %at = memref.get_global @step : memref<i32>
        %step = memref.load %at[] : memref<i32>
        %counts = memref.get_global @counts : memref<2xi32>
        %a = memref.atomic_rmw addi %step, %counts[%i] : (i32, memref<2xi32>) -> i32
        %b = memref.atomic_rmw addi %step, %x[%i] : (i32, memref<2xi32>) -> i32
        return
      })",
                                       {arguments[0].data, arguments[1].data});
    VERIFY_OK(prepared);
    Kernel& kernel = **prepared;
    const auto counts = [&] { return values_of(kernel.read_variables().value().at(0).tensor); };
    const auto x = [&] { return values_of(kernel.read().value().buffers.at(0).tensor); };
    QCOMPARE(kernel.read_variables()->size(), 1U);
    QCOMPARE(kernel.read_variables()->front().name, "counts");
    QCOMPARE(kernel.dependence_on("counts"), Dependence::values);
    QCOMPARE(counts(), (Values{10, 20}));
    VERIFY_OK(kernel.launch(3));
    VERIFY_OK(kernel.restore(arguments, std::vector<std::string>{"x"}));
    VERIFY_OK(kernel.launch(1));
    QCOMPARE(counts(), (Values{10, 24}));
    QCOMPARE(x(), (Values{0, 1}));
    VERIFY_OK(kernel.restore(arguments, std::vector<std::string>{"counts"}));
    VERIFY_OK(kernel.launch(1));
    QCOMPARE(counts(), (Values{10, 21}));
    QCOMPARE(x(), (Values{0, 2}));
    VERIFY_OK(kernel.bind(arguments));
    QCOMPARE(counts(), (Values{10, 20}));
    QCOMPARE(values_of(arguments[0].data), (Values{0, 0}));
  }
};

QTEST_APPLESS_MAIN(MemoryTest)
#include "memory_test.moc"
