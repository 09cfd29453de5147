// MLIR as other tools write it, and as upstream's own tests do.

#include <cmath>

#include "core/base/text.h"
#include "core/tensor/compare.h"
#include "tests/core/jit/mlir/harness.h"
#include "tests/limits/pattern.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::testing;

namespace {

using Values = std::vector<double>;
using enum ElementType;

struct Case {
  std::string text;
  std::vector<Tensor> arguments;
  /// The last result, or the last buffer if there is none.
  Values expected;
};

Tensor floats(const Values& values) { return tensor_of(f32, {std::ssize(values)}, values); }

std::string contraction(std::string_view factor, std::string_view sum) {
  return fmt::format(R"(func.func @f(%a: memref<2x{0}>, %c: memref<{1}>) -> {1} {{
    %c0 = arith.constant 0 : index
    %v = vector.load %a[%c0] : memref<2x{0}>, vector<2x{0}>
    %start = memref.load %c[] : memref<{1}>
    %r = vector.contract {{indexing_maps = [affine_map<(k) -> (k)>, affine_map<(k) -> (k)>, affine_map<(k) -> ()>],
        iterator_types = ["reduction"]}} %v, %v, %start : vector<2x{0}>, vector<2x{0}> into {1}
    return %r : {1}
  }})",
                     factor, sum);
}

void add_tensor_rows() {
  QTest::newRow("a result put in an argument") << Case{
      R"(func.func @f(%x: tensor<2xf32>, %out: tensor<?xf32>) -> tensor<?xf32> {
           %y = arith.mulf %x, %x : tensor<2xf32>
           %part = tensor.extract_slice %out[1] [2] [1] : tensor<?xf32> to tensor<2xf32>
           %r = bufferization.materialize_in_destination %y in %part : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
           %all = tensor.insert_slice %r into %out[1] [2] [1] : tensor<2xf32> into tensor<?xf32>
           return %all : tensor<?xf32>
         })",
      {floats({2, 3}), floats({7, 7, 7})},
      {7, 4, 9}};
  QTest::newRow("a sparse matrix") << Case{
      R"(#rows = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
         func.func @f(%a: tensor<2x2xf32>, %x: tensor<2xf32>, %y: tensor<2xf32>) -> tensor<2xf32> {
           %s = sparse_tensor.convert %a : tensor<2x2xf32> to tensor<2x2xf32, #rows>
           %z = linalg.matvec ins(%s, %x : tensor<2x2xf32, #rows>, tensor<2xf32>) outs(%y : tensor<2xf32>) -> tensor<2xf32>
           return %z : tensor<2xf32>
         })",
      {tensor_of(f32, {2, 2}, {2, 0, 5, 3}), floats({1, 10}), floats({100, 200})},
      {102, 235}};
  QTest::newRow("a sparse tensor that outgrows its first arrays") << Case{
      R"(!s = tensor<100xf32, #sparse_tensor.encoding<{ map = (i) -> (i : compressed) }>>
         func.func @f(%x: !s) -> !s {
           %y = arith.mulf %x, %x : !s
           return %y : !s
         })",
      {floats(Values(100, 3))},
      Values(100, 9)};
  QTest::newRow("an empty sparse tensor is all zeros") << Case{
      R"(!s = tensor<2x2xf32, #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>>
         func.func @f(%a: !s, %b: !s) -> !s {
           %e = tensor.empty() : !s
           %c = linalg.matmul ins(%a, %b : !s, !s) outs(%e : !s) -> !s
           return %c : !s
         })",
      {tensor_of(f32, {2, 2}, {2, 0, 5, 3}), tensor_of(f32, {2, 2}, {1, 0, 0, 10})},
      {2, 0, 5, 30}};
  QTest::newRow("a sparse argument and result") << Case{
      R"(!s = tensor<4xf32, #sparse_tensor.encoding<{ map = (i) -> (i : compressed) }>>
         func.func @f(%x: !s) -> !s {
           %y = arith.mulf %x, %x : !s
           return %y : !s
         })",
      {floats({0, 3, 0, -2})},
      {0, 9, 0, 4}};
  QTest::newRow("a sparse constant too large to be dense") << Case{
      R"(!t = tensor<100000x100000xf32>
         !s = tensor<100000x100000xf32, #sparse_tensor.encoding<{ map = (i, j) -> (i : compressed, j : compressed) }>>
         func.func @f() -> index {
           %c = arith.constant sparse<[[0, 0], [99999, 5]], [1.0, 2.0]> : !t
           %s = sparse_tensor.convert %c : !t to !s
           %n = sparse_tensor.number_of_entries %s : !s
           return %n : index
         })",
      {},
      {2}};
  QTest::newRow("shapes") << Case{
      R"(func.func @f(%x: tensor<?x?xf32>) -> index {
           %shape = shape.shape_of %x : tensor<?x?xf32> -> tensor<2xindex>
           %n = shape.num_elements %shape : tensor<2xindex> -> index
           return %n : index
         })",
      {tensor_of(f32, {2, 3}, Values(6, 0))},
      {6}};
  QTest::newRow("quantized numbers") << Case{
      R"(!q = tensor<2x!quant.uniform<i8:f32, 0.5:1>>
         func.func @f(%x: tensor<2xf32>) -> tensor<2xi8> {
           %q = quant.qcast %x : tensor<2xf32> to !q
           %stored = quant.scast %q : !q to tensor<2xi8>
           return %stored : tensor<2xi8>
         })",
      {floats({1.5, -3})},
      {4, -5}};
  QTest::newRow("large globals") << Case{
      R"(memref.global constant @same : memref<999x999xf32> = dense<1.5>
         memref.global constant @few : memref<999x999xf32> = sparse<[[1, 2], [998, 997]], [10.0, 20.0]>
         memref.global constant @listed : memref<70000xf32> = dense<[)" +
          expand("`~.0, `", 69999) + R"(0.0]>
         func.func @f(%i: index, %j: index) -> f32 {
           %same = memref.get_global @same : memref<999x999xf32>
           %few = memref.get_global @few : memref<999x999xf32>
           %listed = memref.get_global @listed : memref<70000xf32>
           %a = memref.load %same[%i, %i] : memref<999x999xf32>
           %b = memref.load %few[%i, %j] : memref<999x999xf32>
           %c = memref.load %listed[%j] : memref<70000xf32>
           %ab = arith.addf %a, %b : f32
           %abc = arith.addf %ab, %c : f32
           return %abc : f32
         })",
      {tensor_of(i64, {}, {998}), tensor_of(i64, {}, {997})},
      {1018.5}};
  QTest::newRow("a large tensor of one value") << Case{
      R"(func.func @f(%i: index) -> f32 {
           %all = arith.constant dense<1.5> : tensor<1000x1000xf32>
           %one = arith.constant 1.0 : f32
           %c0 = arith.constant 0 : index
           %other = tensor.insert %one into %all[%c0, %c0] : tensor<1000x1000xf32>
           %v = tensor.extract %other[%i, %i] : tensor<1000x1000xf32>
           return %v : f32
         })",
      {tensor_of(i64, {}, {999})},
      {1.5}};
}

