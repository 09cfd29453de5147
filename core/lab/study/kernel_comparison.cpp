#include "core/lab/study/kernel_comparison.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "core/experiment/resolve.h"
#include "core/record/describe.h"

namespace wattlab::lab {
namespace {

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

class Rounds {
 public:
  Rounds(std::span<const NamedJob> jobs, const RunJob& run_job) : run_job_(run_job) {
    for (const auto& [name, given] : jobs) {
      comparison_.kernels.push_back({name});
      Job& job = jobs_.emplace_back(resolve(given));
      job.options = {.threads = job.options.threads, .resources = true};
      job.measure = job.measure.value_or(MeasureOptions());
      job.measure->each_launch = false;
      job.keep_outputs = false;
    }
  }

  Result<KernelComparison> run(const ComparisonOptions& options,
                               const std::function<void(const KernelComparison&)>& progress) {
    std::vector<ComparedKernel>& kernels = comparison_.kernels;
    std::vector<std::size_t> order(kernels.size());
    std::iota(order.begin(), order.end(), 0);
    std::mt19937 random(options.seed);
    comparison_.baseline = options.baseline;
    while (comparison_.rounds < options.rounds) {
      progress(comparison_);
      std::ranges::shuffle(order, random);
      for (const std::size_t index : order) TRY(measure(kernels[index], jobs_[index]));
      if (restore_for_all()) continue;
      if (std::ranges::count_if(kernels, &ComparedKernel::is_right) > 1) ++comparison_.rounds;
      if (!has_a_comparable_pair()) break;
    }
    if (std::ranges::none_of(kernels, [](auto& one) { return one.run.measurement.has_value(); })) {
      return Failed(failure_of(kernels.front().run));
    }
    for (std::size_t i = 0; i < kernels.size(); ++i) {
      if (!add_profile(jobs_[i], kernels[i].run, run_job_)) return stopped();
    }
    const auto first_right = std::ranges::find_if(kernels, &ComparedKernel::is_right);
    const bool gives_way = !kernels[options.baseline].is_right() && comparison_.rounds > 0 &&
                           kernels.size() > 2 && first_right != kernels.end();
    comparison_.set_baseline(gives_way ? first_right - kernels.begin() : options.baseline);
    return std::move(comparison_);
  }

 private:
  static Failed stopped() { return fail(FailureKind::cancelled, "stopped"); }

  Status measure(ComparedKernel& kernel, Job& job) {
    if (!kernel.is_right()) return {};
    Run run = without_bulk(run_job_(job));
    if (run.status == RunStatus::cancelled) return stopped();
    TRY(check_unchanged(job, "comparison"));
    if (figures_of(run) == nullptr) {
      kernel = {std::move(kernel.name), std::move(run)};
      return {};
    }
    record(*run.measurement, kernel);
    if (kernel.run.measurement) {
      kernel.run.measurement = std::move(run.measurement);
    } else {
      kernel.run = std::move(run);
    }
    // The sanitizer and ptxas would only find the same again.
    job.sanitize_if_small = job.options.resources = false;
    return {};
  }

  void record(const Measurement& measured, ComparedKernel& kernel) {
    kernel.round_seconds.push_back(measured.time.median.count());
    kernel.time = Seconds(median(kernel.round_seconds));
    if (measured.energy) {
      kernel.round_joules.push_back(measured.energy->per_launch.value);
      kernel.energy = Joules(median(kernel.round_joules));
    } else {
      comparison_.no_energy = measured.no_energy.reason;
    }
    for (const Caveat& caveat : measured.caveats) {
      if (std::ranges::count(comparison_.caveats, caveat.kind, &Caveat::kind) == 0) {
        comparison_.caveats.push_back(caveat);
      }
    }
  }

  /// True if only some were restored, and the rounds start over with all restored.
  bool restore_for_all() {
    std::array<bool, 2> seen{};
    for (const ComparedKernel& kernel : comparison_.kernels) {
      if (const Measurement* measured = figures_of(kernel.run)) {
        seen.at(measured->conditions.restore_inputs ? 1 : 0) = true;
      }
    }
    if (!seen[0] || !seen[1]) return false;
    bool changed = false;
    for (Job& job : jobs_) changed |= !std::exchange(job.measure->conditions.restore_inputs, true);
    if (!changed) return false;
    for (ComparedKernel& kernel : comparison_.kernels) {
      kernel = {std::move(kernel.name), std::move(kernel.run)};
    }
    comparison_.rounds = 0;
    return true;
  }

