#include "core/mil/analysis/check.h"
#include "core/mil/analysis/cost.h"
#include "core/mil/ane/rules.h"
#include "core/mil/ane/templates.h"
#include "core/mil/print.h"
#include "core/mil/read.h"
#include "core/mil/weights.h"
#include "tests/core/mil/wire.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::mil;
using namespace wattlab::testing;

namespace {

std::string named(const std::string& name, const std::string& body) {
  return part(1, name) + part(2, body);
}

std::string int32_type(const Shape& shape) {
  std::string tensor = number(1, 23) + number(2, shape.size());
  for (const auto size : shape)
    tensor += part(3, size < 0 ? part(2, "") : part(1, number(1, size)));
  return part(1, tensor);
}

/// y = x + w, where w is `count` sevens held in the protobuf and x has an open first dimension.
std::string adding_model(int count, const std::string& output = "y") {
  const std::string sevens = part(3, part(1, part(2, part(1, std::string(count, 7)))));
  const std::string constant = part(1, "const") + part(3, named("w", int32_type({count}))) +
                               part(5, named("val", part(2, int32_type({count})) + sevens));
  const std::string add = part(1, "add") + part(2, named("y", part(1, part(1, "w")))) +
                          part(2, named("x", part(1, part(1, "x")))) +
                          part(3, named(output, int32_type({-1, count})));
  const std::string function =
      part(1, named("x", int32_type({-1, count}))) + part(2, "CoreML7") +
      part(3, named("CoreML7", part(2, output) + part(3, constant) + part(3, add)));
  const std::string ranges = part(1, number(1, 1) + number(2, 9));
  const std::string array = number(1, 5) + number(1, count) + part(31, ranges);
  return number(1, 8) + part(2, part(1, part(1, "x") + part(3, part(5, array))) + part(21, "sum")) +
         part(502, part(2, named("sum", function)) + part(2, named("another", function)));
}

std::string manifest(const std::string& path) {
  return R"({"rootModelIdentifier": "a", "itemInfoEntries": {"a": {"path": ")" + path + "\"}}}";
}

Program program_of(std::string_view parameters, std::string_view body,
                   std::string_view version = "1.3") {
  const auto text = fmt::format("program({}) {{ func main<ios18>({}) {{\n{}\n}} -> (y); }}",
                                version, parameters, body);
  return parse_program({"m.mil", text}).value();
}

std::string ane_text(const Program& program) {
  return Failure{.diagnostics = ane_diagnostics(program, program.functions[0])}.text();
}

Cost cost_of(const Program& program) {
  return total_cost(operation_costs(program.functions[0], Scope(program.functions[0])));
}

std::string blob(std::string_view type) {
  return fmt::format("{}(BLOBFILE(path = \"w\", offset = 64))", type);
}

}  // namespace

class ModelTest : public QObject {
  Q_OBJECT

 private slots:
  void reads_a_package() {
    const Scratch scratch;
    scratch.write("m.mlpackage/Manifest.json", manifest("any/root.mlmodel"));
    scratch.write("m.mlpackage/Data/any/root.mlmodel", adding_model(2));
    const auto program = read_model({.path = scratch.path("m.mlpackage")});
    VERIFY_OK(program);
    VERIFY_CONTAINS(program->source.text, "func sum<ios17>(tensor<int32, [?, 2]> x)");
    VERIFY_CONTAINS(program->source.text, "val = tensor<int32, [2]>([7, 7])");
    VERIFY_CONTAINS(program->source.text, R"(("RangeDims", {{"x", [[1, 9]]}}))");
    const Function& function = default_function(*program);
    QCOMPARE(function.name, "sum");
    QCOMPARE(signature_of(*program, function).parameters[0].default_shape, Shape({5, 2}));
    VERIFY_CONTAINS(quote_line(program->source.text, function.body.operations[1].position),
                    "y = add(x = x, y = w);");
  }

  void keeps_large_embedded_tensors_out_of_the_text_through_an_edit() {
    const Scratch scratch;
    const fs::path file = scratch.write("m.mlmodel", adding_model(5000));
    std::string text = read_model({.path = file}).value().source.text;
    QVERIFY(text.size() < 2000);
    const auto edited = read_model({file, text.replace(text.find("add("), 3, "mul")});
    VERIFY_OK(edited);
    const auto& operations = edited->functions[0].body.operations;
    QCOMPARE(operations[1].kind, "mul");
    QCOMPARE(values_of(constant_data(*edited, *operations[0].attribute("val")).value()),
             std::vector<double>(5000, 7));
  }

