#include <sys/resource.h>

#include "core/jit/mlir/host/code_cache.h"
#include "tests/core/jit/mlir/harness.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::testing;

namespace {

using Values = std::vector<double>;
using enum ElementType;

struct Case {
  std::string text;
  std::vector<Tensor> arguments;
  /// The buffers, then the results.
  std::vector<Values> expected;
};

Tensor floats(const Values& values) { return tensor_of(f32, {std::ssize(values)}, values); }
Tensor number(ElementType type, double value) { return tensor_of(type, {}, {value}); }

constexpr const char* doubling = R"(
func.func @twice(%x: tensor<?xf32>) -> tensor<?xf32> {
  %y = arith.addf %x, %x : tensor<?xf32>
  return %y : tensor<?xf32>
})";

constexpr const char* counter = R"(
memref.global @count : memref<i32> = dense<0>
func.func @next() -> i32 {
  %one = arith.constant 1 : i32
  %at = memref.get_global @count : memref<i32>
  %old = memref.load %at[] : memref<i32>
  %new = arith.addi %old, %one : i32
  memref.store %new, %at[] : memref<i32>
  return %new : i32
})";

constexpr const char* calls_triple = R"(
func.func private @triple(i32) -> i32
func.func @f(%x: i32) -> i32 {
  %y = call @triple(%x) : (i32) -> i32
  return %y : i32
})";

constexpr const char* product = R"(
func.func @product(%a: tensor<4x2xf32>, %b: tensor<2x?xf32>, %c: tensor<4x?xf32>) -> tensor<4x?xf32> {
  %d = linalg.matmul ins(%a, %b : tensor<4x2xf32>, tensor<2x?xf32>) outs(%c : tensor<4x?xf32>) -> tensor<4x?xf32>
  return %d : tensor<4x?xf32>
})";

constexpr const char* tiling_script = R"(
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %op = transform.structured.match ops{["linalg.matmul"]} in %root : (!transform.any_op) -> !transform.any_op
    %tile, %loop = transform.structured.tile_using_for %op tile_sizes [2] : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.yield
  }
})";

std::vector<Tensor> product_arguments() {
  return {tensor_of(f32, {4, 2}, {1, 2, 3, 4, 5, 6, 7, 8}), tensor_of(f32, {2, 1}, {1, 10}),
          tensor_of(f32, {4, 1}, {100, 100, 100, 100})};
}

const Listing* find_listing(const Report& report, std::string_view title) {
  const auto found = std::ranges::find(report.listings, title, &Listing::title);
  return found == report.listings.end() ? nullptr : &*found;
}

long peak_memory() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

}  // namespace

Q_DECLARE_METATYPE(Case)

