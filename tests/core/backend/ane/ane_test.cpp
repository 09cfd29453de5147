#include <nlohmann/json.hpp>

#include "core/backend/ane/ane_backend.h"
#include "core/backend/ane/objc.h"
#include "core/mil/ane/templates.h"
#include "core/mil/read.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::testing;

namespace {

/// Neither the inputs nor the outputs are in alphabetical order, and their sizes differ.
constexpr std::string_view unordered = R"(program(1.3) {
  func run<ios18>(tensor<fp32, [2]> x, tensor<fp32, [1]> weights) {
    tensor<fp32, [2]> inner = add(x = x, y = x);
    tensor<fp32, [2]> z = sub(x = inner, y = weights);
    tensor<fp32, [1]> a = mul(x = weights, y = weights);
  } -> (z, a);
})";

Argument input(std::string name, const std::vector<double>& values,
               Passing passing = Passing::tensor) {
  return {std::move(name), passing, tensor_of(ElementType::f32, {std::ssize(values)}, values)};
}

std::vector<Argument> usual_inputs() { return {input("x", {1, 2}), input("weights", {10})}; }

Result<std::unique_ptr<Kernel>> compile(Backend& backend, Source source,
                                        CompileOptions options = {},
                                        std::vector<Argument> arguments = {}) {
  const auto program = std::make_shared<mil::Program>(TRY(mil::read_model(std::move(source))));
  return backend.compile_mil(program, {.entry = {.name = program->functions[0].name},
                                       .arguments = std::move(arguments),
                                       .options = std::move(options)});
}

Source text(std::string_view program) { return {"model.mil", std::string(program)}; }

Result<Outputs> run(Kernel& kernel, const std::vector<Argument>& arguments, int launches = 1) {
  TRY(kernel.bind(arguments));
  TRY(kernel.launch(launches));
  return kernel.read();
}

Result<Outputs> run_once(Source source, const std::vector<Argument>& arguments,
                         CompileOptions options = {}) {
  const auto backend = TRY(ane::open_backend("ane"));
  return run(*TRY(compile(*backend, std::move(source), std::move(options), arguments)), arguments);
}

/// y = x + x, in fp16.
std::string doubling(const Shape& shape) {
  return fmt::format(
      "program(1.3) {{ func main<ios17>(tensor<fp16, {0}> x) {{"
      "tensor<fp16, {0}> y = add(x = x, y = x); }} -> (y); }}",
      format_shape(shape));
}

/// Compiles the model as if its file had that name.
Result<Report> report_of_template(const fs::path& folder, const char* shown_as) {
  auto program = std::make_shared<mil::Program>(TRY(mil::read_model({.path = folder})));
  program->source.path = shown_as;
  const CompileRequest request{.entry = {.name = "main"}, .options = {.listings = true}};
  return TRY(TRY(ane::open_backend("ane"))->compile_mil(program, request))->report();
}

}  // namespace

class AneTest : public QObject {
  Q_OBJECT

  Scratch temporary_;
  Scratch models_;
  Library library_;

  int count(const char* counter) const { return library_.find<int()>(counter)(); }

 private slots:
  void init() {
    qputenv(ane::library_variable, stand_in("ane").c_str());
    qputenv("TMPDIR", temporary_.path().c_str());
    qunsetenv("STAND_IN_ANE_FAIL");
    qunsetenv("STAND_IN_ANE_CHIP");
    library_ = Library::open(ane::library_variable, {}).value();
    library_.find<void()>("stand_in_reset")();
  }

  void cleanup() {
    QCOMPARE(library_.find<std::size_t()>("stand_in_leaks")(), 0U);
    QVERIFY(fs::is_empty(temporary_.path()));
  }

  void names_the_chip() {
    qputenv("STAND_IN_ANE_CHIP", "Apple M12 Max");
    QCOMPARE(ane::find_devices().at(0).name, "Apple M12 Max Neural Engine");
    qputenv("STAND_IN_ANE_CHIP", "Intel(R) Core(TM) i9");
    VERIFY_CONTAINS(ane::find_devices().at(0).unavailable_reason, "needs an M-series chip");
  }

  void follows_the_engines_strides_data() {
    QTest::addColumn<Shape>("shape");
    QTest::newRow("one element") << Shape{1};
    QTest::newRow("rows of one") << Shape{1, 40, 1, 1};
    QTest::newRow("a matrix") << Shape{3, 33};
    QTest::newRow("full rows") << Shape{1, 3, 1, 64};
    QTest::newRow("batches") << Shape{2, 3, 5, 7};
    QTest::newRow("five axes") << Shape{2, 3, 4, 2, 5};
    QTest::newRow("padding beyond the least surface") << Shape{1, 1000, 1, 1};
  }

