#include "core/lab/second_opinion.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "core/record/verdict.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::lab;
using namespace wattlab::testing;

namespace {

using Values = std::vector<double>;

Values normal(std::size_t count, double mean, double deviation, unsigned seed = 1) {
  std::mt19937 random(seed);
  Values values(count);
  for (double& value : values) value = std::normal_distribution(mean, deviation)(random);
  return values;
}

Values with_noise(Values values, double deviation) {
  std::ranges::transform(values, normal(values.size(), 0, deviation, 2), values.begin(),
                         std::plus());
  return values;
}

Values with_rows_swapped(Values values, int width) {
  std::swap_ranges(values.begin() + 40, values.begin() + 40 + width, values.end() - width);
  return values;
}

Values shifted(Values values, int places) {
  std::ranges::rotate(values, values.begin() + places);
  return values;
}

Values with(Values values, std::size_t index, double value) {
  values.at(index) = value;
  return values;
}

Values softmax(Values values) {
  double sum = 0;
  for (double& value : values) sum += value = std::exp(value);
  for (double& value : values) value /= sum;
  return values;
}

/// Residual layers with a normalization, in which every value passes through `round`.
Values deep_model(int layers, double (*round)(double)) {
  constexpr std::size_t width = 64;
  Values x = normal(width, 0, 1);
  for (int layer = 0; layer < layers; ++layer) {
    const Values weights = normal(width * width, 0, 0.125, layer + 3);
    Values y(width);
    double squares = 0;
    for (std::size_t i = 0; i < width; ++i) {
      for (std::size_t k = 0; k < width; ++k) y[i] = round(y[i] + weights[i * width + k] * x[k]);
      y[i] = round(x[i] + round(std::max(y[i], 0.0)));
      squares += y[i] * y[i];
    }
    for (std::size_t i = 0; i < width; ++i) x[i] = round(y[i] / std::sqrt(squares / width));
  }
  return x;
}

Tensor flat(const Values& values, ElementType type = ElementType::f32) {
  return tensor_of(type, {std::ssize(values)}, values);
}

Run run_giving(const Values& values) { return {.outputs = {{.name = "y", .data = flat(values)}}}; }

}  // namespace

class SecondOpinionTest : public QObject {
  Q_OBJECT

 private slots:
  void allows_rounding_and_nothing_else_data() {
    QTest::addColumn<Values>("got");
    QTest::addColumn<Values>("on_cpu");
    QTest::addColumn<bool>("is_far");
    const Values many = normal(100'000, 0, 1);
    const Values offset = normal(4096, 100, 1);
    const Values outlier = with(normal(4096, 0, 1), 0, 30'000);
    const Values logits = normal(1000, 0, 3);
    QTest::newRow("200 layers that even sum in fp16")
        << deep_model(200, [](double x) -> double { return f16_to_float(to_f16(x)); })
        << deep_model(200, [](double x) { return x; }) << false;
    QTest::newRow("5% of noise") << with_noise(many, 0.05) << many << false;
    QTest::newRow("20% of noise") << with_noise(many, 0.2) << many << true;
    QTest::newRow("all rows shifted") << shifted(many, 8) << many << true;
    QTest::newRow("two rows of 32 swapped") << with_rows_swapped(many, 32) << many << true;
    QTest::newRow("two rows of 8 swapped") << with_rows_swapped(many, 8) << many << true;
    QTest::newRow("rounding about a large mean") << with_noise(offset, 0.1) << offset << false;
    QTest::newRow("shifted about a large mean") << shifted(offset, 8) << offset << true;
    QTest::newRow("rounding of an outlier")
        << with(with_noise(outlier, 0.02), 0, 30'200) << outlier << false;
    QTest::newRow("swapped beside an outlier") << with_rows_swapped(outlier, 32) << outlier << true;
    QTest::newRow("probabilities") << softmax(with_noise(logits, 0.03)) << softmax(logits) << false;
    QTest::newRow("a constant that drifts") << Values(64, 0.97) << Values(64, 1) << false;
    QTest::newRow("zeros for a constant") << Values(64, 0) << Values(64, 1) << true;
    QTest::newRow("flushed to zero") << Values(64, 0) << Values(64, 1e-5) << false;
    QTest::newRow("two close logits") << Values{5.1, 5.0} << Values{5.0, 5.1} << false;
    QTest::newRow("a wrong scalar") << Values{3} << Values{2} << true;
    QTest::newRow("an overflow") << with(many, 7, HUGE_VAL) << many << true;
    QTest::newRow("the same NaN") << with(many, 7, NAN) << with(many, 7, NAN) << false;
    QTest::newRow("nothing") << Values() << Values() << false;
  }

  void allows_rounding_and_nothing_else() {
    QFETCH(Values, got);
    QFETCH(Values, on_cpu);
    QFETCH(bool, is_far);
    QCOMPARE(is_far_from(flat(got), flat(on_cpu)), is_far);
  }

  void allows_a_few_other_indices() {
    const Values indices = normal(100, 500, 100);
    QVERIFY(
        !is_far_from(flat(with(indices, 3, 0), ElementType::i32), flat(indices, ElementType::i32)));
    QVERIFY(
        is_far_from(flat(shifted(indices, 1), ElementType::i32), flat(indices, ElementType::i32)));
  }

  void a_far_answer_has_no_figures() {
    Run run = run_giving({1, 2, 3});
    run.measurement.emplace();
    weigh_against_cpu(run, run_giving({3, 2, 1}));
    QCOMPARE(assess(run).outcome, Outcome::wrong);
    QCOMPARE(assess(run).complaint, "y: far from the CPU's answer, by up to 2");
    QVERIFY(figures_of(run) == nullptr);
  }

  void says_when_the_cpu_gave_no_answer() {
    Run run = run_giving({1});
    weigh_against_cpu(run, failed_run(fail("cpu cannot run this op").value()));
    QCOMPARE(run.status, RunStatus::ok);
    VERIFY_CONTAINS(run.report.diagnostics.at(0).message, "not compared with the CPU: cpu cannot");
  }
};

QTEST_GUILESS_MAIN(SecondOpinionTest)
#include "second_opinion_test.moc"
