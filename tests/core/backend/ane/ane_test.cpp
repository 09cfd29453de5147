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

  void binds_in_alphabetical_order_and_answers_in_the_programs() {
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

  void asks_for_a_new_process_before_the_compile_limit() {
    const auto backend = ane::open_backend("ane").value();
    while (!backend->worn_out()) VERIFY_OK(compile(*backend, text(unordered)));
    QVERIFY(count("stand_in_compiles") <= 100);
    while (compile(*backend, text(unordered))) QVERIFY(backend->worn_out());
    VERIFY_FAILS(compile(*backend, text(unordered)), "near the Neural Engine's limit");
  }

  void prints_a_package_in_the_chips_version() {
    const fs::path folder = models_.path("m.mlmodelc");
    VERIFY_OK(mil::write_template({}, folder));
    const auto sent = [&](const char* chip, const fs::path& shown_as) {
      qputenv("STAND_IN_ANE_CHIP", chip);
      auto program = std::make_shared<mil::Program>(mil::read_model({.path = folder}).value());
      program->source.path = shown_as;
      const CompileRequest request{.entry = {.name = "main"}, .options = {.listings = true}};
      const auto kernel = ane::open_backend("ane").value()->compile_mil(program, request);
      return kernel.value()->report().listings.at(0).text;
    };
    QVERIFY(sent("Apple M4", "m.mlpackage").starts_with("program(1.3)"));
    QVERIFY(sent("Apple M5 Max", "m.mlpackage").starts_with("program(1.5)"));
    QVERIFY(sent("Apple M5 Max", "m.mil").starts_with("program(1.3)"));
  }

  void the_hardware_check_passes() {
    const auto checked =
        capture({project_file("tests/ane/run"), program_folder() / "wattlab"}, Seconds(300));
    VERIFY_OK(checked);
    QVERIFY2(checked->exit.succeeded(), (checked->output + checked->errors).c_str());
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