  void refuses_bad_packages() {
    const Scratch scratch;
    const auto model = [&](const std::string& bytes) {
      return read_model({.path = scratch.write("m.mlmodel", bytes)});
    };
    VERIFY_FAILS(model(number(1, 4) + part(500, "")),
                 "m.mlmodel: error: this model is of an older");
    VERIFY_FAILS(model(number(1, 4) + part(202, "")), "has no stages");
    VERIFY_FAILS(model(""), "not a Core ML model");
    VERIFY_FAILS(model(adding_model(2).substr(0, 100)), "cut off");
    VERIFY_FAILS(model("version https://git-lfs.github.com/spec/v1"), "Git LFS pointer");
    VERIFY_FAILS(model(adding_model(2, "y;")), "\"y;\" is not a valid MIL name");
    std::string block;
    for (int depth = 0; depth < 2000; ++depth) block = part(3, part(1, "cond") + part(4, block));
    VERIFY_FAILS(model(part(502, part(2, named("main", part(3, named("CoreML5", block)))))),
                 "nested");

    const auto package = [&](const std::string& text) {
      return read_model({.path = scratch.write("p.mlpackage/Manifest.json", text).parent_path()});
    };
    VERIFY_FAILS(package("{"), "Manifest.json: error: the manifest is not valid JSON");
    VERIFY_FAILS(package(std::string(200000, '[') + std::string(200000, ']')), "root model");
    VERIFY_FAILS(package(manifest("../../m.mlmodel")), "leaves the model's folder");
    VERIFY_FAILS(package(manifest("gone.mlmodel")), "gone.mlmodel");
    scratch.write("old.mlmodelc/model.espresso.net", "{}");
    VERIFY_FAILS(read_model({.path = scratch.path("old.mlmodelc")}), "older type");
  }

  void reads_checks_and_reprints_the_corpus() {
    SKIP_WITHOUT_CORPUS();
    for (const auto& entry : fs::directory_iterator(*corpus("mil"))) {
      const fs::path text = entry.path() / "model.mil";
      const auto program =
          read_model({.path = fs::exists(text) ? text : entry.path() / "model.mlpackage"});
      VERIFY_OK(program);
      QCOMPARE(Failure{.diagnostics = check_program(*program, Severity::error)}.text(), "");
      const std::string printed = print_program(*program);
      QCOMPARE(print_program(parse_program({.text = printed}).value()), printed);
    }
  }

  void missing_weights_are_only_a_warning_for_a_check() {
    const Scratch scratch;
    const auto model = write_template({}, scratch.path());
    fs::remove_all(scratch.path("weights"));
    const Diagnostics found =
        check_program(read_model({.path = *model}).value(), Severity::warning);
    QCOMPARE(found.size(), 1U);
    VERIFY_CONTAINS(to_string(found[0]), "warning: const 'w': the weights file");
  }

  void a_shape_is_an_error_unless_only_the_default_is_wrong() {
    const auto problems = [](const char* size) {
      const std::string text = fmt::format(
          "program(1.3) {{ func main<ios18>(tensor<fp16, [{}]> x) [FlexibleShapeInformation = "
          "tuple<tuple<string, dict<string, tensor<int32, [?]>>>>"
          "(((\"DefaultShapes\", {{{{\"x\", [3]}}}})))] {{\n"
          "tensor<fp16, [2]> y = add(x = x, y = tensor<fp16, [2]>([1, 2])); }} -> (y); }}",
          size);
      const Program program = parse_program({"m.mil", text}).value();
      return Failure{.diagnostics = check_program(program, Severity::error)}.text();
    };
    VERIFY_CONTAINS(problems("3"), "m.mil:2:23: error: add 'y'");
    VERIFY_CONTAINS(problems("?"), "m.mil:2:23: warning: add 'y'");
  }

