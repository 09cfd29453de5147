#include <numeric>

#include "core/jit/mil/compile.h"
#include "core/kernel/layers.h"
#include "core/mil/blob_format.h"
#include "core/mil/ops/check.h"
#include "core/mil/read.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::testing;

namespace {

using Values = std::vector<double>;
using Arguments = std::vector<Argument>;
using enum ElementType;

/// The first op is on line 2.
std::string model(std::string_view parameters, std::string_view operations,
                  std::string_view results) {
  return fmt::format("program(1.3) {{ func main<ios18>({}) {{{}\n}} -> ({}); }}", parameters,
                     operations, results);
}

Argument input(std::string name, ElementType type, Shape shape, const Values& values) {
  return {std::move(name), Passing::tensor, tensor_of(type, std::move(shape), values)};
}

Argument state(std::string name, ElementType type, Shape shape, const Values& values) {
  return {std::move(name), Passing::buffer, tensor_of(type, std::move(shape), values)};
}

Result<Outputs> launch(Kernel& kernel, const Arguments& arguments, int count = 1) {
  TRY(kernel.bind(arguments));
  TRY(kernel.launch(count));
  return kernel.read();
}

std::string check(const std::string& text) {
  const mil::Program program = mil::parse_program({"m.mil", text}).value();
  return Failure{.diagnostics = mil::check_operations(program, program.functions[0])}.text();
}

}  // namespace

class MilModelTest : public QObject {
  Q_OBJECT

  jit::MlirCompiler compiler_;
  Scratch scratch_;

  Result<std::unique_ptr<Kernel>> compile(const std::string& text, const Arguments& arguments,
                                          const CompileOptions& options = {}) {
    auto program = TRY(mil::read_model({scratch_.write("m.mil", text), text}));
    return jit::compile_mil(
        compiler_, std::make_shared<mil::Program>(std::move(program)),
        {.entry = {.name = "main"}, .arguments = arguments, .options = options});
  }

  Result<Outputs> run(const std::string& text, const Arguments& arguments, int count = 1) {
    const auto kernel = TRY(compile(text, arguments));
    return launch(*kernel, arguments, count);
  }

  Result<LayerProfile> profile(const std::string& text, const Arguments& arguments) {
    const auto kernel = TRY(compile(text, arguments, {.profile = true}));
    const Outputs outputs = TRY(launch(*kernel, arguments));
    const Outputs plain = TRY(run(text, arguments));
    if (values_of(outputs.results[0].tensor) != values_of(plain.results[0].tensor)) {
      return fail("the profiled run gives other values");
    }
    return *kernel->report().layers;
  }

