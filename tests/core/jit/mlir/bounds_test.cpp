#include <cmath>

#include "tests/core/jit/mlir/harness.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::testing;

namespace {

using Shapes = std::vector<Shape>;

std::vector<Tensor> floats_of(const Shapes& shapes) {
  std::vector<Tensor> tensors;
  for (const Shape& shape : shapes) tensors.push_back(small_integers(ElementType::f32, shape, 1));
  return tensors;
}

/// `line` is line 2 of a function with a 3 by 8 memref %m and an index %i.
std::string with_access(const QString& line) {
  return "func.func @f(%m: memref<?x?xf32>, %i: index) { %c0 = arith.constant 0 : index "
         "%c2 = arith.constant 2 : index %s = arith.constant 1.0 : f32 "
         "%v = arith.constant dense<1.0> : vector<4xf32> "
         "%w = arith.constant dense<1.0> : vector<4x2xf32> "
         "%two = vector.create_mask %c2 : vector<4xi1> "
         "%corner = vector.constant_mask [1, 3] : vector<2x4xi1>\n" +
         line.toStdString() + "\nreturn }";
}

/// `body` starts on line 2 of a function of three matrices, and gives %r.
std::string with_matrices(const QString& body) {
  return "!m = tensor<?x?xf32> func.func @f(%a: !m, %b: !m, %c: !m) -> !m {\n" +
         body.toStdString() + R"(
    return %r : !m
  }
  func.func private @sum(%x: !m, %y: !m) -> !m {
    %z = linalg.add ins(%x, %y : !m, !m) outs(%x : !m) -> !m
    return %z : !m
  })";
}

constexpr const char* matmul = "%r = linalg.matmul ins(%a, %b : !m, !m) outs(%c : !m) -> !m";

}  // namespace

class BoundsTest : public QObject {
  Q_OBJECT

  jit::MlirCompiler compiler_;

 private slots:
  void sanitizer_checks_data() {
    QTest::addColumn<QString>("line");
    QTest::addColumn<int>("last_good");
    QTest::newRow("affine.load") << "%x = affine.load %m[0, %i + 1] : memref<?x?xf32>" << 6;
    QTest::newRow("affine.store")
        << "affine.for %j = 0 to 3 { affine.store %s, %m[%j, %i + %j] : memref<?x?xf32> }" << 5;
    QTest::newRow("affine.vector_store")
        << "affine.vector_store %v, %m[0, %i] : memref<?x?xf32>, vector<4xf32>" << 4;
    QTest::newRow("vector.load") << "%x = vector.load %m[%c0, %i] : memref<?x?xf32>, vector<4xf32>"
                                 << 4;
    QTest::newRow("vector.store, by row")
        << "vector.store %v, %m[%i, %c0] : memref<?x?xf32>, vector<4xf32>" << 2;
    QTest::newRow("masked load")
        << "%x = vector.maskedload %m[%c0, %i], %two, %v : "
           "memref<?x?xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>"
        << 6;
    QTest::newRow("masked store") << "vector.maskedstore %m[%c0, %i], %two, %v : memref<?x?xf32>, "
                                     "vector<4xi1>, vector<4xf32>"
                                  << 6;
    QTest::newRow("transfer in bounds") << "%x = vector.transfer_read %m[%c0, %i], %s {in_bounds = "
                                           "[true]} : memref<?x?xf32>, vector<4xf32>"
                                        << 4;
    QTest::newRow("clipped transfer, by row")
        << "vector.transfer_write %v, %m[%i, %i] : vector<4xf32>, memref<?x?xf32>" << 2;
    QTest::newRow("transposed, masked transfer")
        << "vector.transfer_write %w, %m[%c2, %i], %corner {in_bounds = [true, true], "
           "permutation_map = affine_map<(a, b) -> (b, a)>} : vector<4x2xf32>, memref<?x?xf32>"
        << 5;
    QTest::newRow("vector.mask") << "vector.mask %two { vector.transfer_write %v, %m[%c0, %i] "
                                    "{in_bounds = [true]} : vector<4xf32>, memref<?x?xf32> } : "
                                    "vector<4xi1>"
                                 << 6;
  }

