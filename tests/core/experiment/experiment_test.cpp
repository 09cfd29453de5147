#include "core/experiment/experiment.h"
#include <random>
#include "core/experiment/arguments.h"
#include "core/experiment/substitution.h"
#include "core/experiment/twister.h"
#include "core/tensor/npy.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::lab;
using namespace wattlab::testing;
using namespace std::string_literals;

namespace {

Params some_params() { return {{"n", std::int64_t{1000}}, {"gain", 0.5}, {"type", "f32"s}}; }

Result<Experiment> parse(const std::string& rest) {
  return parse_experiment({"e.toml", "source = 'k.ptx'\n" + rest});
}

Parameter pointer() { return {.name = "p", .passing = Passing::buffer}; }

Parameter u32() {
  return {.name = "n", .type = ElementType::u32, .shape = Shape{}, .any_sign = true};
}

Parameter matrix() { return {"m", Passing::tensor, ElementType::f16, Shape{2, dynamic_size}}; }

Result<Argument> build(const std::string& fields, const Parameter& parameter) {
  const Experiment experiment = TRY(parse("[[arg]]\nname = 'a'\n" + fields));
  return build_argument(experiment.arguments.front(), parameter, some_params(), {});
}

std::vector<double> built(const std::string& fields, const Parameter& parameter = pointer()) {
  const auto argument = build(fields, parameter);
  if (!argument) qWarning("%s", argument.error().text().c_str());
  return argument ? values_of(argument->data) : std::vector<double>{};
}

}  // namespace

static std::string full_experiment();

class ExperimentTest : public QObject {
  Q_OBJECT

 private slots:
  void random_fills_stay_inside_their_range_data() {
    QTest::addColumn<QString>("type");
    QTest::addColumn<QString>("low");
    QTest::addColumn<QString>("high");
    QTest::newRow("f16 rounds up") << "f16" << "0" << "1";
    QTest::newRow("bf16 rounds both ways") << "bf16" << "0.3" << "0.35";
    QTest::newRow("below zero") << "f16" << "-1e-6" << "0";
    QTest::newRow("narrow f32") << "f32" << "1" << "1.000001";
    QTest::newRow("widest f64") << "f64" << "-1.7e308" << "1.7e308";
    QTest::newRow("past a double's integers") << "i64" << "9007199254740993" << "9007199254740997";
    QTest::newRow("all of u8") << "u8" << "0" << "256";
  }

  void random_fills_stay_inside_their_range() {
    QFETCH(QString, type);
    QFETCH(QString, low);
    QFETCH(QString, high);
    const auto argument =
        build(QString("type = '%1'\nshape = [50000]\nfill = 'random'\nrange = [%2, %3]")
                  .arg(type, low, high)
                  .toStdString(),
              pointer());
    VERIFY_OK(argument);
    const Tensor& data = argument->data;
    bool varies = false;
    for (std::size_t i = 0; i < data.size(); ++i) {
      const Number value = data.at(i);
      varies |= value != data.at(0);
      if (const auto* whole = std::get_if<std::int64_t>(&value)) {
        QVERIFY(*whole >= low.toLongLong() && *whole < high.toLongLong());
      } else {
        QVERIFY(to_double(value) >= low.toDouble() && to_double(value) < high.toDouble());
      }
    }
    QVERIFY(varies);
  }

  void the_parameters_own_names_in_another_order_are_refused() {
    const Signature entry{"k", {{"a"}, {"b"}, {"c"}}};
    const auto match = [&](const char* first, const char* second, const char* third) {
      const std::string toml = fmt::format(
          "arg = [{{name = '{}'}}, {{name = '{}'}}, {{name = '{}'}}]", first, second, third);
      return match_arguments(parse(toml).value(), entry);
    };
    VERIFY_FAILS(match("b", "c", "a"), "b would be passed as a");
    VERIFY_FAILS(match("n", "c", "b"), "c would be passed as b");
    VERIFY_OK(match("a", "b", "c"));
    VERIFY_OK(match("b", "c", "d"));
  }

