#include "core/record/verdict.h"

#include "core/lab/study/ranking.h"
#include "tests/support/runs.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::lab;
using namespace wattlab::testing;

namespace {

Run taking(double seconds) { return measured_point({}, Seconds(seconds), 0.01); }

/// Runs that are faster than `taking(1)`, and must not be set against it.
std::vector<Run> unlike_runs() {
  std::vector<Run> runs(5, taking(0.1));
  runs[0].status = RunStatus::mismatch;
  runs[1].report.untuned = true;
  runs[2].report.emulated = true;
  runs[3].measurement->conditions.cold_cache = true;
  runs[4].measurement->conditions.restore_inputs = true;
  return runs;
}

}  // namespace

class VerdictTest : public QObject {
  Q_OBJECT

 private slots:
  void the_verdict_says_whether_it_was_sanitized() {
    Run run = taking(1);
    QCOMPARE(assess(run).verdict, "matches");
    run.sanitized = Sanitized::yes;
    QCOMPARE(assess(run).verdict, "matches, sanitized");
    run.sanitized = Sanitized::too_large;
    QCOMPARE(assess(run).verdict, "matches, not sanitized");
    VERIFY_CONTAINS(assess(run).limits.at(0), "too large");
  }

  void buffers_that_were_written_and_not_checked_are_named() {
    Run run = taking(1);
    run.outputs.push_back({.name = "scratch"});
    run.outputs.push_back({.name = "input", .written = false});
    QCOMPARE(assess(run).limits,
             std::vector<std::string>{"the output scratch was written but not checked"});
    run.outputs.front().comparison.reset();
    QCOMPARE(assess(run).outcome, Outcome::unchecked);
    QVERIFY(assess(run).mark() != "✓");
  }

  void unlike_runs_get_no_ratio() {
    for (const Run& run : unlike_runs()) {
      QVERIFY(!why_not_comparable(taking(1), run).empty());
      QVERIFY(!time_ratio(taking(1), run) && !time_ratio(run, taking(1)));
    }
  }

  void unlike_runs_are_not_ranked() {
    std::vector<Run> runs{taking(1), taking(0.5), taking(0.505)};
    std::ranges::move(unlike_runs(), std::back_inserter(runs));
    const Ranking ranking = rank(runs);
    QCOMPARE(ranking.time.order, (std::vector<std::size_t>{1, 2, 0}));
    QCOMPARE(ranking.time.ties, std::vector<std::size_t>{2});
  }

  void only_a_clear_loss_is_slower() {
    QVERIFY(is_slower_by(time_ratio(taking(1), taking(1.2)), Percent(10)));
    QVERIFY(!is_slower_by(time_ratio(taking(1), taking(1.2)), Percent(30)));
    QVERIFY(!is_slower_by(time_ratio(taking(1), taking(1.01)), Percent(0)));
  }
};

QTEST_APPLESS_MAIN(VerdictTest)
#include "verdict_test.moc"