  void follows_the_engines_strides() {
    QFETCH(Shape, shape);
    std::vector<double> values(byte_size(ElementType::u8, shape).value());
    std::vector<double> doubled;
    doubled.reserve(values.size());
    for (double& value : values)
      doubled.push_back(2 * (value = static_cast<double>(doubled.size())));
    for (const char* engine : {"", "unusual"}) {
      qputenv("STAND_IN_ANE_FAIL", engine);
      const auto outputs =
          run_once(text(doubling(shape)),
                   {{"x", Passing::tensor, tensor_of(ElementType::f16, shape, values)}});
      VERIFY_OK(outputs);
      QCOMPARE(values_of(outputs->results.at(0).tensor), doubled);
    }
  }

  void takes_an_input_that_the_engine_has_no_use_for() {
    const auto outputs =
        run_once(text(R"(program(1.3) {
      func main<ios18>(tensor<fp32, [1]> a, tensor<fp32, [1]> x, state<tensor<fp32, [1]>> last) {
        tensor<fp32, [1]> y = add(x = x, y = x);
        write_state(data = y, input = last);
      } -> (y); })"),
                 {input("a", {9}), input("x", {2}), input("last", {1}, Passing::buffer)});
    VERIFY_OK(outputs);
    QCOMPARE(values_of(outputs->results.at(0).tensor).at(0), 4);
    QCOMPARE(values_of(outputs->buffers.at(0).tensor).at(0), 4);
  }

  void names_every_op_and_makes_constants_ops() {
    const auto backend = ane::open_backend("ane").value();
    const auto kernel = compile(*backend, text(R"(program(1.3) {
      func main<ios17>(tensor<fp32, [1, 1, 1, 2]> x) {
        tensor<fp32, [1, 1, 1, 2]> y_y_0 = conv(x = x, weight = tensor<fp32, [1, 1, 1, 1]>([3]));
        tensor<fp32, [1, 1, 1, 2]> y = add(x = y_y_0, y = fp32(0.5));
      } -> (y); })"),
                                {.listings = true});
    VERIFY_OK(kernel);
    const std::string sent = (*kernel)->report().listings.at(0).text;
    VERIFY_CONTAINS(std::string_view{sent},
                    R"(fp32 y_y_1 = const()[name = string("y_y_1"), val = fp32(0x1p-1)];)");
    VERIFY_CONTAINS(std::string_view{sent},
                    R"(y = add(x = y_y_0, y = y_y_1)[name = string("y")];)");
    const auto outputs =
        run(**kernel, {{"x", Passing::tensor, tensor_of(ElementType::f32, {1, 1, 1, 2}, {1, 2})}});
    VERIFY_OK(outputs);
    QCOMPARE(values_of(outputs->results.at(0).tensor), (std::vector{3.5, 6.5}));
  }

  void binds_in_the_engines_order_and_answers_in_the_programs_data() {
    QTest::addColumn<QByteArray>("engine");
    QTest::newRow("alphabetical") << QByteArray();
    QTest::newRow("another") << QByteArray("unusual");
  }

  void binds_in_the_engines_order_and_answers_in_the_programs() {
    QFETCH(QByteArray, engine);
    qputenv("STAND_IN_ANE_FAIL", engine);
    const auto outputs = run_once(text(unordered), usual_inputs(), {.watched = {"inner", "z"}});
    VERIFY_OK(outputs);
    QCOMPARE(outputs->results.size(), 4U);
    QCOMPARE(outputs->results[0].name, "z");
    QCOMPARE(values_of(outputs->results[0].tensor), (std::vector<double>{-8, -6}));
    QCOMPARE(values_of(outputs->results[1].tensor), (std::vector<double>{100}));
    QCOMPARE(values_of(outputs->results[2].tensor), (std::vector<double>{2, 4}));
  }

  void pads_surfaces_to_the_largest() {
    const auto outputs = run_once(text(R"(program(1.3) {
      func main<ios18>(tensor<fp32, [20001]> x, tensor<fp32, [1]> b) {
        tensor<fp32, [20001]> y = add(x = x, y = b);
        tensor<fp32, [1]> c = add(x = b, y = b);
      } -> (y, c); })"),
                                  {input("x", std::vector<double>(20001, 1)), input("b", {2})});
    VERIFY_OK(outputs);
    QCOMPARE(values_of(outputs->results[0].tensor), std::vector<double>(20001, 3));
  }

  void fixes_flexible_shapes_from_the_arguments() {
    const auto outputs = run_once(text("program(1.3) { func main<ios18>(tensor<fp32, [?]> x) {"
                                       "tensor<fp32, [?]> y = mul(x = x, y = x); } -> (y); }"),
                                  {input("x", {1, 2, 3})});
    VERIFY_OK(outputs);
    QCOMPARE(values_of(outputs->results[0].tensor), (std::vector<double>{1, 4, 9}));
  }

  void changes_weights_without_compiling() {
    const auto backend = ane::open_backend("ane").value();
    const auto kernel = compile(*backend, text(unordered));
    VERIFY_OK(kernel);
    for (const double weight : {3.0, 5.0}) {
      const auto outputs = run(**kernel, {input("x", {1, 2}), input("weights", {weight})});
      VERIFY_OK(outputs);
      QCOMPARE(values_of(outputs->results[1].tensor).at(0), weight * weight);
    }
    QCOMPARE(count("stand_in_compiles"), 1);
    QCOMPARE(count("stand_in_weights_surfaces"), 1);
    VERIFY_FAILS(run(**kernel, {input("weights", {1, 2})}), "was compiled for f32[1]");
  }

  void keeps_state_between_launches() {
    const auto backend = ane::open_backend("ane").value();
    const auto kernel = compile(*backend, text(R"(program(1.3) {
      func main<ios18>(tensor<fp32, [1]> x, state<tensor<fp32, [1]>> total) {
        tensor<fp32, [1]> before = read_state(input = total);
        tensor<fp32, [1]> sum = add(x = before, y = x);
        write_state(data = sum, input = total);
        tensor<fp32, [1]> after = read_state(input = total);
      } -> (after); })"));
    VERIFY_OK(kernel);
    const auto outputs = run(**kernel, {input("x", {2}), input("total", {1}, Passing::buffer)}, 3);
    VERIFY_OK(outputs);
    QCOMPARE(values_of(outputs->buffers.at(0).tensor).at(0), 7);
    QCOMPARE(values_of(outputs->results.at(0).tensor).at(0), 7);
  }

  void cleans_up_after_a_failure_data() {
    QTest::addColumn<QString>("message");
    QTest::newRow("_ANERequest") << "has no class _ANERequest";
    QTest::newRow("describe") << "refused the program's text";
    QTest::newRow("create") << "made no model";
    QTest::newRow("compile") << "could not compile the model: ANECCompile() FAILED";
    QTest::newRow("load") << "could not load the model: Program load failure";
    QTest::newRow("attributes") << "does not say how it lays out";
    QTest::newRow("names") << "wants a surface for 't0'";
    QTest::newRow("extents") << "'x' (f16[1, 2, 1, 1]) with the shape [1, 2, 1, 1, 2]";
    QTest::newRow("strides") << "with a stride of 0 bytes";
    QTest::newRow("interleave") << "with 4 interleaved channels";
    QTest::newRow("surface") << "gave no surface of 48";
    QTest::newRow("request") << "refused the request";
    QTest::newRow("lock") << "cannot lock a surface";
    QTest::newRow("evaluate") << "status=0x1d";
  }

  void cleans_up_after_a_failure() {
    QFETCH(QString, message);
    qputenv("STAND_IN_ANE_FAIL", QTest::currentDataTag());
    const auto model =
        mil::write_template({.input_channels = 2, .output_channels = 2, .positions = 1},
                            models_.path(QTest::currentDataTag()));
    VERIFY_OK(model);
    const Argument x{"x", Passing::tensor, tensor_of(ElementType::f16, {1, 2, 1, 1}, {1, 2})};
    VERIFY_FAILS(run_once({.path = *model}, {x}), message.toStdString());
  }

  void removes_only_what_a_killed_runner_left() {
    temporary_.write("wattlab-ane.2147483647.AB12", "");
    temporary_.write("AB12/model.mil", "");
    const fs::path in_use = temporary_.write("CD34/model.mil", "").parent_path();
    const fs::path marker = temporary_.write(
        fmt::format("wattlab-ane.{}.CD34", QCoreApplication::applicationPid()), "");
    VERIFY_OK(run_once(text(unordered), usual_inputs()));
    QVERIFY(!fs::exists(temporary_.path("AB12")));
    QVERIFY(fs::remove(marker) && fs::remove_all(in_use) == 2);
  }

  void gives_the_known_causes_of_a_failed_compile() {
    VERIFY_FAILS(run_once(text(R"(program(1.3) { func main<ios18>(tensor<fp16, [1]> x) {
      tensor<fp16, [1]> y = gelu(x = x); } -> (y); })"),
                          {}),
                 "model.mil:2:29: warning: ANE: gelu 'y'");
  }

  void narrows_a_failed_compile_down_to_its_first_op_data() {
    QTest::addColumn<int>("culprit");
    for (const int culprit : {0, 1, 137, 199}) QTest::addRow("op %d", culprit) << culprit;
  }

  void narrows_a_failed_compile_down_to_its_first_op() {
    QFETCH(int, culprit);
    std::string model = "program(1.3) { func main<ios18>(tensor<fp16, [1]> v0) {\n";
    for (int i = 0; i < 200; ++i) {
      model += fmt::format("tensor<fp16, [1]> v{} = {}(x = v{});\n", i + 1,
                           i == culprit || i == 199 ? "gelu" : "relu", i);
    }
    VERIFY_FAILS(
        run_once(text(model + "} -> (v200); }"), {}),
        fmt::format("error: gelu 'v{}' is the first op that does not compile", culprit + 1));
    QVERIFY(count("stand_in_compiles") <= 9);
  }

  void asks_for_a_new_process_before_the_compile_limit() {
    const auto backend = ane::open_backend("ane").value();
    while (!backend->worn_out()) VERIFY_OK(compile(*backend, text(unordered)));
    QVERIFY(count("stand_in_compiles") <= 100);
    while (compile(*backend, text(unordered))) QVERIFY(backend->worn_out());
    VERIFY_FAILS(compile(*backend, text(unordered)), "near the Neural Engine's limit");
  }

  void tries_the_chips_version_and_then_older_ones_data() {
    QTest::addColumn<QByteArray>("chip");
    QTest::addColumn<QByteArray>("refused");
    QTest::addColumn<QByteArray>("file");
    QTest::addColumn<double>("version");
    QTest::addColumn<int>("compiles");
    const auto row = [](const char* chip, const char* refused, const char* file) -> QTestData& {
      return QTest::addRow("%s %s %s", chip, refused, file)
             << QByteArray(chip) << QByteArray(refused) << QByteArray(file);
    };
    row("Apple M4", "", "m.mlpackage") << 1.3 << 1;
    row("Apple M5 Max", "", "m.mlpackage") << 1.5 << 1;
    row("Apple M5 Max", "1.5", "m.mlpackage") << 1.3 << 2;
    row("Apple M5 Max", "", "m.mil") << 1.3 << 1;
    row("Apple M1 Pro", "", "m.mil") << 1.0 << 2;
  }

  void tries_the_chips_version_and_then_older_ones() {
    QFETCH(QByteArray, chip);
    QFETCH(QByteArray, refused);
    QFETCH(QByteArray, file);
    QFETCH(double, version);
    QFETCH(int, compiles);
    qputenv("STAND_IN_ANE_CHIP", chip);
    qputenv("STAND_IN_ANE_FAIL", refused);
    const fs::path folder = models_.path(QTest::currentDataTag()) / "m.mlmodelc";
    VERIFY_OK(mil::write_template({}, folder));
    const auto report = report_of_template(folder, file);
    VERIFY_OK(report);
    QCOMPARE(report->facts.at(0).value, version);
    QCOMPARE(report->facts.at(0).note.empty(), compiles == 1);
    QVERIFY(report->listings.at(0).text.starts_with(fmt::format("program({:.1f})", version)));
    QCOMPARE(count("stand_in_compiles"), compiles);
  }

  void shipped_models_run_and_draw_no_warning_data() {
    QTest::addColumn<QString>("file");
    for (const auto& entry : fs::recursive_directory_iterator(project_file("resources/examples"))) {
      const fs::path& file = entry.path();
      if (file.parent_path().filename() != "mil" || file.extension() != ".toml") continue;
      QTest::newRow(file.filename().c_str()) << file.c_str();
    }
  }

  void shipped_models_run_and_draw_no_warning() {
    QFETCH(QString, file);
    const Captured checked = wattlab::testing::wattlab({"check", file.toStdString()});
    QVERIFY2(checked.errors.find("warning") == std::string::npos, checked.errors.c_str());
    // The stand-in would take minutes over this one.
    if (file.endsWith("overflow.toml")) return;
    const Captured ran = wattlab::testing::wattlab({"run", file.toStdString(), "--once"});
    QVERIFY2(ran.exit.succeeded(), (ran.output + ran.errors).c_str());
    VERIFY_CONTAINS(ran.output, "on ane");
    QCOMPARE(ran.errors, "");
  }

  void an_answer_far_from_the_cpus_fails_data() {
    QTest::addColumn<QString>("more");
    QTest::addColumn<QStringList>("command");
    const QString loose = "result = [{ name = 'y', expect = 0, atol = 1000 }]";
    QTest::newRow("with no expectation") << "" << QStringList{"run", "--once"};
    QTest::newRow("measured") << "" << QStringList{"run", "--no-energy"};
    QTest::newRow("with an expectation that it meets") << loose << QStringList{"run", "--once"};
    QTest::newRow("with a reference") << "reference = 'm.mil'" << QStringList{"run", "--once"};
    QTest::newRow("in a sweep") << "sweep = { n = [3, 4] }" << QStringList{"sweep", "--no-energy"};
    QTest::newRow("on another machine") << "" << QStringList{"run", "--once", "--via", "env"};
  }

  void an_answer_far_from_the_cpus_fails() {
    QFETCH(QString, more);
    QFETCH(QStringList, command);
    models_.write("m.mil",
                  "program(1.3) { func main<ios17>(tensor<fp16, [1, ${n}, 1, 8]> x) {"
                  "tensor<fp16, [1, ${n}, 1, 8]> y = add(x = x, y = x); } -> (y); }");
    Command words{"--device", "ane",
                  models_.write("m.toml",
                                "source = 'm.mil'\nparams = { n = 3 }\n"
                                "arg = [{ name = 'x', fill = 'iota' }]\n" +
                                    more.toStdString())};
    for (const QString& word : command) words.insert(words.end() - 3, word.toStdString());
    const Captured right = wattlab::testing::wattlab(words);
    QVERIFY2(right.exit.succeeded(), (right.output + right.errors).c_str());

    qputenv("STAND_IN_ANE_FAIL", "rows");
    const Captured wrong = wattlab::testing::wattlab(words);
    QVERIFY(!wrong.exit.succeeded());
    VERIFY_CONTAINS(wrong.output + wrong.errors, "far from the CPU's answer");
  }

  void an_ignored_mask_is_a_mismatch() {
    const fs::path model = models_.write("masked.mil", R"(program(1.3) {
      func main<ios18>(tensor<fp16, [1, 1, 3, 16]> x) {
        tensor<fp16, [1, 1, 3, 16]> y = scaled_dot_product_attention(query = x, key = x, value = x,
            attn_mask = tensor<bool, [3, 3]>([1, 0, 0, 1, 1, 0, 1, 1, 1]));
      } -> (y); })");
    const Captured ran = wattlab::testing::wattlab({"run", model, "--once", "--json"});
    QCOMPARE(ran.exit.code, 1);
    const auto json = nlohmann::json::parse(ran.output);
    QVERIFY(json["status"] == "mismatch" && json["facts"]["mil_version"] == 1.3);
    QVERIFY(json["outputs"][0]["matches"] == false && json["outputs"][0]["far_from_cpu"] == true);
  }

  void runs_a_package_and_compares_it_with_the_cpu() {
    SKIP_WITHOUT_CORPUS();
    const Captured ran = wattlab::testing::wattlab(
        {"run", *corpus("mil/embed_multi_io/case.toml"), "--device", "ane", "--once"});
    QVERIFY2(ran.exit.succeeded(), (ran.output + ran.errors).c_str());
    VERIFY_CONTAINS(ran.output, "largest difference from the CPU");
  }

  void says_why_there_is_no_engine() {
#ifdef __APPLE__
    QSKIP("this is a Mac");
#endif
    qunsetenv(ane::library_variable);
    const Captured ran = wattlab::testing::wattlab(
        {"run", project_file("resources/examples/mil/conv1x1.toml"), "--device", "ane"});
    QCOMPARE(ran.exit.code, 4);
    VERIFY_CONTAINS(ran.errors, "needs macOS on Apple silicon");
  }
};

QTEST_GUILESS_MAIN(AneTest)
#include "ane_test.moc"