  void expressions_data() {
    QTest::addColumn<QString>("expected");
    const auto row = [](const char* text, const char* expected) {
      QTest::newRow(text) << expected;
    };
    row("(n + 255) / 256", "4");
    row("ceil(n / 256)", "4");
    row("ceil_div(n, 3) * -2", "-668");
    row("2 ** 3 ** 2 - 1 << 1", "1022");
    row("-2 ** 2", "-4");
    row("-7 // 2", "-4");
    row("params.gain * 1e-1", "0.05");
    row("0xFFFFFFFFFFFFFFFF", "18446744073709551615");
    row("n % 7 == 6 and max(1, n) > 3", "1");
    row("n / 0", "division by zero");
    row("nn + 1", "did you mean n?");
    row("(n", "a ) is missing");
    row("n n", "unexpected 'n'");
    row("type + 1", "not a number");
    row("n ** 7", "more than 64 bits");
    row("sum(n)", "only in expect");
    row("sum(n", "a ) is missing");
  }

  void expressions() {
    QFETCH(QString, expected);
    const auto value = evaluate({QTest::currentDataTag()}, some_params(), Division::truncating);
    if (value) {
      QCOMPARE(wattlab::to_string(*value), expected.toStdString());
    } else {
      QVERIFY2(expected.contains(' '), value.error().text().c_str());
      VERIFY_CONTAINS(value.error().text(), expected.toStdString());
    }
  }

  void deep_nesting_is_refused() {
    VERIFY_FAILS(evaluate({std::string(100000, '(')}, {}, Division::exact), "limit of 100");
    std::string key = "a";
    for (int i = 0; i < 100000; ++i) key += ".a";
    VERIFY_FAILS(parse(key + " = 1"), "limit of 100");
  }

  void substitutes_and_restores_columns() {
    const auto done =
        Substitution::apply({"k", "a ${n * 100} ${type} ${gain * 2} b // ${x}"}, some_params());
    VERIFY_OK(done);
    QCOMPARE(done->source().text, "a 100000 f32 1.0 b // ${x}"s);
    Diagnostics at_b{{{"k", {1, 18}}}};
    done->restore_columns(at_b);
    QCOMPARE(at_b.front().location.position.column, 34);
    VERIFY_FAILS(Substitution::apply({"k", "\n  ${m}"}, {}), "k:2:3: error");
  }

  void bad_files_data() {
    QTest::addColumn<QString>("text");
    QTest::addColumn<QString>("message");
    QTest::newRow("syntax") << "grid = [1" << "e.toml:2:";
    QTest::newRow("unknown key") << "gird = [1]"
                                 << "e.toml:2:1: error: unknown key 'gird'; did you mean grid?";
    QTest::newRow("four dimensions") << "grid = [1, 1, 1, 1]" << "at most three";
    QTest::newRow("one bracket") << "[arg]\nname = 'x'" << "with two brackets";
    QTest::newRow("type") << "[[arg]]\ntype = 'f33'\nvalue = 1"
                          << "e.toml:3:8: error: 'f33' is not a type";
    QTest::newRow("two contents") << "[[arg]]\nfile = 'x.npy'\nvalue = 1"
                                  << "give file or value, not both";
    QTest::newRow("twins") << "[[result]]\nname = 'x'\n[[result]]\nname = 'x'" << "already";
    QTest::newRow("tolerance") << "[[result]]\nrtol = -1" << "0 or more";
  }

  void bad_files() {
    QFETCH(QString, text);
    QFETCH(QString, message);
    VERIFY_FAILS(parse(text.toStdString()), message.toStdString());
  }

  void fills() {
    using Values = std::vector<double>;
    QCOMPARE(built("type = 'u8'\nshape = [3]\nfill = 'iota'"), (Values{0, 1, 2}));
    QCOMPARE(built("type = 'bf16'\nshape = ['n / 500']\nfill = 'Ones'"), (Values{1, 1}));
    QCOMPARE(built("type = 'f64'\nshape = [3]\nfill = '1 / n'"), (Values{0.001, 0.001, 0.001}));
    QCOMPARE(built("shape = [2, 1]\nfill = [[1], [2.5]]", matrix()), (Values{1, 2.5}));
    QCOMPARE(built("value = -1", u32()), Values{-1});
    QCOMPARE(built("bytes = '0a00 ff00'", u32()), (Values{10, 0, 255, 0}));
  }