 private slots:
  void shape_arithmetic_follows_the_arguments() {
    const std::string text = model("tensor<fp32, [?, ?]> x", R"(
      tensor<int32, [2]> s = shape(x = x);
      int32 columns = gather(x = s, indices = int32(1));
      int32 half = floor_div(x = columns, y = int32(2));
      tensor<int32, [2]> pairs = concat(values = (int32(-1), half), axis = int32(0));
      tensor<fp32, [?, ?]> r = reshape(x = x, shape = pairs);
      tensor<int32, [?]> steps = range_1d(start = int32(0), end = half, step = int32(1));
      tensor<fp32, [?]> offsets = cast(x = steps, dtype = string("fp32"));
      tensor<fp32, [?, ?]> y = add(x = r, y = offsets);)",
                                   "y, s");
    QCOMPARE(check(text), "");
    const mil::Program program = mil::parse_program({"m.mil", text}).value();
    const Arguments twelve{input("x", f32, {2, 6}, Values(12))};
    QCOMPARE(mil::infer_shapes(program, program.functions[0], twelve).at("y"), (Shape{4, 3}));
    const auto narrow = run(text, {input("x", f32, {1, 4}, {1, 2, 3, 4})});
    VERIFY_OK(narrow);
    QCOMPARE(narrow->results[0].tensor.shape(), (Shape{2, 2}));
    QCOMPARE(values_of(narrow->results[0].tensor), (Values{1, 3, 3, 5}));
    const auto wide = run(text, {input("x", f32, {1, 6}, {1, 1, 1, 2, 2, 2})});
    VERIFY_OK(wide);
    QCOMPARE(values_of(wide->results[0].tensor), (Values{1, 2, 3, 2, 3, 4}));
    QCOMPARE(values_of(wide->results[1].tensor), (Values{1, 6}));
    VERIFY_FAILS(run(text, {input("x", f32, {1, 7}, Values(7))}), "m.mil:6:32: error: reshape 'r'");
    VERIFY_FAILS(run(text, {input("x", f16, {1, 2}, {1, 2})}), "input 'x'");
  }

  void a_default_shape_that_cannot_run_is_only_a_warning() {
    const std::string text = R"(program(1.3) { func main<ios18>(tensor<fp32, [?]> x)
      [FlexibleShapeInformation = tuple<tuple<string, dict<string, tensor<int32, [?]>>>>((("DefaultShapes", {{"x", [1]}})))] {
        tensor<fp32, [?]> y = pad(x = x, pad = tensor<int32, [2]>([1, 0]), mode = string("reflect"));
      } -> (y); })";
    VERIFY_CONTAINS(check(text), "warning: pad 'y': cannot reflect");
    const auto outputs = run(text, {input("x", f32, {2}, {1, 2})});
    VERIFY_OK(outputs);
    QCOMPARE(values_of(outputs->results[0].tensor), (Values{2, 1, 2}));
  }

  void a_shape_from_contents_is_compiled_again_when_they_change() {
    const std::string text = model("tensor<fp32, [4]> x, tensor<int32, [1]> n", R"(
      tensor<fp32, [?]> y = slice_by_index(x = x, begin = tensor<int32, [1]>([0]), end = n);)",
                                   "y");
    const Argument x = input("x", f32, {4}, {5, 6, 7, 8});
    const auto kernel = compile(text, {x, input("n", i32, {1}, {1})});
    VERIFY_OK(kernel);
    for (const Values& want : {Values{5}, Values{5, 6, 7}}) {
      const auto outputs = launch(**kernel, {x, input("n", i32, {1}, {1.0 * want.size()})});
      VERIFY_OK(outputs);
      QCOMPARE(values_of(outputs->results[0].tensor), want);
    }
  }

  void a_state_lasts_from_launch_to_launch() {
    const std::string text = model(
        "state<tensor<fp16, [2, 2]>> cache, tensor<fp16, [1, 2]> row, tensor<int32, [2]> at", R"(
      tensor<fp16, [2, 2]> old = read_state(input = cache);
      tensor<int32, [2]> end = add(x = at, y = tensor<int32, [2]>([1, 2]));
      tensor<fp16, [1, 2]> before = slice_by_index(x = old, begin = at, end = end);
      tensor<fp16, [1, 2]> sum = add(x = before, y = row);
      tensor<fp16, [2, 2]> next = slice_update(x = old, update = sum, begin = at, end = end);
      write_state(input = cache, data = next);
      tensor<fp16, [2, 2]> now = read_state(input = cache);)",
        "old, now");
    Arguments arguments{state("cache", f16, {2, 2}, {1, 2, 3, 4}),
                        input("row", f16, {1, 2}, {10, 20}), input("at", i32, {2}, {1, 0})};
    const auto kernel = compile(text, arguments);
    VERIFY_OK(kernel);
    const auto outputs = launch(**kernel, arguments, 3);
    VERIFY_OK(outputs);
    QCOMPARE(outputs->buffers.at(0).name, "cache");
    QCOMPARE(values_of(outputs->buffers[0].tensor), (Values{1, 2, 33, 64}));
    QCOMPARE(values_of(outputs->results[0].tensor), (Values{1, 2, 23, 44}));
    QCOMPARE(values_of(outputs->results[1].tensor), (Values{1, 2, 33, 64}));
    QCOMPARE(values_of(launch(**kernel, arguments)->buffers[0].tensor), (Values{1, 2, 13, 24}));

    arguments[2] = input("at", i32, {2}, {1000000, 0});
    const auto outside = launch(**kernel, arguments);
    VERIFY_FAILS(outside, "slice_by_index 'before': its bounds do not cut out [1, 2]");
    QCOMPARE(outside.error().kind, FailureKind::fault);
  }

  void states_are_restored_by_name() {
    const Arguments arguments{state("a", f32, {1}, {1}), state("b", i32, {1}, {1})};
    const auto compiled =
        compile(model("state<tensor<fp32, [1]>> a, state<tensor<int32, [1]>> b", R"(
      tensor<fp32, [1]> x = read_state(input = a);
      tensor<int32, [1]> y = read_state(input = b);
      tensor<fp32, [1]> xx = add(x = x, y = x);
      tensor<int32, [1]> yy = add(x = y, y = y);
      write_state(input = a, data = xx);
      write_state(input = b, data = yy);)",
                      "xx"),
                arguments);
    VERIFY_OK(compiled);
    Kernel& kernel = **compiled;
    VERIFY_OK(launch(kernel, arguments, 3));
    VERIFY_OK(kernel.restore(arguments, std::vector<std::string>{"b"}));
    VERIFY_OK(kernel.launch(1));
    QCOMPARE(values_of(kernel.read()->buffers[0].tensor), Values{16});
    QCOMPARE(values_of(kernel.read()->buffers[1].tensor), Values{2});
  }

  void finds_what_depends_on_a_state_data() {
    QTest::addColumn<QString>("operations");
    QTest::addColumn<int>("expected");
    const auto row = [](const char* name, const QString& operations, Dependence expected) {
      QTest::newRow(name) << operations << static_cast<int>(expected);
    };
    const QString loop = R"(
      tensor<int32, [1]> counted, tensor<int32, [1]> next = while_loop(loop_vars = (FIRST, SECOND))
        block0(tensor<int32, [1]> i, tensor<int32, [1]> sum) {
          tensor<bool, [1]> more = less(x = i, y = int32(3));
        } -> (more)
        block1(tensor<int32, [1]> j, tensor<int32, [1]> total) {
          tensor<int32, [1]> k = add(x = j, y = int32(1));
          tensor<int32, [1]> larger = add(x = total, y = j);
        } -> (k, larger);)";
    row("replaced", "tensor<int32, [1]> next = add(x = x, y = x);", Dependence::none);
    row("kept", "tensor<int32, [1]> next = identity(x = old);", Dependence::values);
    row("added to", "tensor<int32, [1]> next = add(x = old, y = x);", Dependence::values);
    row("indexed", "tensor<int32, [1]> next = gather(x = old, indices = x);", Dependence::values);
    row("an index", R"(
      tensor<int32, [1]> at = add(x = old, y = x);
      tensor<int32, [1]> next = gather(x = tensor<int32, [3]>([4, 5, 6]), indices = at);)",
        Dependence::control);
    row("where an update goes", R"(
      tensor<int32, [3]> all = scatter(data = tensor<int32, [3]>([4, 5, 6]), indices = old,
                                       updates = x);
      tensor<int32, [1]> next = reduce_sum(x = all, keep_dims = bool(true));)",
        Dependence::control);
    row("summed in a loop", QString(loop).replace("FIRST", "x").replace("SECOND", "old"),
        Dependence::values);
    row("the counter of a loop", QString(loop).replace("FIRST", "old").replace("SECOND", "x"),
        Dependence::control);
  }

  void finds_what_depends_on_a_state() {
    QFETCH(QString, operations);
    QFETCH(int, expected);
    const auto kernel =
        compile(model("state<tensor<int32, [1]>> s, tensor<int32, [1]> x",
                      "tensor<int32, [1]> old = read_state(input = s);" + operations.toStdString() +
                          "write_state(input = s, data = next);",
                      "next"),
                {state("s", i32, {1}, {1}), input("x", i32, {1}, {0})});
    VERIFY_OK(kernel);
    QCOMPARE(static_cast<int>((*kernel)->dependence_on("s")), expected);
  }

  void two_states_can_change_places() {
    const auto outputs = run(model("state<tensor<fp32, [2]>> a, state<tensor<fp32, [2]>> b", R"(
      tensor<fp32, [2]> x = read_state(input = a);
      tensor<fp32, [2]> y = read_state(input = b);
      write_state(input = a, data = y);
      write_state(input = b, data = x);)",
                                   "x"),
                             {state("a", f32, {2}, {1, 2}), state("b", f32, {2}, {3, 4})});
    VERIFY_OK(outputs);
    QCOMPARE(values_of(outputs->results[0].tensor), (Values{1, 2}));
    QCOMPARE(values_of(outputs->buffers[0].tensor), (Values{3, 4}));
    QCOMPARE(values_of(outputs->buffers[1].tensor), (Values{1, 2}));
  }

  void a_branch_chooses_values_and_state_writes() {
    const std::string text = model("bool p, tensor<fp32, [2]> x, state<tensor<fp32, [2]>> s", R"(
      tensor<fp32, [2]> y = cond(pred = p)
        block0() {
          tensor<fp32, [2]> twice = add(x = x, y = x);
          write_state(input = s, data = twice);
        } -> (twice)
        block1() {} -> (x);)",
                                   "y");
    for (const double taken : {0.0, 1.0}) {
      const auto outputs = run(text, {input("p", boolean, {}, {taken}),
                                      input("x", f32, {2}, {1, 2}), state("s", f32, {2}, {8, 9})});
      VERIFY_OK(outputs);
      QCOMPARE(values_of(outputs->results[0].tensor), (taken != 0 ? Values{2, 4} : Values{1, 2}));
      QCOMPARE(values_of(outputs->buffers[0].tensor), (taken != 0 ? Values{2, 4} : Values{8, 9}));
    }
  }

  void only_the_branch_that_is_taken_loops_and_is_checked() {
    // Below zero the loop would not end, and the index would be out of range.
    const std::string text = model("int32 n, tensor<int32, [4]> x", R"(
      bool p = greater(x = n, y = int32(0));
      int32 y = cond(pred = p)
        block0() {
          int32 left, int32 power = while_loop(loop_vars = (n, int32(1)))
            block2(int32 i0, int32 p0) { bool more = not_equal(x = i0, y = int32(0)); } -> (more)
            block3(int32 i1, int32 p1) {
              int32 i2 = sub(x = i1, y = int32(1));
              int32 p2 = add(x = p1, y = p1);
            } -> (i2, p2);
          int32 picked = gather(x = x, indices = n, validate_indices = bool(true));
          int32 sum = add(x = power, y = picked);
        } -> (sum)
        block1() {} -> (n);)",
                                   "y");
    const auto with = [&](double n) {
      return run(text, {input("n", i32, {}, {n}), input("x", i32, {4}, {10, 20, 30, 40})});
    };
    for (const auto& [n, y] : {std::pair{3.0, 48.0}, {-9.0, -9.0}}) {
      const auto outputs = with(n);
      VERIFY_OK(outputs);
      QCOMPARE(values_of(outputs->results[0].tensor), Values{y});
    }
    VERIFY_FAILS(with(4), "gather 'picked'");
  }

  void an_inner_loop_does_not_run_if_the_outer_one_does_not() {
    const std::string text = model("int32 n", R"(
      int32 i, int32 y = while_loop(loop_vars = (int32(0), int32(0)))
        block0(int32 i0, int32 t0) { bool more = less(x = i0, y = n); } -> (more)
        block1(int32 i1, int32 t1) {
          int32 left, int32 power = while_loop(loop_vars = (n, int32(2)))
            block2(int32 a0, int32 b0) { bool again = not_equal(x = a0, y = int32(0)); } -> (again)
            block3(int32 a1, int32 b1) {
              int32 a2 = sub(x = a1, y = int32(1));
              int32 b2 = square(x = b1);
            } -> (a2, b2);
          int32 i2 = add(x = i1, y = int32(1));
          int32 t2 = add(x = t1, y = power);
        } -> (i2, t2);)",
                                   "y");
    for (const auto& [n, y] : {std::pair{3.0, 768.0}, {-1.0, 0.0}}) {
      const auto outputs = run(text, {input("n", i32, {}, {n})});
      VERIFY_OK(outputs);
      QCOMPARE(values_of(outputs->results[0].tensor), Values{y});
    }
  }

  void loops_nest_and_swap_their_variables() {
    // Fibonacci's pair, and in a state the sum of 2 to the power of each turn's number.
    const std::string text =
        model("int32 n, tensor<fp16, [2]> x, state<tensor<int32, [1]>> total", R"(
      int32 i, tensor<fp16, [2]> a, tensor<fp16, [2]> b = while_loop(loop_vars = (int32(0), x, x))
        block0(int32 i0, tensor<fp16, [2]> a0, tensor<fp16, [2]> b0) {
          bool more = less(x = i0, y = n);
        } -> (more)
        block1(int32 i1, tensor<fp16, [2]> a1, tensor<fp16, [2]> b1) {
          int32 j, int32 power = while_loop(loop_vars = (int32(0), int32(1)))
            block2(int32 j0, int32 p0) { bool again = less(x = j0, y = i1); } -> (again)
            block3(int32 j1, int32 p1) {
              int32 j2 = add(x = j1, y = int32(1));
              int32 p2 = add(x = p1, y = p1);
            } -> (j2, p2);
          tensor<int32, [1]> so_far = read_state(input = total);
          tensor<int32, [1]> larger = add(x = so_far, y = power);
          write_state(input = total, data = larger);
          int32 i2 = add(x = i1, y = int32(1));
          tensor<fp16, [2]> sum = add(x = a1, y = b1);
        } -> (i2, b1, sum);)",
              "a, b");
    for (const auto& [turns, a, b, total] : {std::array<double, 4>{0, 1, 1, 0}, {5, 8, 13, 31}}) {
      const auto outputs = run(text, {input("n", i32, {}, {turns}), input("x", f16, {2}, {1, 2}),
                                      state("total", i32, {1}, {0})});
      VERIFY_OK(outputs);
      QCOMPARE(values_of(outputs->results[0].tensor), (Values{a, 2 * a}));
      QCOMPARE(values_of(outputs->results[1].tensor), (Values{b, 2 * b}));
      QCOMPARE(values_of(outputs->buffers[0].tensor), Values{total});
    }
  }

  void a_loop_that_grows_is_valid_but_cannot_run() {
    const std::string text = model("tensor<fp32, [1]> x, bool p", R"(
      tensor<fp32, [?]> y = while_loop(loop_vars = x)
        block0(tensor<fp32, [?]> a) {} -> (p)
        block1(tensor<fp32, [?]> b) {
          tensor<fp32, [?]> c = concat(values = (b, x), axis = int32(0));
        } -> (c);)",
                                   "y");
    VERIFY_CONTAINS(check(text),
                    "warning: while_loop 'y': variable 1 starts as f32[1] and becomes f32[2]");
    VERIFY_FAILS(compile(text, {input("x", f32, {1}, {1}), input("p", boolean, {}, {0})}),
                 "error: while_loop 'y'");
  }

  void each_op_gives_its_declared_type_data() {
    QTest::addColumn<QString>("type");
    QTest::addColumn<double>("x");
    QTest::addColumn<QString>("operations");
    QTest::addColumn<double>("want");
    constexpr double inf = std::numeric_limits<double>::infinity();
    const auto row = [](const char* name, const char* type, double x, const char* ops, double y) {
      QTest::newRow(name) << type << x << ops << y;
    };
    row("a product overflows", "fp16", 300, "T a = mul(x = x, y = x); T y = sqrt(x = a);", inf);
    row("a sum rounds", "fp16", 2048, "T a = add(x = x, y = fp16(1)); T y = sub(x = a, y = x);", 0);
    row("a product underflows", "fp16", 0x1p-13, "T a = square(x = x); T y = sqrt(x = a);", 0);
    row("a matrix product overflows", "fp16", 64,
        "fp16 a = matmul(x = x, y = x); T y = real_div(x = x, y = a);", 0);
    row("a sum inside an op is wide", "fp16", 60000,
        "fp16 a = reduce_mean(x = x); T y = sub(x = x, y = a);", 0);
    row("a running sum overflows", "fp16", 60000,
        "T s = cumsum(x = x); fp16 a = reduce_max(x = s); T y = real_div(x = x, y = a);", 0);
    row("a constant overflows", "fp16", 1,
        "fp16 a = square(x = fp16(300)); T y = real_div(x = x, y = a);", 0);
    row("in a loop", "fp16", 2048, R"(
      int32 n, T a = while_loop(loop_vars = (int32(0), x))
        block0(int32 i, T p) { bool more = less(x = i, y = int32(8)); } -> (more)
        block1(int32 j, T q) { int32 k = add(x = j, y = int32(1)); T r = add(x = q, y = fp16(1)); } -> (k, r);
      T y = sub(x = a, y = x);)",
        0);
    row("int32 wraps", "int32", 46341, "T a = square(x = x); T y = maximum(x = a, y = int32(0));",
        0);
    row("int8 narrows", "int32", 200,
        R"(tensor<int8, [64]> a = cast(x = x, dtype = string("int8"));
           T y = cast(x = a, dtype = string("int32"));)",
        -56);
    row("uint16 narrows", "int32", -1,
        R"(tensor<uint16, [64]> a = cast(x = x, dtype = string("uint16"));
           T y = cast(x = a, dtype = string("int32"));)",
        65535);
  }

  void each_op_gives_its_declared_type() {
    QFETCH(QString, type);
    QFETCH(double, x);
    QFETCH(QString, operations);
    QFETCH(double, want);
    const QString text = QString::fromStdString(model("T x", operations.toStdString(), "y"))
                             .replace("T ", "tensor<" + type + ", [64]> ");
    const Arguments arguments{input("x", type == "fp16" ? f16 : i32, {64}, Values(64, x))};
    for (const CompileOptions& options : {CompileOptions{}, CompileOptions{.watched = {"a"}}}) {
      const auto kernel = compile(text.toStdString(), arguments, options);
      VERIFY_OK(kernel);
      QCOMPARE(values_of(launch(**kernel, arguments)->results[0].tensor), Values(64, want));
    }
  }

  void a_profile_has_each_ops_range_and_drift() {
    const auto found = profile(model("tensor<fp16, [2]> x", R"(
      tensor<fp16, [2]> more = add(x = x, y = fp16(1));
      tensor<fp16, [2]> unused = exp(x = x);
      tensor<fp16, [2]> less = sub(x = more, y = x);
      tensor<fp16, [2, 1]> column = reshape(x = less, shape = tensor<int32, [2]>([2, 1]));
      tensor<fp16, [2]> square = mul(x = x, y = x);
      tensor<fp16, [2]> g = gelu(x = square);
      tensor<int32, [2]> order = argsort(x = x);)",
                                     "g, column, order"),
                               {input("x", f16, {2}, {2048, 3})});
    VERIFY_OK(found);
    std::string names;
    for (const Layer& layer : found->layers) names += layer.name + " ";
    QCOMPARE(names, "more less column square g order ");
    const Layer& more = found->layers[0];
    QCOMPARE((Values{more.range->min, more.range->max, more.range_in_f32->max}),
             (Values{4, 2048, 2049}));
    QCOMPARE(more.drift, 1 / std::hypot(2049, 4));
    QCOMPARE(more.ane, AneStatus::runs);
    QCOMPARE(found->first_drift()->name, "less");
    QCOMPARE(found->layers[2].drift, 1 / std::sqrt(2.0));
    QCOMPARE(found->layers[2].time.count(), 0);
    const Layer& square = *found->first_overflow();
    QCOMPARE(square.name, "square");
    QCOMPARE(square.line, 6);
    QCOMPARE(square.nonfinite, 1U);
    QCOMPARE(square.range->max, 9);
    QVERIFY(std::isinf(square.drift));
    QCOMPARE(found->layers[4].ane, AneStatus::fails);
    QCOMPARE(found->layers[5].ane, AneStatus::unknown);
    QCOMPARE(found->layers[5].range->max, 1);
    VERIFY_CONTAINS(summarize(*found),
                    "sub 'less' is the first to drift from f32, by 71%, and mul 'square' is the "
                    "first op to overflow fp16: it reaches 4.1943e+06");
  }

  void a_profile_counts_every_element_of_a_large_output() {
    Values x(2000, 2048);
    x[700] = -3;
    x[1300] = 65504;
    const auto found = profile(model("tensor<fp16, [2000]> x", R"(
      tensor<fp16, [2000]> more = add(x = x, y = fp16(1));
      tensor<fp16, [2000]> twice = add(x = more, y = more);)",
                                     "twice"),
                               {input("x", f16, {2000}, x)});
    VERIFY_OK(found);
    const Layer& more = found->layers[0];
    const double drift = std::sqrt(1999 / (1998 * 2049.0 * 2049 + 4 + 65505.0 * 65505));
    QVERIFY(std::abs(more.drift / drift - 1) < 1e-5);
    QCOMPARE((Values{more.range->min, more.range->max}), (Values{-2, 65504}));
    const Layer& twice = found->layers[1];
    QCOMPARE(twice.nonfinite, 1U);
    QCOMPARE((Values{twice.range->min, twice.range->max}), (Values{-4, 4096}));
  }

  void a_profile_finds_an_overflow_in_a_loop_and_among_constants() {
    for (const char* operations : {"fp16 a = square(x = fp16(300));", R"(
      fp16 a, int32 n = while_loop(loop_vars = (x, int32(0)))
        block0(fp16 p, int32 i) { bool more = less(x = i, y = int32(8)); } -> (more)
        block1(fp16 q, int32 j) { fp16 r = mul(x = q, y = fp16(10)); int32 k = add(x = j, y = int32(1)); } -> (r, k);)"}) {
      const auto found = profile(
          model("fp16 x", std::string(operations) + "fp16 y = real_div(x = x, y = a);", "y"),
          {input("x", f16, {}, {1})});
      VERIFY_OK(found);
      VERIFY_CONTAINS(summarize(*found), "'a' is the first op to overflow");
    }
  }

  void a_profile_shares_out_a_fused_loop_by_its_arithmetic() {
    const auto found = profile(model("tensor<fp32, [64]> x", R"(
      tensor<fp32, [64]> a = add(x = x, y = x);
      tensor<fp32, [64]> b = linear_activation(x = a, alpha = fp32(2), beta = fp32(3));)",
                                     "b"),
                               {input("x", f32, {64}, Values(64, 1))});
    VERIFY_OK(found);
    QVERIFY(found->layers[0].is_fused && found->layers[1].is_fused);
    QCOMPARE(found->layers[1].time / found->layers[0].time, 3.0 / 2);
    VERIFY_CONTAINS(summarize(*found),
                    "linear_activation 'b', with 60% of the time; no op overflows");
  }

  void a_profile_follows_states_masks_and_shapes_from_values() {
    const auto found = profile(model("state<tensor<fp16, [2]>> s, tensor<fp16, [1]> x", R"(
      tensor<fp16, [2]> old = read_state(input = s);
      tensor<fp16, [1]> third = real_div(x = x, y = fp16(3));
      tensor<fp16, [2]> next = slice_update(x = old, update = third, begin = tensor<int32, [1]>([0]), end = tensor<int32, [1]>([1]));
      write_state(input = s, data = next);
      tensor<fp16, [2]> masked = add(x = next, y = tensor<fp16, [2]>([0, -inf]));
      tensor<int32, [?, 1]> set = non_zero(x = third);)",
                                     "masked, set"),
                               {state("s", f16, {2}, {5, 0}), input("x", f16, {1}, {1})});
    VERIFY_OK(found);
    QCOMPARE(found->layers[0].range->max, 5);
    QVERIFY(found->layers[1].drift > 1e-4);
    QCOMPARE(found->layers[2].drift, found->layers[1].drift);
    QCOMPARE(found->layers[3].drift, found->layers[1].drift);
    QCOMPARE(found->layers[3].nonfinite, 1U);
    QCOMPARE(found->first_overflow(), nullptr);
  }

  void suppression_before_ios17_has_a_threshold_and_a_count() {
    const std::string text = model("tensor<fp32, [1, 3, 4]> b, tensor<fp32, [1, 3, 1]> s", R"(
      tensor<fp32, [1, 3, 4]> boxes, tensor<fp32, [1, 3, 1]> scores, tensor<int32, [1, 3]> kept,
      tensor<int32, [1]> count = non_maximum_suppression<ios15>(boxes = b, scores = s,
          iou_threshold = fp32(0.5), score_threshold = fp32(2), max_boxes = int32(3));)",
                                   "kept, count");
    const Argument boxes = input("b", f32, {1, 3, 4}, {0, 0, 1, 1, 4, 0, 1, 1, 8, 0, 1, 1});
    const auto kernel = compile(text, {boxes, input("s", f32, {1, 3, 1}, Values(3))});
    VERIFY_OK(kernel);
    const auto two = launch(**kernel, {boxes, input("s", f32, {1, 3, 1}, {3, 1, 4})});
    QCOMPARE(values_of(two->results[0].tensor), (Values{2, 0, -1}));
    QCOMPARE(values_of(two->results[1].tensor), Values{2});
    const auto none = launch(**kernel, {boxes, input("s", f32, {1, 3, 1}, {0, 1, 0})});
    QCOMPARE(values_of(none->results[0].tensor), (Values{1, -1, -1}));
  }

  void watched_values_follow_the_results() {
    const std::string text = model("tensor<fp16, [2]> x", R"(
      tensor<fp16, [2]> w = const()[val = tensor<fp16, [2]>([3, 4])];
      tensor<fp16, [2]> inner = mul(x = x, y = w);
      tensor<fp16, [2]> y = relu(x = inner);)",
                                   "y");
    const Arguments arguments{input("x", f16, {2}, {-1, 2})};
    const auto kernel = compile(text, arguments, {.watched = {"inner", "w", "x", "y"}});
    VERIFY_OK(kernel);
    const auto outputs = launch(**kernel, arguments);
    VERIFY_OK(outputs);
    std::vector<Values> all;
    for (const NamedTensor& result : outputs->results) all.push_back(values_of(result.tensor));
    QCOMPARE(all, (std::vector<Values>{{0, 8}, {-3, 8}, {3, 4}, {-1, 2}, {0, 8}}));
    QCOMPARE(outputs->results[1].name, "inner");
    QCOMPARE(outputs->results[1].tensor.type(), f16);
    VERIFY_FAILS(compile(text, arguments, {.watched = {"nope"}}), "cannot watch 'nope'");
  }

  void weights_are_passed_and_unpacked_beforehand() {
    // Large enough that a kernel unpacks them, and not the interpreter.
    constexpr int side = 512;
    const std::vector<std::byte> packed(side * side / 2, std::byte{0x31});
    mil::BlobWriter blob;
    blob.add(mil::DataType::uint8, packed);
    scratch_.write("weights/w.bin", blob.bytes());
    const std::string text = model("tensor<fp32, [512]> x", R"(
      tensor<fp32, [512, 512]> w = constexpr_lut_to_dense()[
        indices = tensor<uint8, [131072]>(BLOBFILE(path = string("@model_path/weights/w.bin"), offset = uint64(64))),
        lut = tensor<fp32, [16]>([0, 4321, 0, -4320, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]),
        shape = tensor<uint32, [2]>([512, 512])];
      tensor<fp32, [512]> y = linear(x = x, weight = w);)",
                                   "y");
    const Arguments arguments{input("x", f32, {side}, Values(side, 1))};
    const auto kernel = compile(text, arguments, {.listings = true});
    VERIFY_OK(kernel);
    const auto outputs = launch(**kernel, arguments);
    VERIFY_OK(outputs);
    QCOMPARE(values_of(outputs->results[0].tensor), Values(side, side / 2.0));
    const Listing listing = (*kernel)->report().listings.at(0);
    QCOMPARE(listing.title, "MLIR");
    VERIFY_CONTAINS(listing.text, "%weight1: tensor<512x512xf32>");
    VERIFY_CONTAINS(listing.text, "// linear 'y'");
    QVERIFY(listing.text.size() < 2000);

    fs::remove(scratch_.path("weights/w.bin"));
    QCOMPARE(check(text), "");
    VERIFY_FAILS(compile(text, arguments), "m.mil:2:36: error: constexpr_lut_to_dense 'w'");
  }

  void equal_layers_are_compiled_once() {
    // Each layer turns [a, b, c, d] into [b, c, d, a], takes off the least, and leaves a in a
    // state.
    constexpr int layers = 41;
    std::string operations;
    for (int n = 0; n < layers; ++n) {
      operations += fmt::format(R"(
        tensor<fp32, [1]> a{0}, tensor<fp32, [3]> b{0} = split(x = x{0}, axis = int32(0), split_sizes = tensor<int32, [2]>([1, 3]));
        tensor<fp32, [4]> c{0} = concat(values = (b{0}, a{0}), axis = int32(0));
        tensor<fp32, [2, 2]> r{0} = reshape(x = c{0}, shape = tensor<int32, [2]>([2, 2]));
        fp32 m{0} = reduce_min(x = r{0});
        tensor<fp32, [4]> x{1} = sub(x = c{0}, y = m{0});
        tensor<fp32, [41]> s{0} = read_state(input = s);
        tensor<fp32, [41]> t{0} = slice_update(x = s{0}, update = a{0}, begin = tensor<int32, [1]>([{0}]), end = tensor<int32, [1]>([{1}]));
        write_state(input = s, data = t{0});)",
                                n, n + 1);
    }
    const Arguments arguments{input("x0", f32, {4}, {5, 6, 7, 8}),
                              state("s", f32, {layers}, Values(layers))};
    const auto kernel =
        compile(model("tensor<fp32, [4]> x0, state<tensor<fp32, [41]>> s", operations, "x41"),
                arguments, {.listings = true});
    VERIFY_OK(kernel);
    const auto outputs = launch(**kernel, arguments);
    VERIFY_OK(outputs);
    QCOMPARE(values_of(outputs->results[0].tensor), (Values{1, 2, 3, 0}));
    Values firsts{5};
    for (int n = 1; n < layers; ++n) firsts.push_back(n % 4);
    QCOMPARE(values_of(outputs->buffers[0].tensor), firsts);
    const qsizetype functions =
        QByteArray((*kernel)->report().listings.at(0).text.c_str()).count("func.func");
    QVERIFY(functions > 1 && functions < 10);
  }

  void every_missing_op_is_listed() {
    const std::string text = model("tensor<fp32, [2]> x", R"(
      tensor<fp32, [2]> a = warp(x = x);
      tensor<fp32, [2]> b = warp(x = a);
      tensor<fp32, [2]> c = sofmax(x = b);
      tensor<fp32, [3]> d = relu(x = c);)",
                                   "d");
    const auto kernel = compile(text, {input("x", f32, {2}, {1, 2})});
    VERIFY_FAILS(kernel,
                 "m.mil:2:29: error: warp 'a': cpu cannot run this op, which is used 2 times");
    VERIFY_FAILS(kernel,
                 "m.mil:4:29: error: sofmax 'c': cpu cannot run this op; did you mean softmax?");
    VERIFY_CONTAINS(check(text), "m.mil:2:29: warning: warp 'a'");
    VERIFY_CONTAINS(check(text), "m.mil:5:29: error: relu 'd'");
  }

  void indices_are_validated_on_request() {
    const std::string text = model("tensor<fp32, [2]> x, tensor<int32, [2]> i", R"(
      tensor<fp32, [2]> y = gather(x = x, indices = i, validate_indices = bool(true));)",
                                   "y");
    const Argument x = input("x", f32, {2}, {1, 2});
    VERIFY_OK(run(text, {x, input("i", i32, {2}, {1, 0})}));
    VERIFY_FAILS(run(text, {x, input("i", i32, {2}, {1, 2})}),
                 "gather 'y': an index is outside [2]");
  }

  void a_mask_must_match_its_values() {
    VERIFY_FAILS(run(model("", R"(
      tensor<fp32, [3]> y = constexpr_sparse_to_dense(nonzero_data = tensor<fp32, [1]>([1]),
                                                      mask = tensor<uint1, [3]>([1, 0, 1]));)",
                           "y"),
                     {}),
                 "constexpr_sparse_to_dense 'y': its mask");
  }

  void a_classifier_gives_a_position_and_probabilities() {
    const auto outputs = run(model("tensor<fp32, [1, 3]> p", R"(
      list<tensor<string, []>, 3> names = const()[val = list<tensor<string, []>, 3>([string("a"), string("b"), string("c")])];
      string label, dict<string, fp64> all = classify(probabilities = p, classes = names);)",
                                   "label, all"),
                             {input("p", f32, {1, 3}, {0.25, 0.5, 0.25})});
    VERIFY_OK(outputs);
    QCOMPARE(values_of(outputs->results[0].tensor), Values{1});
    QCOMPARE(values_of(outputs->results[1].tensor), (Values{0.25, 0.5, 0.25}));
  }

  void random_numbers_have_their_mean_and_spread() {
    const auto outputs = run(model("", R"(
      tensor<int32, [1]> n = const()[val = tensor<int32, [1]>([10000])];
      tensor<fp32, [10000]> u = random_uniform(shape = n, low = fp32(2), high = fp32(8), seed = int32(1));
      tensor<fp32, [10000]> g = random_normal(shape = n, mean = fp32(5), stddev = fp32(1.732));)",
                                   "u, g"),
                             {});
    VERIFY_OK(outputs);
    for (const NamedTensor& result : outputs->results) {
      const Values x = values_of(result.tensor);
      const double mean = std::accumulate(x.begin(), x.end(), 0.0) / 10000;
      const double squares = std::inner_product(x.begin(), x.end(), x.begin(), 0.0) / 10000;
      QVERIFY(std::abs(mean - 5) < 0.1);
      QVERIFY(std::abs(squares - mean * mean - 3) < 0.2);
    }
  }
};

QTEST_GUILESS_MAIN(MilModelTest)
#include "model_test.moc"