namespace {

void add_odd_width_rows() {
  QTest::newRow("vectors of 5 bits in memory") << Case{
      R"(func.func @f(%x: memref<4xi8>) {
           %c0 = arith.constant 0 : index
           %c1 = arith.constant 1 : index
           %pad = arith.constant 0 : i5
           %t = memref.alloca() : memref<4xi5>
           %wide = vector.load %x[%c0] : memref<4xi8>, vector<4xi8>
           %narrow = arith.trunci %wide : vector<4xi8> to vector<4xi5>
           vector.store %narrow, %t[%c0] : memref<4xi5>, vector<4xi5>
           %second = memref.load %t[%c1] : memref<4xi5>
           memref.store %second, %t[%c0] : memref<4xi5>
           %read = vector.transfer_read %t[%c0], %pad : memref<4xi5>, vector<4xi5>
           %back = arith.extsi %read : vector<4xi5> to vector<4xi8>
           vector.store %back, %x[%c0] : memref<4xi8>, vector<4xi8>
           return
         })",
      {tensor_of(i8, {4}, {1, -2, 15, 17})},
      {{-2, -2, 15, -15}}};
  QTest::newRow("vectors of booleans in memory") << Case{
      R"(func.func @f(%x: memref<4xi1>, %y: memref<4xi1>) {
           %c0 = arith.constant 0 : index
           %mask = vector.constant_mask [3] : vector<4xi1>
           %v = vector.load %x[%c0] : memref<4xi1>, vector<4xi1>
           vector.maskedstore %y[%c0], %mask, %v : memref<4xi1>, vector<4xi1>, vector<4xi1>
           return
         })",
      {tensor_of(boolean, {4}, {0, 1, 1, 1}), tensor_of(boolean, {4}, {1, 0, 0, 0})},
      {{0, 1, 1, 1}, {0, 1, 1, 0}}};
  QTest::newRow("bitcasts of 5 bits") << Case{
      R"(func.func private @pack(%v: vector<8xi5>) -> vector<5xi8> {
           %bytes = vector.bitcast %v : vector<8xi5> to vector<5xi8>
           return %bytes : vector<5xi8>
         }
         func.func @f(%x: memref<5xi8>, %y: memref<8xi8>) {
           %c0 = arith.constant 0 : index
           %bytes = vector.load %x[%c0] : memref<5xi8>, vector<5xi8>
           %fields = vector.bitcast %bytes : vector<5xi8> to vector<8xi5>
           %wide = arith.extui %fields : vector<8xi5> to vector<8xi8>
           vector.store %wide, %y[%c0] : memref<8xi8>, vector<8xi8>
           %known = arith.constant dense<[1, 2, 3, 4, 5, 6, 7, 8]> : vector<8xi5>
           %packed = call @pack(%known) : (vector<8xi5>) -> vector<5xi8>
           vector.store %packed, %x[%c0] : memref<5xi8>, vector<5xi8>
           return
         })",
      {tensor_of(i8, {5}, {0x21, 0x43, 0x65, 0x07, 0x19}), tensor_of(i8, {8}, Values(8, 0))},
      {{0x41, 0x0C, 0x52, -0x34, 0x41}, {1, 25, 16, 10, 22, 3, 4, 3}}};
}

}  // namespace

class EngineTest : public QObject {
  Q_OBJECT

  jit::MlirCompiler compiler_;

 private slots:
  void a_second_compile_starts_from_the_same_state() {
    for (const double x : {1, 5}) {
      QCOMPARE(values_of(run_mlir(compiler_, doubling, {floats({x})}).value().at(0)),
               Values{2 * x});
      QCOMPARE(values_of(run_mlir(compiler_, counter, {}).value().at(0)), Values{1});
    }
  }

  void the_cache_lends_an_entry_to_one_kernel_at_a_time() {
    jit::CodeCache cache;
    const CompileRequest request;
    const std::string key = jit::CodeCache::key_for({"k", "a"}, request).value();
    QVERIFY(key != jit::CodeCache::key_for({"k", "b"}, request));
    QVERIFY(key != jit::CodeCache::key_for({"k", "a"}, {.options = {.threads = 1}}));
    QVERIFY(!jit::CodeCache::key_for({"k", "a"}, {.options = {.listings = true}}));
    cache.keep(key, std::make_shared<jit::CompiledEntry>());
    auto lent = cache.find(key);
    QVERIFY(lent && !cache.find(key));
    lent.reset();
    QVERIFY(cache.find(key));
  }