void add_narrow_rows() {
  QTest::newRow("f16 products summed in f32") << Case{
      contraction("f16", "f32"), {tensor_of(f16, {2}, {300, 1}), tensor_of(f32, {}, {1})}, {90002}};
  QTest::newRow("i8 products summed in i32") << Case{
      contraction("i8", "i32"), {tensor_of(i8, {2}, {-100, 3}), tensor_of(i32, {}, {1})}, {10010}};
  QTest::newRow("FP8 products summed in f32")
      << Case{contraction("f8E4M3FN", "f32"),
              {tensor_of(e4m3, {2}, {448, 0.5}), tensor_of(f32, {}, {1})},
              {200705.25}};
  // 16 + 1 is a tie that rounds to 16, and so the difference is 0.
  QTest::newRow("each FP8 operation rounds") << Case{
      R"(func.func @f(%x: tensor<2xf8E4M3FN>) -> tensor<2xf8E4M3FN> {
           %k = arith.constant dense<[1.0, 0.5]> : tensor<2xf8E4M3FN>
           %sum = arith.addf %x, %k : tensor<2xf8E4M3FN>
           %back = arith.subf %sum, %x : tensor<2xf8E4M3FN>
           %root = math.sqrt %back : tensor<2xf8E4M3FN>
           return %root : tensor<2xf8E4M3FN>
         })",
      {tensor_of(e4m3, {2}, {16, 1})},
      {0, 0.6875}};
  QTest::newRow("an FP8 scalar and a format with no negative zero") << Case{
      R"(func.func @f(%x: f8E5M2) -> f8E5M2 {
           %wide = arith.extf %x : f8E5M2 to f16
           %other = arith.truncf %wide : f16 to f8E4M3FNUZ
           %twice = arith.addf %other, %other : f8E4M3FNUZ
           %whole = arith.fptosi %twice : f8E4M3FNUZ to i32
           %back = arith.sitofp %whole : i32 to f8E5M2
           return %back : f8E5M2
         })",
      {tensor_of(e5m2, {}, {-1.75})},
      {-3}};
  QTest::newRow("an FP8 matmul") << Case{
      R"(!m = tensor<16x16xf8E5M2>
         func.func @f(%a: !m, %c: tensor<16x16xf32>) -> tensor<16x16xf32> {
           %r = linalg.matmul ins(%a, %a : !m, !m) outs(%c : tensor<16x16xf32>) -> tensor<16x16xf32>
           return %r : tensor<16x16xf32>
         })",
      {tensor_of(e5m2, {16, 16}, Values(256, 1.5)), tensor_of(f32, {16, 16}, Values(256, 1))},
      Values(256, 37)};
}

