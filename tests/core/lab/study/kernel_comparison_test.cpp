#include <nlohmann/json.hpp>
#include <random>

#include "core/lab/study/study_json.h"
#include "tests/support/runs.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::lab;
using namespace wattlab::testing;

namespace {

Run taking(double seconds, std::optional<double> joules = {}) {
  return measured_point({}, Seconds(seconds), 0.01,
                        joules ? std::optional(Joules(*joules)) : std::nullopt, 0.02);
}

/// Each letter is a kernel, which `run_job` knows by its entry.
Result<KernelComparison> compare_letters(std::string_view letters, const RunJob& run_job,
                                         const ComparisonOptions& options = {}) {
  std::vector<NamedJob> jobs;
  for (const char letter : letters) {
    const std::string name(1, letter);
    jobs.push_back({name, {.experiment = {.entry = name}, .device = "cpu"}});
  }
  return compare_kernels(jobs, options, run_job, [](const KernelComparison&) {});
}

/// B against A on a machine that drifts, favours whoever goes second, and now and then stalls.
ComparedKernel noisy_b(double slowdown, unsigned seed) {
  std::mt19937 random(seed + 1000);
  double drift = 1;
  int calls = 0;
  const auto run_job = [&](const Job& job) {
    drift *= std::lognormal_distribution(0.002, 0.01)(random);
    const double stall = random() % 25 == 0 ? 3 : 1;
    const double time = drift * stall * (++calls % 2 == 0 ? 0.99 : 1) *
                        (job.experiment.entry == "b" ? slowdown : 1);
    return taking(time, time * std::lognormal_distribution(0.0, 0.01)(random));
  };
  return compare_letters("ab", run_job, {.seed = seed}).value().kernels[1];
}

/// a takes 1 s, b 2 s and so on.
Run by_letter(const Job& job) { return taking(job.experiment.entry[0] - 'a' + 1); }

std::string row_text(const KernelComparison& comparison, std::string_view key) {
  std::string text;
  for (const auto& [figure, cells] : side_by_side(comparison)) {
    if (figure->key != key) continue;
    for (const ComparedFigure& cell : cells) text += cell.text + ' ' + cell.change + '|';
  }
  return text;
}

}  // namespace

class KernelComparisonTest : public QObject {
  Q_OBJECT

 private slots:
  void a_kernel_rarely_differs_from_itself() {
    constexpr unsigned tries = 1000;
    unsigned claims = 0;
    for (unsigned seed = 0; seed < tries; ++seed) {
      const ComparedKernel b = noisy_b(1, seed);
      claims += is_clear(b.time_ratio.value()) || is_clear(b.energy_ratio.value()) ? 1 : 0;
    }
    qInfo("%u claims in %u tries", claims, tries);
    QVERIFY(claims <= tries / 50);
  }

  void a_real_difference_is_found() {
    int found = 0;
    int covered = 0;
    for (unsigned seed = 0; seed < 200; ++seed) {
      const Ratio time = noisy_b(1.1, seed).time_ratio.value();
      found += is_slower_by(time, Percent(5)) ? 1 : 0;
      covered += time.low <= 1.1 && 1.1 <= time.high ? 1 : 0;
      QVERIFY(!is_slower_by(time, Percent(200)));
    }
    QVERIFY2(found >= 140 && covered >= 194, fmt::format("{} {}", found, covered).c_str());
    VERIFY_CONTAINS(describe_ratio({0.8, 0.7, 0.9}, "time"), "B takes 20% less time");
    VERIFY_CONTAINS(describe_ratio({0.2, 0.1, 0.3}, "time"), "B takes 5.0× less time");
    VERIFY_CONTAINS(describe_ratio({1.2, 0.9, 1.5}, "time"), "no clear difference");
  }

  void any_kernel_can_be_the_baseline() {
    KernelComparison all = compare_letters("abd", by_letter, {.baseline = 1}).value();
    QCOMPARE(row_text(all, "time_ms"), "1.00 s 2.0× faster|2.00 s |4.00 s 2.0× slower|");
    all.set_baseline(2);
    QCOMPARE(row_text(all, "time_ms"), "1.00 s 4.0× faster|2.00 s 2.0× faster|4.00 s |");
  }

  void those_that_go_wrong_drop_out() {
    std::map<std::string, int> calls;
    const auto run_job = [&](const Job& job) {
      const std::string& name = job.experiment.entry;
      if (++calls[name] == 3 && name == "c") return faulted_point({}, "a bad address");
      Run run = by_letter(job);
      if (name == "a") run.status = RunStatus::mismatch;
      return run;
    };
    const KernelComparison all = compare_letters("abcd", run_job).value();
    QVERIFY(calls["a"] == 1 && calls["c"] == 3 && calls["d"] == default_rounds);
    QCOMPARE(row_text(all, "time_ms"), " |2.00 s | |4.00 s 2.0× slower|");
    const auto json = public_json(all);
    QVERIFY(json["status"] == "mismatch" && json["baseline"] == 1 && !json.contains("a"));
    QVERIFY(json["kernels"][2]["remark"] == "a bad address");
    VERIFY_FAILS(compare_letters("ab", [](const Job&) { return faulted_point({}, "lost"); }),
                 "lost");
  }

  void all_are_restored_if_one_needs_it() {
    const auto run_job = [](const Job& job) {
      Run run = by_letter(job);
      run.measurement->conditions.restore_inputs =
          job.measure->conditions.restore_inputs || job.experiment.entry == "c";
      return run;
    };
    const KernelComparison all = compare_letters("abc", run_job).value();
    QVERIFY(all.kernels[0].run.measurement->conditions.restore_inputs);
    QCOMPARE(std::ssize(all.kernels[2].round_seconds), default_rounds);
    QVERIFY(all.kernels[2].time_ratio);
  }

  void profiles_follow_the_last_timed_launch() {
    std::string order;
    const auto run_job = [&](const Job& job) {
      const std::string& name = job.experiment.entry;
      order += job.options.profile ? 'p' : 't';
      Run run = by_letter(job);
      run.report.emulated = true;
      run.outputs[0].type = ElementType::f32;
      if (job.options.resources) run.report.facts = {{"registers", "", name == "a" ? 20.0 : 40.0}};
      if (!job.options.profile) return run;
      if (name == "c") return Run{.status = RunStatus::timeout};
      return Run{.first_launch_time = Seconds(9),
                 .report = {.facts = {{"bank_conflicts", "", name == "a" ? 0.0 : 96.0},
                                      {"operations", "", 8e9}}}};
    };
    const KernelComparison all = compare_letters("abc", run_job, {.rounds = 8}).value();
    QCOMPARE(order, std::string(24, 't') + "ppp");
    QCOMPARE(row_text(all, "registers"), "20 |40 ×2.00|40 ×2.00|");
    QCOMPARE(row_text(all, "bank_conflicts"), "0 |96 +96| |");
    QCOMPARE(row_text(all, "gflop_per_s"), "8.00 |4.00 ×0.50| |");
    VERIFY_CONTAINS(
        public_json(all)["kernels"][2]["figures_absent"]["bank_conflicts"].get<std::string>(),
        "too large");
  }
};

QTEST_GUILESS_MAIN(KernelComparisonTest)
#include "kernel_comparison_test.moc"