  bool has_a_comparable_pair() const {
    const std::vector<ComparedKernel>& kernels = comparison_.kernels;
    for (auto a = kernels.begin(); a != kernels.end(); ++a) {
      const auto fits = [&](const auto& b) { return why_not_comparable(a->run, b.run).empty(); };
      if (std::any_of(a + 1, kernels.end(), fits)) return true;
    }
    return false;
  }

  const RunJob& run_job_;
  std::vector<Job> jobs_;
  KernelComparison comparison_;
};

std::optional<Ratio> inverse(const std::optional<Ratio>& ratio) {
  if (!ratio || !(ratio->low > 0)) return std::nullopt;
  return Ratio{1 / ratio->value, 1 / ratio->high, 1 / ratio->low};
}

std::optional<Ratio> ratio_by_rounds(std::span<const double> a, std::span<const double> b,
                                     int rounds) {
  return std::ssize(a) == rounds && std::ssize(b) == rounds ? paired_ratio(a, b) : std::nullopt;
}

/// A count is exact. A rate is as sure as the time.
std::optional<Ratio> ratio_of(const FigureInfo& figure, const ComparedKernel& kernel,
                              const ComparedKernel& baseline, double plain) {
  if (figure.kind == FigureKind::time) return kernel.time_ratio;
  if (figure.kind == FigureKind::energy) return kernel.energy_ratio;
  if (figure.kind != FigureKind::rate) return Ratio{plain, plain, plain};
  const std::optional<Ratio> speed = inverse(kernel.time_ratio);
  if (!speed) return std::nullopt;
  const double work = plain * (kernel.time / baseline.time);
  return Ratio{work * speed->value, work * speed->low, work * speed->high};
}

std::string factor_text(double times) {
  if (times >= 99.95) return fmt::format("{:.0f}", times);
  if (times < 0.1) return fmt::format("{:.2g}", times);
  return fmt::format("{:.{}f}", times, times < 9.995 ? 2 : 1);
}

void set_against(ComparedFigure& cell, const FigureInfo& figure, const ComparedKernel& kernel,
                 const ComparedKernel& baseline, double base) {
  const bool is_count = figure.kind == FigureKind::resource || figure.kind == FigureKind::profile;
  const auto stand = [&](bool is_lower) {
    return is_lower == (figure.better == Better::lower) ? Standing::better : Standing::worse;
  };
  if (base == 0) {
    if (!is_count || *cell.value == 0) return;
    cell.change = '+' + cell.text;
    cell.standing = stand(false);
    return;
  }
  const std::optional<Ratio> ratio = ratio_of(figure, kernel, baseline, *cell.value / base);
  if (!ratio) return;
  const double times = ratio->value;
  const bool is_sure = is_count || is_clear(*ratio);
  cell.ratio = times;
  if (is_count && times == 1) return;
  if (is_sure && figure.kind == FigureKind::time) {
    cell.change = format_time_change(*ratio);
  } else if (is_sure && figure.kind == FigureKind::energy) {
    cell.change = format_energy_change(*ratio);
  } else {
    cell.change = (is_sure ? "×" : "≈×") + factor_text(times);
  }
  if (is_clear(*ratio)) cell.standing = stand(times < 1);
}

}  // namespace

const ComparedKernel& KernelComparison::fastest_rival() const {
  return *std::ranges::min_element(kernels, {}, [](const ComparedKernel& kernel) {
    return kernel.time_ratio ? kernel.time_ratio->value : HUGE_VAL;
  });
}

bool KernelComparison::all_right() const {
  return std::ranges::all_of(kernels, &ComparedKernel::is_right);
}

void KernelComparison::set_baseline(std::size_t index) {
  ComparedKernel& old = kernels[std::exchange(baseline, index)];
  ComparedKernel& base = kernels[index];
  // Wattlab 0.1 kept only the ratios of its two kernels.
  if (kernels.size() == 2 && base.round_seconds.empty()) {
    if (&old == &base) return;
    old.time_ratio = inverse(std::exchange(base.time_ratio, std::nullopt));
    old.energy_ratio = inverse(std::exchange(base.energy_ratio, std::nullopt));
    return;
  }
  for (ComparedKernel& kernel : kernels) {
    kernel.time_ratio = kernel.energy_ratio = std::nullopt;
    if (&kernel == &base || !why_not_comparable(base.run, kernel.run).empty()) continue;
    kernel.time_ratio = ratio_by_rounds(base.round_seconds, kernel.round_seconds, rounds);
    kernel.energy_ratio = ratio_by_rounds(base.round_joules, kernel.round_joules, rounds);
  }
}

std::string KernelComparison::why_not_compared(std::size_t index) const {
  const ComparedKernel& base = kernels[baseline];
  std::string why = why_not_comparable(base.run, kernels[index].run);
  if (why.empty() || is_a_and_b()) return why;
  if (!kernels[index].is_right()) return "it gave no right answer";
  return base.is_right() ? "it was measured differently from the baseline"
                         : "the baseline gave no right answer";
}

std::vector<Run> KernelComparison::median_runs() const {
  std::vector<Run> runs;
  for (const ComparedKernel& kernel : kernels) {
    std::optional<Measurement>& measured = runs.emplace_back(kernel.run).measurement;
    if (kernel.time <= Seconds(0)) measured.reset();
    if (!measured) continue;
    measured->time = {.median = kernel.time};
    measured->caveats = caveats;
    if (!kernel.energy) {
      measured->energy.reset();
    } else {
      measured->energy = Energy{*kernel.energy, measured->energy.value_or(Energy()).error};
    }
  }
  return runs;
}

std::vector<LabelledText> KernelComparison::remarks() const {
  const std::vector<Run> runs = median_runs();
  if (is_a_and_b()) return describe(assess(runs[0]), assess(runs[1]));
  std::vector<LabelledText> lines;
  std::vector<std::vector<std::string_view>> names;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    if (!kernels[i].is_right()) continue;
    for (const LabelledText& line : describe(assess(runs[i]))) {
      const std::size_t place = std::ranges::find(lines, line) - lines.begin();
      if (place == lines.size()) lines.push_back(line);
      names.resize(lines.size());
      names[place].push_back(kernels[i].name);
    }
  }
  for (std::size_t i = 0; i < lines.size(); ++i) {
    if (std::ssize(names[i]) == std::ranges::count_if(kernels, &ComparedKernel::is_right)) continue;
    lines[i].text = fmt::format("{}: {}", fmt::join(names[i], ", "), lines[i].text);
  }
  return lines;
}