constexpr const char* two_parts = R"(// RUN: mlir-opt --split-input-file %s
// -----
!t = i32
func.func @main() -> !t {
  %x = arith.constant 11 : !t
  return %x : !t
}
// -----
!t = i64
func.func @main() -> !t {
  %x = arith.constant 22 : !t
  vector.print %x : !t
  return %x : !t
}
)";

}  // namespace

Q_DECLARE_METATYPE(Case)

class OrdinaryTest : public QObject {
  Q_OBJECT

  static Captured run_file(std::string_view text, const Command& flags = {}) {
    const Scratch scratch;
    Command command{"run", "--once", scratch.write("k.mlir", text)};
    command.insert(command.end(), flags.begin(), flags.end());
    return testing::wattlab(command);
  }

  jit::MlirCompiler compiler_;

 private slots:
  void computes_data() {
    QTest::addColumn<Case>("given");
    add_tensor_rows();
    add_narrow_rows();
    QTest::newRow("tasks") << Case{
        R"(func.func @f(%x: memref<4xf32>) -> f32 {
             %c0 = arith.constant 0 : index
             %c1 = arith.constant 1 : index
             %c4 = arith.constant 4 : index
             %squares = memref.alloc() : memref<4xf32>
             %group = async.create_group %c4 : !async.group
             scf.for %i = %c0 to %c4 step %c1 {
               %token = async.execute {
                 %v = memref.load %x[%i] : memref<4xf32>
                 %w = arith.mulf %v, %v : f32
                 memref.store %w, %squares[%i] : memref<4xf32>
                 async.yield
               }
               %rank = async.add_to_group %token, %group : !async.token
             }
             async.await_all %group
             %done, %future = async.execute -> !async.value<f32> {
               %all = vector.load %squares[%c0] : memref<4xf32>, vector<4xf32>
               %sum = vector.reduction <add>, %all : vector<4xf32> into f32
               async.yield %sum : f32
             }
             %total = async.await %future : !async.value<f32>
             return %total : f32
           })",
        {floats({1, 2, 3, 4})},
        {30}};
    QTest::newRow("an async function that never waits") << Case{
        R"(async.func @square(%x: f32) -> !async.value<f32> {
             %y = arith.mulf %x, %x : f32
             return %y : f32
           }
           func.func @f(%x: f32) -> f32 {
             %future = async.call @square(%x) : (f32) -> !async.value<f32>
             %y = async.await %future : !async.value<f32>
             return %y : f32
           })",
        {tensor_of(f32, {}, {3})},
        {9}};
    QTest::newRow("modules with the same names") << Case{
        R"(module @first {
             func.func private @k() -> f32 { %k = arith.constant 1.0 : f32  return %k : f32 }
           }
           module @second { module {
             func.func private @k() -> f32 { %k = arith.constant 2.0 : f32  return %k : f32 }
             func.func @main() -> f32 { %k = call @k() : () -> f32  return %k : f32 }
           } }
           module attributes {transform.with_named_sequence} {
             transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
               transform.yield
             }
           })",
        {},
        {2}};
  }

  void computes() {
    QFETCH(Case, given);
    for (const CompileOptions& options :
         {CompileOptions{.threads = 2}, CompileOptions{.sanitize = true}}) {
      const auto kernel = prepare_mlir(compiler_, given.text, given.arguments, options);
      VERIFY_OK(kernel);
      VERIFY_OK((*kernel)->launch(3));
      QCOMPARE(values_of(launch_once(**kernel).value().back()), given.expected);
      for (const Diagnostic& said : (*kernel)->report().diagnostics) {
        QVERIFY2(said.severity == Severity::note, said.message.c_str());
      }
    }
  }

  void fp8_converts_as_the_tensors_do_data() {
    QTest::addColumn<QString>("name");
    QTest::addColumn<ElementType>("type");
    QTest::newRow("e4m3") << "f8E4M3FN" << e4m3;
    QTest::newRow("e5m2") << "f8E5M2" << e5m2;
  }

  void fp8_converts_as_the_tensors_do() {
    QFETCH(QString, name);
    QFETCH(ElementType, type);
    Tensor every = Tensor::zeros(type, {256}).value();
    for (int bits = 0; bits < 256; ++bits) every.mutable_bytes()[bits] = std::byte(bits);
    // Each value, each tie between two, and the floats next to those.
    Values probes{1e30, -1e30, 1e-30, 464, 61440};
    const Values exact = values_of(every);
    for (int bits = 0; bits < 255; ++bits) {
      const auto tie = static_cast<float>((exact[bits] + exact[bits + 1]) / 2);
      probes.insert(probes.end(),
                    {exact[bits], tie, std::nextafter(tie, 0.0F), std::nextafter(tie, 2 * tie)});
    }
    const Shape shape{std::ssize(probes)};
    const std::string text = fmt::format(
        R"(func.func @f(%n: tensor<?x{0}>, %s: tensor<?xf32>, %d: tensor<?xf64>) -> (tensor<?xf32>, tensor<?x{0}>, tensor<?x{0}>) {{
             %a = arith.extf %n : tensor<?x{0}> to tensor<?xf32>
             %b = arith.truncf %s : tensor<?xf32> to tensor<?x{0}>
             %c = arith.truncf %d : tensor<?xf64> to tensor<?x{0}>
             return %a, %b, %c : tensor<?xf32>, tensor<?x{0}>, tensor<?x{0}>
           }})",
        name.toStdString());
    const auto got =
        run_mlir(compiler_, text, {every, floats(probes), tensor_of(f64, shape, probes)});
    VERIFY_OK(got);
    QCOMPARE(compare((*got)[0], every, {})->mismatches, 0U);
    QCOMPARE(compare((*got)[1], tensor_of(type, shape, probes), {})->mismatches, 0U);
    QCOMPARE(compare((*got)[2], tensor_of(type, shape, probes), {})->mismatches, 0U);
  }

  void refuses_data() {
    QTest::addColumn<QString>("body");
    QTest::addColumn<QString>("message");
    const QString stablehlo =
        "error: the dialect 'stablehlo' belongs to StableHLO, not to upstream MLIR; convert the "
        "file with: stablehlo-opt --stablehlo-legalize-to-linalg k.mlir -o converted.mlir";
    QTest::newRow("StableHLO") << "%0 = stablehlo.iota dim = 0 : tensor<2xf32>"
                               << "2:6: " + stablehlo;
    QTest::newRow("StableHLO, generic") << "\"stablehlo.return\"() : () -> ()" << stablehlo;
    QTest::newRow("a type of Torch")
        << "%0 = ub.poison : !torch.vtensor<[2],f32>" << "torch-mlir-opt --torch";
    QTest::newRow("an unknown dialect")
        << "mine.work" << "2:1: error: upstream MLIR has no dialect 'mine'";
    QTest::newRow("a huge constant")
        << "%c = arith.constant dense<1.0> : tensor<100000x100000xf32>"
        << "2:6: error: this constant, a tensor<100000x100000xf32>, is larger than the limit of 16";
    QTest::newRow("a huge vector")
        << "%c = arith.constant dense<1> : vector<1000x1000xi32>" << "larger than the limit of 1";
    QTest::newRow("a tensor operation with no lowering")
        << R"(%x = arith.constant dense<[1, 2]> : tensor<2xi32>
%at = arith.constant dense<[1]> : tensor<1xindex>
%g = tensor.gather %x[%at] gather_dims([0]) : (tensor<2xi32>, tensor<1xindex>) -> tensor<1xi32>
%c0 = arith.constant 0 : index
%v = tensor.extract %g[%c0] : tensor<1xi32>
vector.print %v : i32)"
        << "4:6: error: the default pipeline cannot lower this tensor.gather on tensors";
    QTest::newRow("at its own line, whatever the exporter says")
        << "emitc.verbatim \"x\" loc(\"model.py\":70:7)"
        << "k.mlir:2:1: error: the default pipeline cannot lower this emitc.verbatim";
  }

  void refuses() {
    QFETCH(QString, body);
    QFETCH(QString, message);
    VERIFY_FAILS(run_mlir(compiler_, "func.func @f() {\n" + body.toStdString() + "\nreturn }", {}),
                 message.toStdString());
  }

  void prints_one_tensor_twice() {
    const std::string text = expand(R"(
      func.func private @printMemrefF32(tensor<*xf32>) attributes {llvm.emit_c_interface}
      func.func @main() {`
        %c~ = arith.constant dense<[1.5, 2.5]> : tensor<2xf32>
        %u~ = tensor.cast %c~ : tensor<2xf32> to tensor<*xf32>
        call @printMemrefF32(%u~) : (tensor<*xf32>) -> ()`
        return
      })",
                                    2);
    const Captured run = run_file(text);
    QVERIFY2(run.exit.succeeded(), run.errors.c_str());
    QCOMPARE(QString::fromStdString(run.output + run.errors).count("[1.5,  2.5]"), 2);
    QCOMPARE(run.errors.find("warning"), std::string::npos);
    VERIFY_CONTAINS(run_file(text, {"--index-bits", "32"}).errors,
                    "k.mlir:2:7: error: printMemrefF32 needs a 64-bit index");
  }

  void runs_a_part_at_a_time() {
    const Captured first = run_file(two_parts);
    QVERIFY2(first.exit.succeeded(), first.errors.c_str());
    VERIFY_CONTAINS(first.errors, "k.mlir:10:1: note: an earlier part has a 'main' too");
    VERIFY_CONTAINS(run_file(two_parts, {"--entry", "main_2"}).output, "22\n");

    const std::string broken =
        std::string(two_parts) + "// -----\nfunc.func @g() { return %y : f32 }";
    VERIFY_CONTAINS(run_file(broken).errors, "k.mlir:16:25: error: use of undeclared");
    QVERIFY(run_file(broken, {"--entry", "main"}).exit.succeeded());
    QVERIFY(run_file(broken + " // expected-error {{undeclared}}").exit.succeeded());
    QVERIFY(run_file("!t = i32\n// -----\nfunc.func @f(%x: !t) { return }").exit.succeeded());
  }

  void each_listing_tells_its_lines() {
    constexpr const char* text =
        R"(func.func @f(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
      %a = linalg.mul ins(%x, %y : tensor<?xf32>, tensor<?xf32>) outs(%x : tensor<?xf32>) -> tensor<?xf32>
      %b = math.sqrt %a : tensor<?xf32> loc("model.py":70:7)
      return %b : tensor<?xf32>
    })";
    const auto kernel = prepare_mlir(compiler_, text, {floats({2}), floats({8})},
                                     {.threads = 2, .mlir = {.trace_passes = true}});
    VERIFY_OK(kernel);
    QCOMPARE(values_of(launch_once(**kernel)->front()), Values{4});
    for (const Listing& listing : (*kernel)->report().listings) {
      if (listing.title == "Pipeline") {
        QCOMPARE(listing.text, "Compiled by the tuned pipeline at -O3, for up to 2 threads.");
        continue;
      }
      const auto rows = split(trim(listing.text), '\n');
      QCOMPARE(listing.source_lines.size(), rows.size());
      int roots = 0;
      int products = 0;
      for (std::size_t row = 0; row < rows.size(); ++row) {
        const auto has = [&](const char* part) {
          return rows[row].find(part) != std::string::npos;
        };
        if (has("sqrt") && !has("declare") && !has("llvm.func")) {
          QVERIFY2(listing.source_lines[row] == 3, std::string(rows[row]).c_str());
          ++roots;
        }
        if (has("mul") && listing.source_lines[row] == 2) ++products;
        QVERIFY2(!has("!dbg") && !rows[row].starts_with("\t."), std::string(rows[row]).c_str());
      }
      QVERIFY2(roots > 0 && products > 0, listing.title.c_str());
    }
  }
};

QTEST_APPLESS_MAIN(OrdinaryTest)
#include "ordinary_test.moc"