  /// Users have stored results that were computed from these.
  void random_values_never_change_data() {
    QTest::addColumn<QString>("fields");
    QTest::addColumn<QString>("values");
    const auto row = [](const char* fields, const char* values) {
      QTest::newRow(fields) << QString(fields).replace("; ", "\n") << values;
    };
    // clang-format off
    row("type = 'bool'", "1 1 0");
    row("type = 'u8'", "75 95 9");
    row("type = 'f16'", "0.5087890625 0.900390625 -0.81591796875");
    row("type = 'bf16'", "0.5078125 0.8984375 -0.81640625");
    row("type = 'f32'", "0.5087705850601196 0.900245189666748 -0.8159480690956116");
    row("type = 'f64'", "0.508770608305716 0.9002452025651004 -0.8159480470295861");
    row("type = 'i32'; range = [-1000, 1000]", "508 900 -816");
    row("type = 'i64'; range = [-9000000000000000000, 9000000000000000000]", "4578935474751443690 8102206823085903897 -7343532423266275089");
    row("type = 'f16'; range = [-1e-4, 1e-4]", "5.0902366638183594e-05 9.000301361083984e-05 -8.159875869750977e-05");
    row("type = 'f32'; range = [2.5, 7]", "5.894733905792236 6.775551795959473 2.914116859436035");
    // clang-format on
  }

  void random_values_never_change() {
    QFETCH(QString, fields);
    QFETCH(QString, values);
    const auto argument =
        build("shape = [100003]\nfill = 'random'\nseed = 7\n" + fields.toStdString(), pointer());
    VERIFY_OK(argument);
    const auto at = [&](std::size_t i) { return wattlab::to_string(argument->data.at(i)); };
    QCOMPARE(at(0) + " " + at(312) + " " + at(100002), values.toStdString());
  }

  void the_twister_follows_the_standard() {
    for (const std::uint64_t seed : {std::uint64_t{0}, ~std::uint64_t{0}}) {
      std::mt19937_64 standard(seed);
      Twister twister(seed);
      for (const std::size_t count : {1, 311, 312, 0, 1000, 7}) {
        std::vector<double> drawn(count);
        twister.draw_fractions(drawn);
        for (const double fraction : drawn)
          QCOMPARE(static_cast<std::uint64_t>(fraction * 0x1p53), standard() >> 11);
      }
    }
  }

  void random_fills_are_seeded() {
    const std::string fields = "type = 'i32'\nshape = [200]\nfill = 'random'\nrange = [-3, 3]\n";
    const std::vector<double> values = built(fields);
    QCOMPARE(values, built(fields));
    QVERIFY(values != built(fields + "seed = 1"));
    QCOMPARE(std::ranges::min(values), -3.0);
    QCOMPARE(std::ranges::max(values), 2.0);
  }

  void arguments_must_fit_their_parameters() {
    VERIFY_FAILS(build("type = 'f32'\nvalue = 1", u32()),
                 "e.toml:2:1: error: argument a: it is f32, but");
    VERIFY_FAILS(build("type = 'u32'\nshape = [2]", u32()), "give a value");
    VERIFY_FAILS(build("type = 'u32'\nvalue = 1.5", u32()), "1.5 does not fit in u32");
    VERIFY_FAILS(build("bytes = '0a'", u32()), "takes 4");
    VERIFY_FAILS(build("shape = [3, 2]", matrix()), "f16[3, 2], but the parameter is f16[2, ?]");
    VERIFY_FAILS(build("fill = 'ones'", matrix()), "needs a shape");
    VERIFY_FAILS(build("shape = [2, 1]\nfill = 'zero'", matrix()), "did you mean zeros?");
    VERIFY_FAILS(build("type = 'f32'\nshape = [1e6, 1e6]", pointer()), "limit");
    VERIFY_FAILS(build("file = 'none.npy'", pointer()), "e.toml:4:8: error: argument a: none.npy");
  }

  void a_stated_type_converts_a_file() {
    const Scratch scratch;
    VERIFY_OK(write_npy(scratch.path("m.npy"), tensor_of(ElementType::f64, {2, 1}, {1, 2})));
    const std::string file = "file = '" + scratch.path("m.npy").string() + "'\n";
    VERIFY_FAILS(build(file, matrix()), "f16[2, ?]; set its type to f16 to convert");
    const Parameter batch{"m", Passing::tensor, ElementType::f64, Shape{dynamic_size, 1, 2, 1}};
    VERIFY_FAILS(build(file, batch), "set its shape to [1, 1, 2, 1]");
    QCOMPARE(built(file + "shape = [1, 1, 2, 1]", batch), (std::vector<double>{1, 2}));
    QCOMPARE(built(file + "type = 'f16'", matrix()), (std::vector<double>{1, 2}));
  }