std::vector<std::string> KernelComparison::omissions() const {
  std::vector<std::string> lines = describe_absences(median_runs(), "kernel");
  if (is_a_and_b()) return lines;
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    const std::string why = why_not_compared(i);
    if (why.empty() || !kernels[i].is_right()) continue;
    lines.push_back(fmt::format("{} is not compared: {}", kernels[i].name, why));
  }
  return lines;
}

std::string KernelComparison::method() const {
  return rounds < least_pairs
             ? "too few rounds for a ratio of times"
             : fmt::format("{} rounds in random order, compared round by round at 99% confidence",
                           rounds);
}

std::string KernelComparison::title() const {
  std::vector<std::string_view> names(kernels.size());
  std::ranges::transform(kernels, names.begin(), &ComparedKernel::name);
  return fmt::to_string(fmt::join(names, names.size() == 2 ? " against " : ", "));
}

Result<KernelComparison> compare_kernels(
    std::span<const NamedJob> jobs, const ComparisonOptions& options, const RunJob& run_job,
    const std::function<void(const KernelComparison&)>& progress) {
  return Rounds(jobs, run_job).run(options, progress);
}

std::string describe_ratio(const Ratio& ratio, std::string_view quantity) {
  return fmt::format("{} (B/A = {:#.4g}, between {:#.4g} and {:#.4g})",
                     describe_change(ratio, quantity), ratio.value, ratio.low, ratio.high);
}

std::vector<ComparedRow> side_by_side(const KernelComparison& comparison) {
  const std::vector<Run> runs = comparison.median_runs();
  const std::vector<ComparedKernel>& kernels = comparison.kernels;
  const std::size_t baseline = comparison.baseline;
  std::vector<ComparedRow> rows;
  for (const FigureInfo* figure : figures_among(runs)) {
    ComparedRow& row = rows.emplace_back(ComparedRow{figure});
    const std::optional<double> base = figure->value_of(runs[baseline]);
    for (std::size_t i = 0; i < runs.size(); ++i) {
      ComparedFigure cell{figure->value_of(runs[i]), figure_text(*figure, runs[i]),
                          why_absent(*figure, runs[i])};
      if (i != baseline && base && cell.value && kernels[i].is_right()) {
        set_against(cell, *figure, kernels[i], kernels[baseline], *base);
      }
      row.cells.push_back(std::move(cell));
    }
  }
  return rows;
}

}  // namespace wattlab::lab