  void computes_data() {
    QTest::addColumn<Case>("given");
    QTest::newRow("dynamic tensor") << Case{doubling, {floats({1, 2, 3})}, {{2, 4, 6}}};
    QTest::newRow("no elements") << Case{doubling, {floats({})}, {{}}};
    QTest::newRow("matmul") << Case{product, product_arguments(), {{121, 143, 165, 187}}};
    QTest::newRow("results of mixed sizes") << Case{
        R"(func.func @f(%a: i8, %t: tensor<2xindex>, %h: f16, %i: index)
               -> (i8, tensor<2xindex>, i1, f16, index, f64) {
             %yes = arith.constant true
             %wide = arith.extf %h : f16 to f64
             return %a, %t, %yes, %h, %i, %wide : i8, tensor<2xindex>, i1, f16, index, f64
           })",
        {number(i8, -3), tensor_of(i64, {2}, {7, -8}), number(f16, 1.5), number(i64, 9)},
        {{-3}, {7, -8}, {1}, {1.5}, {9}, {1.5}}};
    QTest::newRow("rank 0 and bf16") << Case{
        R"(func.func @f(%x: tensor<f32>) -> tensor<bf16> {
             %y = arith.truncf %x : tensor<f32> to tensor<bf16>
             return %y : tensor<bf16>
           })",
        {number(f32, 257.5)},
        {{258}}};
    QTest::newRow("strided view") << Case{
        R"(func.func @f(%m: memref<2x3xf32>) -> memref<2xf32, strided<[3], offset: 1>> {
             %v = memref.subview %m[0, 1] [2, 1] [1, 1] : memref<2x3xf32> to memref<2xf32, strided<[3], offset: 1>>
             return %v : memref<2xf32, strided<[3], offset: 1>>
           })",
        {tensor_of(f32, {2, 3}, {1, 2, 3, 4, 5, 6})},
        {{1, 2, 3, 4, 5, 6}, {2, 5}}};
    QTest::newRow("strided copy") << Case{
        R"(func.func @f(%m: memref<2x2xf32>, %x: memref<2xf32>) {
             %v = memref.subview %m[0, 1] [2, 1] [1, 1] : memref<2x2xf32> to memref<2xf32, strided<[2], offset: 1>>
             memref.copy %x, %v : memref<2xf32> to memref<2xf32, strided<[2], offset: 1>>
             return
           })",
        {tensor_of(f32, {2, 2}, {1, 2, 3, 4}), floats({8, 9})},
        {{1, 8, 3, 9}, {8, 9}}};
    QTest::newRow("one dimension into two dynamic ones") << Case{
        R"(func.func @f(%x: tensor<?xf32>, %rows: index, %columns: index) -> tensor<?xf32> {
             %m = tensor.expand_shape %x [[0, 1]] output_shape [%rows, %columns] : tensor<?xf32> into tensor<?x?xf32>
             %v = tensor.extract_slice %m[0, 1] [%rows, 1] [1, 1] : tensor<?x?xf32> to tensor<?xf32>
             return %v : tensor<?xf32>
           })",
        {floats({1, 2, 3, 4, 5, 6}), number(i64, 2), number(i64, 3)},
        {{2, 5}}};
    QTest::newRow("unranked") << Case{
        R"(func.func @f(%m: memref<*xf32>) -> f32 {
             %c1 = arith.constant 1 : index
             %r = memref.cast %m : memref<*xf32> to memref<?xf32>
             %v = memref.load %r[%c1] : memref<?xf32>
             return %v : f32
           })",
        {floats({4, 5})},
        {{4, 5}, {5}}};
    QTest::newRow("libm") << Case{
        R"(func.func private @hypot(f64, f64) -> f64
           func.func @f(%x: f64, %y: f64) -> (f64, f64) {
             %h = call @hypot(%x, %y) : (f64, f64) -> f64
             %d = arith.subf %x, %x : f64
             %e = math.erf %d : f64
             return %h, %e : f64, f64
           })",
        {number(f64, 3), number(f64, 4)},
        {{5}, {0}}};
    QTest::newRow("tensors carried by a loop") << Case{
        R"(func.func @f(%x: tensor<2xf32>, %n: index) -> tensor<2xf32> {
             %c0 = arith.constant 0 : index
             %c1 = arith.constant 1 : index
             %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%a = %x, %b = %x) -> (tensor<2xf32>, tensor<2xf32>) {
               %s = arith.addf %a, %b : tensor<2xf32>
               scf.yield %b, %s : tensor<2xf32>, tensor<2xf32>
             }
             return %r#1 : tensor<2xf32>
           })",
        {floats({1, 2}), number(i64, 5)},
        {{13, 26}}};
    QTest::newRow("parallel reduction") << Case{
        R"(func.func @f(%x: memref<4xf32>) -> f32 {
             %c0 = arith.constant 0 : index
             %c1 = arith.constant 1 : index
             %c4 = arith.constant 4 : index
             %zero = arith.constant 0.0 : f32
             %r = scf.parallel (%i) = (%c0) to (%c4) step (%c1) init (%zero) -> f32 {
               %v = memref.load %x[%i] : memref<4xf32>
               scf.reduce(%v : f32) {
               ^bb0(%a: f32, %b: f32):
                 %m = arith.maximumf %a, %b : f32
                 scf.reduce.return %m : f32
               }
             }
             return %r : f32
           })",
        {floats({1, 7, 3, 2})},
        {{1, 7, 3, 2}, {7}}};
    QTest::newRow("vectors") << Case{
        R"(func.func @f(%x: memref<?xf32>) -> f32 {
             %c0 = arith.constant 0 : index
             %one = arith.constant 1.0 : f32
             %v = vector.transfer_read %x[%c0], %one : memref<?xf32>, vector<4xf32>
             %p = vector.reduction <mul>, %v : vector<4xf32> into f32
             return %p : f32
           })",
        {floats({2, 3, 4})},
        {{2, 3, 4}, {24}}};
    add_odd_width_rows();
    QTest::newRow("TOSA") << Case{
        R"(func.func @f(%x: tensor<2xf32>) -> tensor<2xf32> {
             %y = tosa.abs %x : (tensor<2xf32>) -> tensor<2xf32>
             return %y : tensor<2xf32>
           })",
        {floats({-1, 2})},
        {{1, 2}}};
    QTest::newRow("script in the source")
        << Case{std::string(product) + tiling_script, product_arguments(), {{121, 143, 165, 187}}};
  }

  void computes() {
    QFETCH(Case, given);
    for (const MlirOptions& options :
         {MlirOptions{}, MlirOptions{.opt_level = 0}, MlirOptions{.index_bits = 32},
          MlirOptions{.opt_level = 0, .index_bits = 32}}) {
      const auto outputs =
          run_mlir(compiler_, given.text, given.arguments, {.threads = 2, .mlir = options});
      VERIFY_OK(outputs);
      QCOMPARE(outputs->size(), given.expected.size());
      for (std::size_t i = 0; i < outputs->size(); ++i) {
        QCOMPARE(values_of((*outputs)[i]), given.expected[i]);
      }
    }
  }

  void refuses_data() {
    QTest::addColumn<QString>("text");
    QTest::addColumn<QString>("message");
    QTest::newRow("syntax") << "func.func @f() {\n  %x = arith.addf\n}"
                            << "k.mlir:2:18: error: expected SSA operand";
    QTest::newRow("undeclared") << "func.func @f() -> f32 {\n  return %y : f32\n}"
                                << "k.mlir:2:10: error: use of undeclared SSA value";
    QTest::newRow("empty") << "" << "there is no function to run";
    QTest::newRow("vector parameter") << "func.func @f(%v: vector<4xf32>) { return }"
                                      << "k.mlir:1:14: error: an entry cannot take";
    QTest::newRow("missing external")
        << "\nfunc.func private @nowhere()\nfunc.func @f() { call @nowhere() : () -> ()\nreturn }"
        << "k.mlir:2:1: error: no library has the external function 'nowhere'";
    QTest::newRow("scalable vector")
        << "func.func @f() {\n  %v = arith.constant dense<1.0> : vector<[4]xf32>\n"
           "  vector.print %v : vector<[4]xf32>\n  return }"
        << "k.mlir:2:8: error: scalable vectors are not supported";
    QTest::newRow("a view of unpacked bits as a vector")
        << "func.func @f() {\n  %t = memref.alloc() : memref<8xi5>\n"
           "  %u = vector.type_cast %t : memref<8xi5> to memref<vector<8xi5>>\n"
           "  %v = memref.load %u[] : memref<vector<8xi5>>\n"
           "  vector.print %v : vector<8xi5>\n  return }"
        << "k.mlir:3:8: error: vector.type_cast cannot view a memref of 'i5'";
    QTest::newRow("deep") << QString(100000, '[') << "k.mlir:1:257: error: brackets nest";
    QTest::newRow("missing argument") << doubling << "twice takes 1 argument, but has 0";
  }

  void refuses() {
    QFETCH(QString, text);
    QFETCH(QString, message);
    VERIFY_FAILS(run_mlir(compiler_, text.toStdString(), {}), message.toStdString());
  }

  void says_when_it_fell_back_to_plain_loops() {
    // OpenMP has no such reduction.
    constexpr const char* text = R"(func.func @f(%n: index) -> index {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %r = scf.parallel (%i) = (%c0) to (%n) step (%c1) init (%c0) -> index {
        scf.reduce(%i : index) {
        ^bb0(%a: index, %b: index):
          %sum = arith.addi %a, %b : index
          %more = arith.addi %sum, %c1 : index
          scf.reduce.return %more : index
        }
      }
      return %r : index
    })";
    for (const int threads : {1, 2}) {
      const auto kernel = prepare_mlir(compiler_, text, {number(i64, 4)}, {.threads = threads});
      VERIFY_OK(kernel);
      QCOMPARE(values_of(launch_once(**kernel)->front()), Values{10});
      QCOMPARE((*kernel)->report().untuned, threads == 2);
    }
  }

  void describes_entries_by_their_source_names() {
    const auto description = compiler_.describe({"k.mlir", std::string(doubling) + calls_triple});
    VERIFY_OK(description);
    QCOMPARE(description->entries.size(), 2U);
    QCOMPARE(to_string(description->entries[0]), "twice(x: f32[?]) -> (f32[?])");
    QCOMPARE(description->entries[0].parameters[0].passing, Passing::tensor);
    QCOMPARE(description->default_entry, "");
  }

  void reads_bytecode() {
    const Scratch scratch;
    const auto written = capture(
        {WATTLAB_MLIR_OPT, "--emit-bytecode", scratch.write("k.mlir", doubling)}, Seconds(60));
    if (!written) QSKIP("mlir-opt is not here");
    QVERIFY(written->output.starts_with("ML"));
    const auto outputs = run_mlir(compiler_, written->output, {floats({4})});
    VERIFY_OK(outputs);
    QCOMPARE(values_of(outputs->front()), Values{8});
  }

  void leaves_tensor_arguments_alone() {
    const std::vector<Tensor> arguments = product_arguments();
    const auto kernel = prepare_mlir(compiler_, product, arguments);
    VERIFY_OK(kernel);
    VERIFY_OK((*kernel)->launch(3));
    QCOMPARE(values_of((*kernel)->read()->results[0].tensor), (Values{121, 143, 165, 187}));
    QCOMPARE(values_of(arguments[2]), Values(4, 100));
  }

  void counts_the_work_of_dynamic_shapes() {
    const auto kernel = prepare_mlir(compiler_, product, product_arguments());
    VERIFY_OK(kernel);
    const std::vector<Fact> facts = (*kernel)->report().facts;
    QVERIFY(facts.size() >= 2);
    QCOMPARE(facts[0].value, 2.0 * 4 * 2);
    QCOMPARE(facts[1].value, 4.0 * (8 + 2 + 4 + 4));
  }

  void memory_stays_flat() {
    const auto kernel = prepare_mlir(compiler_, R"(
      func.func @f(%x: tensor<256xf32>) -> (tensor<256xf32>, memref<1024xf32>) {
        %never_freed = memref.alloc() : memref<1024xf32>
        %one = arith.constant 1.0 : f32
        linalg.fill ins(%one : f32) outs(%never_freed : memref<1024xf32>)
        %y = arith.addf %x, %x : tensor<256xf32>
        return %y, %never_freed : tensor<256xf32>, memref<1024xf32>
      })",
                                     {floats(Values(256, 1))});
    VERIFY_OK(kernel);
    VERIFY_OK((*kernel)->launch(10));
    const long before = peak_memory();
    VERIFY_OK((*kernel)->launch(100000));
    QVERIFY(peak_memory() < before + before / 50);
  }

  void calls_a_host_function() {
    jit::MlirCompiler compiler;
    compiler.define("triple", reinterpret_cast<void*>(+[](int x) { return 3 * x; }));
    const auto outputs = run_mlir(compiler, calls_triple, {number(i32, 5)});
    VERIFY_OK(outputs);
    QCOMPARE(values_of(outputs->front()), Values{15});
  }

  void calls_a_library() {
    const Scratch scratch;
    const std::string library = scratch.path("libtriple.so");
    const std::string source = scratch.write("triple.c", "int triple(int x) { return 3 * x; }");
    QVERIFY(capture({WATTLAB_C_COMPILER, "-shared", "-fPIC", source, "-o", library}, Seconds(60))
                ->exit.succeeded());
    const auto outputs =
        run_mlir(compiler_, calls_triple, {number(i32, 7)}, {.mlir = {.libraries = {library}}});
    VERIFY_OK(outputs);
    QCOMPARE(values_of(outputs->front()), Values{21});
    VERIFY_FAILS(run_mlir(compiler_, calls_triple, {}, {.mlir = {.libraries = {"libabsent.so"}}}),
                 "cannot load the library libabsent.so");
  }

  void sanitizer_names_the_line() {
    constexpr const char* text = R"(func.func @f(%x: memref<?xf32>, %i: index) -> f32 {
      %v = memref.load %x[%i] : memref<?xf32>
      return %v : f32
    })";
    VERIFY_OK(run_mlir(compiler_, text, {floats({1, 2}), number(i64, 1)}, {.sanitize = true}));
    const auto outputs =
        run_mlir(compiler_, text, {floats({1, 2}), number(i64, 2)}, {.sanitize = true});
    VERIFY_FAILS(outputs, "k.mlir:2:12: error: out-of-bounds access");
    QCOMPARE(outputs.error().kind, FailureKind::fault);
  }

  void follows_the_users_schedule_and_lists_each_pass() {
    const MlirOptions options{.pipeline = "builtin.module(func.func(linalg-generalize-named-ops))",
                              .transform = {"tile.mlir", tiling_script},
                              .trace_passes = true};
    const auto kernel = prepare_mlir(compiler_, product, product_arguments(), {.mlir = options});
    VERIFY_OK(kernel);
    QCOMPARE(values_of(launch_once(**kernel)->front()), (Values{121, 143, 165, 187}));
    const Report report = (*kernel)->report();
    for (const auto& [title, part] : {std::pair{"transform-interpreter", "scf.for"},
                                      {"linalg-generalize-named-ops", "linalg.generic"},
                                      {"one-shot-bufferize", "memref<4x2xf32>"},
                                      {"LLVM IR", "@product("},
                                      {"Assembly", "product:"}}) {
      const Listing* listing = find_listing(report, title);
      QVERIFY2(listing != nullptr, title);
      VERIFY_CONTAINS(listing->text, part);
    }
  }

  void explains_a_bad_schedule() {
    const auto run = [&](const MlirOptions& options) {
      return run_mlir(compiler_, product, product_arguments(), {.mlir = options});
    };
    VERIFY_FAILS(run({.pipeline = "no-such-pass"}), "'no-such-pass' does not refer to");
    VERIFY_FAILS(run({.pipeline = "transform-interpreter"}),
                 "transform-interpreter failed on this IR:\nmodule {");
    VERIFY_FAILS(run({.transform = {"tile.mlir", "\n  nonsense"}}), "tile.mlir:2:3: error");
    VERIFY_FAILS(run({.opt_level = 7}), "it must be 0 to 3");
  }

  void a_c_program_calls_the_object_file() {
    const auto kernel = prepare_mlir(compiler_, doubling, {floats({1})},
                                     {.threads = 1, .mlir = {.object_file = true}});
    VERIFY_OK(kernel);
    const Scratch scratch;
    for (const GeneratedFile& file : (*kernel)->report().files)
      scratch.write(file.name, file.bytes);
    const std::string source = scratch.write("main.c", R"(
      #include <stdio.h>
      #include <stdlib.h>
      #include "twice.h"
      int main(void) {
        float data[] = {1, 2, 3};
        twice_f32_1d x = {data, data, 0, {3}, {1}}, y;
        _mlir_ciface_twice(&y, &x);
        printf("%g of %d", y.data[2], (int)y.sizes[0]);
        free(y.allocated);
      })");
    const std::string program = scratch.path("main");
    const auto linked =
        capture({WATTLAB_C_COMPILER, source, scratch.path("twice.o"), "-o", program}, Seconds(60));
    QVERIFY2(linked->exit.succeeded(), linked->errors.c_str());
    QCOMPARE(capture({program}, Seconds(60))->output, "6 of 3");
  }
};

QTEST_APPLESS_MAIN(EngineTest)
#include "engine_test.moc"