  void sanitizer_checks() {
    QFETCH(QString, line);
    QFETCH(int, last_good);
    const auto run = [&](int index) {
      return run_mlir(compiler_, with_access(line),
                      {floats_of({{3, 8}}).front(), tensor_of(ElementType::i64, {}, {1.0 * index})},
                      {.sanitize = true});
    };
    VERIFY_OK(run(0));
    VERIFY_OK(run(last_good));
    for (const int index : {last_good + 1, -2}) {
      const auto outputs = run(index);
      VERIFY_FAILS(outputs, "k.mlir:2:");
      VERIFY_FAILS(outputs, "out-of-bounds access");
      QCOMPARE(outputs.error().kind, FailureKind::fault);
    }
  }

  void sanitizer_gives_up_after_its_steps_data() {
    QTest::addColumn<QString>("line");
    QTest::newRow("loop")
        << "affine.for %j = 0 to %i { affine.store %s, %m[0, 0] : memref<?x?xf32> }";
    QTest::newRow("linalg") << "%t = memref.alloc(%i) : memref<?xf32> "
                               "linalg.fill ins(%s : f32) outs(%t : memref<?xf32>)";
    QTest::newRow("branches") << "cf.br ^turn(%c0 : index) ^turn(%j: index): "
                                 "%next = arith.addi %j, %c2 : index "
                                 "%more = arith.cmpi ult, %j, %i : index "
                                 "cf.cond_br %more, ^turn(%next : index), ^done ^done:";
  }

  void sanitizer_gives_up_after_its_steps() {
    QFETCH(QString, line);
    const auto prepare = [&](double turns) {
      return prepare_mlir(compiler_, with_access(line),
                          {floats_of({{3, 8}}).front(), tensor_of(ElementType::i64, {}, {turns})},
                          {.sanitize = true, .step_limit = 1000});
    };
    // Each launch has the whole budget.
    VERIFY_OK(prepare(900).value()->launch(3));
    const auto launched = prepare(1e9).value()->launch(1);
    VERIFY_FAILS(launched, "gave up after 1000 steps");
    QCOMPARE(launched.error().kind, FailureKind::timeout);
  }

