#include "core/mil/ane/rewrite.h"

#include "core/mil/analysis/check.h"
#include "core/mil/read.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::mil;
using namespace wattlab::testing;

namespace {

std::string program_text(std::string_view inputs, std::string_view body) {
  return fmt::format("program(1.3) {{ func main<ios18>({}) {{\n{}\n}} -> (y); }}", inputs, body);
}

bool all(const Cure& /*cure*/, const Operation& /*operation*/) { return true; }

}  // namespace

class RewriteTest : public QObject {
  Q_OBJECT

 private slots:
  void agrees_with_the_old_op_data() {
    QTest::addColumn<QString>("inputs");
    QTest::addColumn<QString>("body");
    QTest::addColumn<QString>("gone");
    const auto row = [](const char* name, const char* inputs, const char* body, const char* gone) {
      QTest::newRow(name) << inputs << body << gone;
    };
    row("gelu, past where its square overflows", "tensor<fp16, [64]> x",
        R"(tensor<fp16, [64]> far = mul(x = x, y = fp16(9000)); tensor<fp16, [64]> a = gelu(x = far);
           tensor<fp16, [64]> b = gelu(x = x); tensor<fp16, [64]> c = real_div(x = a, y = fp16(9000));
           tensor<fp16, [64]> y = add(x = b, y = c);)",
        "gelu(");
    row("gelu by the sigmoid, and silu", "tensor<fp32, [64]> x",
        R"(tensor<fp32, [64]> a = silu(x = x);
           tensor<fp32, [64]> y = gelu(x = a, mode = "SIGMOID_APPROXIMATION");)",
        "lu(");
    row("before an op that draws numbers", "tensor<fp32, [8]> x",
        R"(tensor<fp32, [8]> a = silu(x = x);
           tensor<fp32, [8]> noise = random_normal(shape = tensor<int32, [1]>([8]));
           tensor<fp32, [8]> y = add(x = a, y = noise);)",
        "silu(");
    row("a mask of booleans", "tensor<fp16, [1, 2, 2, 8]> q, tensor<fp16, [1, 2, 3, 8]> k",
        R"(tensor<fp16, [1, 2, 2, 8]> y = scaled_dot_product_attention(query = q, key = k, value = k,
             attn_mask = tensor<bool, [2, 3]>([true, false, false, true, true, false]));)",
        "attention(");
    row("a mask of floats", "tensor<fp16, [1, 2, 8]> q, tensor<fp16, [1, 2, 4]> v",
        R"(tensor<fp16, [1, 2, 4]> y = scaled_dot_product_attention(query = q, key = q, value = v,
             attn_mask = tensor<fp16, [2, 2]>([0, -inf, 1, 0]));)",
        "attention(");
    row("linear with a batch and a bias", "tensor<fp16, [2, 5, 3]> x",
        R"(tensor<fp16, [2, 3]> w = const()[val = tensor<fp16, [2, 3]>([1, 2, 3, -4, 5, 6])];
           tensor<fp16, [2, 5, 2]> y = linear(x = x, weight = w, bias = tensor<fp16, [2]>([7, 8]));)",
        "linear(");
  }

  void agrees_with_the_old_op() {
    QFETCH(QString, inputs);
    QFETCH(QString, body);
    QFETCH(QString, gone);
    const Scratch scratch;
    const fs::path old =
        scratch.write("m.mil", program_text(inputs.toStdString(), body.toStdString()));
    const Captured ran = testing::wattlab({"rewrite", old, "-o", scratch.path("m.mlpackage")});
    VERIFY_CONTAINS(ran.output + ran.errors, "The outputs agree");
    const auto saved = read_model({scratch.path("m.mlpackage")});
    VERIFY_OK(saved);
    QVERIFY(saved->source.text.find(gone.toStdString()) == std::string::npos);
  }

  void writes_nothing_if_the_answer_changes() {
    // The difference of two values of gelu is mostly the error of the approximation.
    const Scratch scratch;
    const fs::path old = scratch.write("m.mil", program_text("fp32 x", R"(
      fp32 at = clip(x = x, alpha = fp32(2.7), beta = fp32(2.7));
      fp32 exact = gelu(x = at); fp32 y = sub(x = exact, y = fp32(2.69));)"));
    const Captured ran = testing::wattlab({"rewrite", old, "-o", scratch.path("m.mlpackage")});
    VERIFY_CONTAINS(ran.output + ran.errors, "'y' differs from the old model's");
    QVERIFY(!ran.exit.succeeded() && !fs::exists(scratch.path("m.mlpackage")));
  }

  void changes_only_the_statements_concerned() {
    const Program program =
        parse_program({.text = program_text("tensor<fp32, [?, 1]> x", R"(  // Kept.
  tensor<fp32, [1, 1]> w = const()[val = tensor<fp32, [1, 1]>([2])];
  tensor<fp32, [?, 1]> y_gate = linear(x = x, weight = w);
  tensor<fp32, [?, 1]> y = silu(x =
      y_gate); // Kept too.)")})
            .value();
    const Function& main = program.functions[0];
    const Rewritten one = rewrite(
        program, main, [](const Cure& cure, const Operation&) { return cure.name == "silu"; });
    QCOMPARE(one.count, 1U);
    VERIFY_CONTAINS(one.text, R"(weight = w);
  tensor<fp32, [?, 1]> y_gate_ = sigmoid(x = y_gate);
  tensor<fp32, [?, 1]> y = mul(x = y_gate, y = y_gate_); // Kept too.)");
    const Rewritten both = rewrite(program, main, all);
    VERIFY_CONTAINS(both.text, "// Kept.\n  tensor<fp32, [1, 1, 1, 1]> y_gate_kernel = const()");
    const auto again = parse_program({.text = both.text});
    VERIFY_OK(again);
    QVERIFY(check_program(*again, Severity::error).empty());
  }

  void offers_nothing_for_an_op_that_is_written_wrongly() {
    const Program program = parse_program({.text = program_text("tensor<fp32, [2]> x", R"(
      fp32 a = gelu(); gelu(x = x); fp32 b = silu(x = (x, x)); fp32 c = linear(x = x, weight = x);
      fp32 y = scaled_dot_product_attention(query = x, key = x, attn_mask = x);)")})
                                .value();
    QCOMPARE(rewrite(program, program.functions[0], all).text, program.source.text);
  }
};

QTEST_GUILESS_MAIN(RewriteTest)
#include "rewrite_test.moc"