  void a_bare_pointer_gets_a_draft_that_parses() {
    const Signature entry{"k", {u32(), pointer()}};
    const auto specs = match_arguments({.source = "k.ptx"}, entry);
    VERIFY_FAILS(specs, "does not tell what to pass for p");
    const std::string note = specs.error().diagnostics.back().message;
    const auto draft = parse_experiment({"k.toml", note.substr(note.find("source ="))});
    VERIFY_OK(draft);
    VERIFY_OK(match_arguments(*draft, entry));
  }

  void a_bare_source_is_pointed_to_its_experiment() {
    const Scratch scratch;
    const Experiment bare{.source = scratch.write("k.ptx", "")};
    scratch.write("k.toml", "source = 'other.ptx'");
    VERIFY_FAILS(match_arguments(bare, {"k", {pointer()}}), "save this beside");
    scratch.write("k.toml", "source = 'k.ptx'");
    VERIFY_FAILS(match_arguments(bare, {"k", {pointer()}}), "run k.toml instead");
  }

  void says_how_to_make_an_entry() {
    VERIFY_FAILS(choose_entry({.language = Language::ptx}, {}), ".visible .entry");
    VERIFY_FAILS(choose_entry({.language = Language::cuda_cpp}, {}), "__global__");
  }

  void an_expected_string_is_a_file_or_an_expression() {
    const Scratch scratch;
    scratch.write("there", "");
    const auto kind = [&](const std::string& text) {
      const std::string toml =
          "source = 'k.ptx'\nparams.n = 1\n[[result]]\nexpect = '" + text + "'";
      return parse_experiment({scratch.path("e.toml"), toml}).value().results.at(0).expect->kind;
    };
    for (const char* text : {"n", "n / 2", "n * 0.5", "params.n", "sum(x)", "1.5e3"}) {
      QVERIFY2(kind(text) == ContentKind::values, text);
    }
    for (const char* text :
         {"y.npy", "a/y.NPY", "y.bin", "params.npy", "there", "y_${n}", "golden", "out/y"}) {
      QVERIFY2(kind(text) == ContentKind::file, text);
    }
  }

  void set_changes_only_declared_params() {
    Experiment experiment = parse("[params]\nn = 1\ngain = 0.5").value();
    VERIFY_OK(set_param(experiment, "n=1 << 4"));
    VERIFY_OK(set_param(experiment, "gain = 2"));
    QVERIFY(experiment.params == (Params{{"n", std::int64_t{16}}, {"gain", 2.0}}));
    VERIFY_FAILS(set_param(experiment, "gian=1"), "did you mean gain?");
    VERIFY_FAILS(set_param(experiment, "n"), "NAME=VALUE");
  }

  void writing_gives_back_what_was_read() {
    const std::string text = full_experiment();
    const auto experiment = parse_experiment({"folder/e.toml", text});
    VERIFY_OK(experiment);
    QCOMPARE(format_experiment(*experiment, "folder"), text);
  }
};

// Below the class, since moc misreads this literal.
std::string full_experiment() {
  return R"(# Title: words.
source = "k.ptx"
grid = ["n / 2", 1]
cluster = [2]
reference = "ref.py:other"

[params]
label = "a \"b\""
n = 4

[sweep]
n = [4, 8]

[cuda]
include = ["common"]
flags = ["-std=c++20"]
arch = "sm_90a"
defines = ["n"]

[[arg]]
name = "span"

[[arg.fields]]
name = "data"
type = "f32"
shape = [4]
rtol = 0.0

[[arg]]
name = "x"
type = "f32"
shape = ["n"]
fill = "random"
seed = 3
expect = "data/x.npy"
rtol = 1.0e-06

[[arg]]
name = "map"
tensor_map = { of = "x", box = ["n"], swizzle = 32, element_strides = [1], lower_corner = [-1], upper_corner = [0], fill = "nan" }

[[global]]
name = "taps"
fill = [2, 3]

[[result]]
name = "y"
expect = [1, 2.5]
view = "image"

[[launch]]
entry = "a<${n}>"
block = [32]
args = ["x", 4]

[[variant]]
name = "other"
source = "k.cu"
grid = [2]
params.n = 8

[[variant.launch]]
entry = "b"
)";
}

QTEST_GUILESS_MAIN(ExperimentTest)
#include "experiment_test.moc"