  void counts_work_data() {
    QTest::addColumn<QString>("op");
    QTest::addColumn<double>("operations");
    QTest::addColumn<double>("bytes");
    QTest::addColumn<double>("parameters");
    const auto row = [](const char* name, const std::string& op, double operations, double bytes,
                        double parameters) {
      QTest::newRow(name) << QString::fromStdString(op) << operations << bytes << parameters;
    };
    // x has 96 elements.
    row("relu", "tensor<fp16, [1, 4, 4, 6]> y = relu(x = x);", 96, 384, 0);
    row("reshape", "tensor<fp16, [96]> y = reshape(x = x, shape = tensor<int32, [1]>([96]));", 0, 0,
        0);
    row("grouped conv",
        "tensor<fp16, [1, 8, 2, 4]> y = conv(x = x, groups = 2, weight = " +
            blob("tensor<fp16, [8, 2, 3, 3]>") + ", bias = " + blob("tensor<fp16, [8]>") + ");",
        64 * (2 * 18 + 1), 2 * (96 + 152 + 64), 152);
    row("transposed matmul",
        "tensor<fp16, [1, 4, 6, 6]> y = matmul(x = x, y = x, transpose_x = true);", 144 * 2 * 4,
        2 * (96 + 96 + 144), 0);
    row("einsum",
        "tensor<fp16, [1, 4, 4, 4]> y = einsum(values = (x, x), equation = \"nhik,nhjk->nhij\");",
        2 * 64 * 6, 2 * (96 + 96 + 64), 0);
    row("shared 4-bit weights",
        "tensor<fp16, [6, 6]> w = constexpr_lut_to_dense(indices = " +
            blob("tensor<uint4, [6, 6]>") + ", lut = " + blob("tensor<fp16, [1, 1, 16, 1]>") +
            "); tensor<fp16, [1, 4, 4, 6]> a = linear(x = x, weight = w);"
            "tensor<fp16, [1, 4, 4, 6]> y = linear(x = a, weight = w);",
        2 * 96 * 12, 2 * (384 + 18 + 32), 36);
  }

  void counts_work() {
    QFETCH(QString, op);
    const Cost cost = cost_of(program_of("tensor<fp16, [1, 4, 4, 6]> x", op.toStdString()));
    QTEST(cost.operations.value(), "operations");
    QTEST(cost.bytes.value(), "bytes");
    QTEST(cost.parameters, "parameters");
  }

  void invents_no_work_for_open_shapes() {
    const Cost cost =
        cost_of(program_of("tensor<fp16, [?]> x", "tensor<fp16, [?]> y = relu(x = x);"));
    QVERIFY(!cost.operations && !cost.bytes);
  }

  void warns_about_the_neural_engine() {
    const std::string t = "tensor<fp16, [1, 512, 1, 64]>";
    const auto about = [&](const std::string& op, std::string_view version = "1.3") {
      return ane_text(program_of(t + " x", t + " y = " + op + ";", version));
    };
    const std::string attention = "scaled_dot_product_attention(query = x, key = x, value = x";
    QCOMPARE(about(attention + ")"), "");
    VERIFY_CONTAINS(about(attention + ", attn_mask = x)"), "ignore the mask");
    VERIFY_CONTAINS(about("gelu(x = x)"), "m.mil:2:35: warning: ANE: gelu 'y': ");
    VERIFY_CONTAINS(about("gelu(x = x)"), "does. (Source: mechramc/Orion");
    VERIFY_CONTAINS(about("concat(values = (x, x)); " + t + " z = concat(values = (x, x))"),
                    "concat 'y' and 1 more");
    QCOMPARE(about("matmul(x = x, y = x)"), "");
    VERIFY_CONTAINS(about("matmul(x = x, y = x)", "1.5"), "on M5");
    const std::string ports = ane_text(program_of("tensor<fp32, [2]> x, tensor<fp32, [2]> b",
                                                  "tensor<fp32, [2]> y = add(x = x, y = b);"));
    for (const char* expected :
         {"computes in fp16", "37%", "[1, C, 1, S]", "alphabetical", "48 KiB"}) {
      QVERIFY2(ports.find(expected) != std::string::npos, expected);
    }
  }

  void understands_chips() {
    QCOMPARE(parse_chip("Apple M1"), Chip({1, ""}));
    QCOMPARE(parse_chip("Apple M12 Max"), Chip({12, "Max"}));
    QVERIFY(!parse_chip("Apple A17 Pro") && !parse_chip("Apple Mx"));
  }

  void templates_suit_the_chip() {
    const Scratch scratch;
    const auto text = [&](TemplateKind kind, int generation) {
      const auto file =
          write_template({kind, 6, 10, 3, Chip{generation, ""}},
                         scratch.path(fmt::format("{}-{}", static_cast<int>(kind), generation)));
      const Program program = read_model({.path = file.value()}).value();
      const bool sound = check_program(program, Severity::error).empty() &&
                         cost_of(program).operations == 2 * 6 * 10 * 3;
      return fmt::format("{} {} {}", program.version, program.functions[0].opset, sound);
    };
    QCOMPARE(text(TemplateKind::convolution, 4), "1.3 ios17 true");
    QCOMPARE(text(TemplateKind::convolution, 5), "1.5 ios18 true");
    QCOMPARE(text(TemplateKind::dynamic_matmul, 5), "1.3 ios17 true");
    VERIFY_FAILS(write_template({}, scratch.path("0-4")), "there is a model here already");
    VERIFY_FAILS(write_template({.positions = 0}, scratch.path()), "not from 1 to");
  }
};

QTEST_GUILESS_MAIN(ModelTest)
#include "model_test.moc"
