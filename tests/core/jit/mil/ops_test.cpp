#include <fmt/ranges.h>

#include "core/backend/cpu/cpu_backend.h"
#include "core/base/text.h"
#include "core/jit/mil/compile.h"
#include "core/mil/ops/check.h"
#include "core/mil/ops/lowering.h"
#include "core/mil/ops/table.h"
#include "core/mil/read.h"
#include "core/tensor/compare.h"
#include "tests/core/jit/mil/cases.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::testing;

namespace {

std::vector<std::string> families() {
  std::vector<std::string> names;
  for (const auto& entry : fs::directory_iterator(project_file("tests/core/jit/mil/cases"))) {
    const fs::path& path = entry.path();
    if (path.extension() == ".txt" && path.stem() != "refused") names.push_back(path.stem());
  }
  std::ranges::sort(names);
  return names;
}

CaseProgram program_of(const QString& names) {
  CaseProgram cases;
  for (const QString& name : names.split(' ')) {
    for (const std::string& line : case_lines(name.toStdString() + ".txt")) cases.add(line);
  }
  return cases;
}

/// A line for each result that is wrong.
std::string wrong_answers(const std::vector<CaseProgram::Expectation>& expectations,
                          const std::vector<NamedTensor>& results) {
  std::string wrong;
  for (std::size_t i = 0; i < expectations.size(); ++i) {
    const auto& [line, want] = expectations[i];
    const Tensor& got = results.at(i).tensor;
    const Tolerance tolerance = want.type() == ElementType::f16 ? Tolerance{1e-3, 0}
                                : is_float(want.type())         ? Tolerance{2e-5, 5e-6}
                                                                : Tolerance{};
    if (got.type() != want.type() || got.shape() != want.shape() ||
        !compare(got, want, tolerance)->matches()) {
      wrong += fmt::format("\n{}\n  gave {:.6g}", line, fmt::join(values_of(got), ","));
    }
  }
  return wrong;
}

/// Fails too where a guard does, or where the work is not small.
Result<std::vector<NamedTensor>> interpreted_results(const CaseProgram& cases) {
  const mil::Program program = TRY(mil::parse_program({"cases.mil", cases.text()}));
  const auto interpret = [](auto roots, mil::ir::Known& known) {
    if (!mil::ir::interpret(roots, known, 1e5)) mil::ir::refuse("it is too much work");
  };
  auto lowered =
      TRY(mil::Lowering(program, program.functions[0]).lower(cases.arguments(), {}, interpret));
  const auto contents = [&](const mil::ir::Array& array) {
    const mil::ir::Node* node = lowered.graph->stored_as(array, array.type()).node();
    interpret(std::span(&node, 1), lowered.known);
    return lowered.known.at(node);
  };
  std::vector<NamedTensor> results;
  try {
    for (const auto& [holds, otherwise] : lowered.guards) {
      if (values_of(contents(holds))[0] == 0) return failed({otherwise});
    }
    for (const auto& [name, array] : lowered.results) results.push_back({name, contents(array)});
  } catch (const mil::ir::Refusal& refusal) {
    return fail("{}", refusal.message);
  }
  return results;
}

/// The end of docs/mil-ops.md.
std::string op_tables() {
  std::string text;
  for (const mil::OpFamily& family : mil::op_families()) {
    text +=
        fmt::format("\n### {}\n\n| Op | Parameters | Note |\n| --- | --- | --- |\n", family.title);
    for (const mil::OpRow& row : family.rows) {
      text += fmt::format("| `{}` | {} | {} |\n", row.kind,
                          fmt::join(split(row.parameters, ' '), ", "), row.note);
    }
  }
  return text;
}

}  // namespace

class MilOpsTest : public QObject {
  Q_OBJECT

  jit::MlirCompiler compiler_;
  std::unique_ptr<Backend> cpu_ = cpu::open_backend();

  Result<Outputs> compiled_outputs(const CaseProgram& cases, Target target = Target::device) {
    const auto program =
        std::make_shared<mil::Program>(TRY(mil::parse_program({"cases.mil", cases.text()})));
    const auto kernel = TRY(cpu_->compile_mil(program, {.entry = {.name = "main"},
                                                        .arguments = cases.arguments(),
                                                        .options = {.mlir = {.target = target}}}));
    if (kernel->report().untuned) return fail("the tuning failed");
    TRY(kernel->bind(cases.arguments()));
    TRY(kernel->launch(2));
    return kernel->read();
  }

 private slots:
  void compiled_data() {
    interpreted_data();
    QTest::newRow("large enough for functions and pooled weights") << "recurrent convolution sort";
  }

  void compiled() {
    QFETCH(QString, family);
    const CaseProgram cases = program_of(family);
    const auto outputs = compiled_outputs(cases);
    VERIFY_OK(outputs);
    const std::string wrong = wrong_answers(cases.expectations(), outputs->results);
    QVERIFY2(wrong.empty(), wrong.c_str());
  }