  void refuses_sizes_that_disagree_data() {
    QTest::addColumn<QString>("body");
    QTest::addColumn<Shapes>("good");
    QTest::addColumn<Shapes>("bad");
    QTest::addColumn<QString>("message");
    const Shapes same{{2, 3}, {2, 3}, {2, 3}};
    const Shapes wider{{2, 3}, {2, 4}, {2, 3}};
    QTest::newRow("matmul")
        << matmul << Shapes{{2, 3}, {3, 2}, {2, 2}} << Shapes{{2, 3}, {5, 2}, {2, 2}}
        << "k.mlir:2:6: error: the sizes disagree in linalg.matmul: dimension 1 "
           "of operand 0, [2, 3], is 3, but dimension 0 of operand 1, [5, 2], is 5";
    QTest::newRow("arithmetic") << "%r = arith.addf %a, %b : !m" << same << wider
                                << "k.mlir:2:6: error: the sizes disagree";
    QTest::newRow("TOSA, which broadcasts")
        << "%r = tosa.add %a, %b : (!m, !m) -> !m" << Shapes{{2, 3}, {2, 1}, {1, 1}} << wider
        << "k.mlir:2:6: error: the sizes disagree";
    QTest::newRow("convolution") << "%r = linalg.conv_2d ins(%a, %b : !m, !m) outs(%c : !m) -> !m"
                                 << Shapes{{5, 5}, {3, 3}, {3, 3}} << Shapes{{5, 4}, {3, 3}, {3, 3}}
                                 << "[5, 4], is 4, but must be at least 5";
    QTest::newRow("in a call") << "%r = call @sum(%a, %b) : (!m, !m) -> !m" << same << wider
                               << "k.mlir:6:10: error: the sizes disagree in linalg.add";
    QTest::newRow("cast") << "%s = tensor.cast %b : !m to tensor<2x3xf32>\n"
                             "%r = tensor.cast %s : tensor<2x3xf32> to !m"
                          << same << wider << "it has [2, 4] where it needs [2, 3]";
    QTest::newRow("computed size, in a loop") << R"(
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %both = tensor.concat dim(1) %a, %b : (!m, !m) -> !m
      %n = tensor.dim %both, %c1 : !m
      %fewer = arith.subi %n, %c1 : index
      %rows = tensor.dim %a, %c0 : !m
      %part = tensor.extract_slice %both[0, 0] [%rows, %fewer] [1, 1] : !m to !m
      %r = scf.for %i = %c0 to %n step %c1 iter_args(%x = %c) -> !m {
        %y = linalg.add ins(%x, %part : !m, !m) outs(%x : !m) -> !m
        scf.yield %y : !m
      })" << Shapes{{2, 3}, {2, 3}, {2, 5}} << same
                                              << "[2, 5], is 5";
    QTest::newRow("only the branch that is taken") << R"(
      %c0 = arith.constant 0 : index
      %rows = tensor.dim %c, %c0 : !m
      %wanted = arith.cmpi ne, %rows, %c0 : index
      %r = scf.if %wanted -> !m {
        %y = arith.addf %a, %b : !m
        scf.yield %y : !m
      } else {
        scf.yield %a : !m
      })" << Shapes{{2, 3}, {2, 4}, {0, 1}} << wider
                                                   << "k.mlir:7:14: error: the sizes disagree";
  }

  void refuses_sizes_that_disagree() {
    QFETCH(QString, body);
    QFETCH(Shapes, good);
    QFETCH(Shapes, bad);
    QFETCH(QString, message);
    VERIFY_OK(run_mlir(compiler_, with_matrices(body), floats_of(good)));
    for (const CompileOptions& options : {CompileOptions{}, CompileOptions{.sanitize = true},
                                          CompileOptions{.mlir = {.opt_level = 0}}}) {
      const auto outputs = run_mlir(compiler_, with_matrices(body), floats_of(bad), options);
      VERIFY_FAILS(outputs, message.toStdString());
      QCOMPARE(outputs.error().kind, FailureKind::bad_input);
    }
  }

  void a_schedule_does_not_hide_sizes_that_disagree() {
    VERIFY_FAILS(run_mlir(compiler_, with_matrices(matmul), floats_of({{2, 3}, {5, 2}, {2, 2}}),
                          {.mlir = {.pipeline = "one-shot-bufferize,convert-linalg-to-loops"}}),
                 "the sizes disagree in linalg.matmul");
  }

  void softmax_works_on_memrefs_even_in_place() {
    constexpr const char* text = R"(func.func @f(%x: memref<?x2xf32>, %y: memref<?x2xf32>) {
      linalg.softmax dimension(0) ins(%x : memref<?x2xf32>) outs(%y : memref<?x2xf32>)
      linalg.softmax dimension(1) ins(%x : memref<?x2xf32>) outs(%x : memref<?x2xf32>)
      return
    })";
    const std::vector<std::vector<double>> expected{{1. / 3, 2. / 3, 0.6, 0.4},
                                                    {0.25, 0.5, 0.75, 0.5}};
    for (const CompileOptions& options : {CompileOptions{}, CompileOptions{.sanitize = true}}) {
      const Tensor x =
          tensor_of(ElementType::f32, {2, 2}, {0, std::log(2), std::log(3), std::log(2)});
      const auto outputs = run_mlir(compiler_, text, {x, floats_of({{2, 2}}).front()}, options);
      VERIFY_OK(outputs);
      for (std::size_t i = 0; i < 8; ++i) {
        QVERIFY(std::abs(values_of(outputs->at(i / 4))[i % 4] - expected[i / 4][i % 4]) < 1e-5);
      }
    }
    VERIFY_FAILS(run_mlir(compiler_, text, floats_of({{2, 2}, {3, 2}})),
                 "k.mlir:2:7: error: the sizes disagree in linalg.softmax");
  }
};

QTEST_APPLESS_MAIN(BoundsTest)
#include "bounds_test.moc"