  void as_gpu_kernels_data() { interpreted_data(); }

  void as_gpu_kernels() {
    QFETCH(QString, family);
    const CaseProgram cases = program_of(family);
    const auto outputs = compiled_outputs(cases, Target::gpu);
    VERIFY_OK(outputs);
    const std::string wrong = wrong_answers(cases.expectations(), outputs->results);
    QVERIFY2(wrong.empty(), wrong.c_str());
  }

  void interpreted_data() {
    QTest::addColumn<QString>("family");
    for (const std::string& name : families()) QTest::newRow(name.c_str()) << name.c_str();
  }

  void interpreted() {
    QFETCH(QString, family);
    const CaseProgram cases = program_of(family);
    const auto program = mil::parse_program({"cases.mil", cases.text()});
    VERIFY_OK(program);
    const mil::Function& function = program->functions[0];
    QCOMPARE(Failure{.diagnostics = mil::check_operations(*program, function)}.text(),
             std::string());

    const auto results = interpreted_results(cases);
    VERIFY_OK(results);
    const std::string wrong = wrong_answers(cases.expectations(), *results);
    QVERIFY2(wrong.empty(), wrong.c_str());
  }

  /// Each is refused, or gives the same when compiled as when interpreted.
  void odd_inputs_do_no_harm() {
    std::minstd_rand engine(1 + qEnvironmentVariableIntValue("WATTLAB_SEED"));
    std::vector<std::string> accepted;
    for (const std::string& family : families()) {
      for (const std::string& line : case_lines(family + ".txt")) {
        for (int attempt = 0; attempt < 12; ++attempt) {
          const std::string odd = mutated(line, engine);
          CaseProgram single;
          single.add(odd, true);
          if (interpreted_results(single)) accepted.push_back(odd);
        }
      }
    }
    QVERIFY(accepted.size() > 200);
    CaseProgram sample;
    for (int i = 0; i < 60; ++i) sample.add(accepted[engine() % accepted.size()], true);
    const auto interpreted = interpreted_results(sample);
    VERIFY_OK(interpreted);
    auto expectations = sample.expectations();
    for (std::size_t i = 0; i < expectations.size(); ++i)
      expectations[i].want = (*interpreted)[i].tensor;
    const auto outputs = compiled_outputs(sample);
    VERIFY_OK(outputs);
    const std::string wrong = wrong_answers(expectations, outputs->results);
    QVERIFY2(wrong.empty(), wrong.c_str());
  }

  void refused_data() {
    QTest::addColumn<QString>("line");
    for (const std::string& line : case_lines("refused.txt")) {
      QTest::newRow(line.c_str()) << line.c_str();
    }
  }

  void refused() {
    QFETCH(QString, line);
    const QStringList parts = line.split(" ! ");
    CaseProgram cases;
    cases.add(parts[0].toStdString());
    const auto program = mil::parse_program({"bad.mil", cases.text()});
    VERIFY_OK(program);
    const Diagnostics found = mil::check_operations(*program, program->functions[0]);
    QCOMPARE(found.size(), 1U);
    QCOMPARE(found[0].severity, Severity::error);
    QCOMPARE(found[0].location.position.line, 3);
    VERIFY_CONTAINS(found[0].message, program->functions[0].body.operations[0].label());
    VERIFY_CONTAINS(found[0].message, parts[1].toStdString());

    const auto kernel =
        jit::compile_mil(compiler_, std::make_shared<mil::Program>(*program),
                         {.entry = {.name = "main"}, .arguments = cases.arguments()});
    VERIFY_FAILS(kernel, found[0].message);
  }

  void every_op_is_tested() {
    std::string tested = read_source(project_file("tests/core/jit/mil/model_test.cpp"))->text;
    for (const std::string& family : families()) {
      for (const std::string& line : case_lines(family + ".txt")) tested += " " + line;
    }
    for (const mil::OpFamily& family : mil::op_families()) {
      for (const mil::OpRow& row : family.rows) {
        QVERIFY2(tested.find(fmt::format(" {}(", row.kind)) != std::string::npos,
                 std::string(row.kind).c_str());
      }
    }
  }

  void the_manual_lists_the_table() {
    const fs::path path = project_file("docs/mil-ops.md");
    const std::string manual = read_source(path)->text;
    const std::string current = manual.substr(0, manual.find("\n### ")) + op_tables();
    if (qEnvironmentVariableIsSet("WATTLAB_UPDATE_DOCS")) {
      VERIFY_OK(write_file(path, current));
    } else {
      QVERIFY2(manual == current, "run this test with WATTLAB_UPDATE_DOCS=1");
    }
  }
};

QTEST_GUILESS_MAIN(MilOpsTest)
#include "ops_test.moc"
