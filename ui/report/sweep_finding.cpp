#include <algorithm>

#include "core/base/text.h"
#include "core/record/describe.h"
#include "ui/report/findings.h"
#include "ui/report/wording.h"

namespace wattlab::ui::report {
namespace {

/// The standing of a sweep's points by time or by energy, in words.
struct Placing {
  const lab::Sweep& sweep;
  const lab::Standings& standings;
  std::string_view quantity;
  std::string_view superlative;
  std::optional<lab::Ratio> (*ratio_of)(const lab::Run&, const lab::Run&);

  bool empty() const { return standings.order.empty(); }
  const lab::Run& best() const { return sweep.points[standings.order.front()]; }
  std::string label(std::size_t point) const {
    return brief(label_of(sweep.points[point], sweep.axes));
  }
  std::string best_label() const { return label(standings.order.front()); }
  /// "the fastest", "among the lowest in energy"
  std::string title() const {
    return fmt::format("{}the {}", standings.ties.empty() ? "" : "among ", superlative);
  }

  std::string lag_text(std::size_t point) const {
    const double ratio = ratio_of(best(), sweep.points[point]).value_or(lab::Ratio()).value;
    return fmt::format("{}, takes {}", label(point), ratio_text(ratio, quantity));
  }

  /// How far ahead the best point is, or that it is not.
  std::string lead_text() const {
    const std::vector<std::size_t>& order = standings.order;
    const std::vector<std::size_t>& ties = standings.ties;
    if (order.size() < 2) return {};
    if (ties.size() + 1 == order.size()) {
      return fmt::format("In {} the noise hides any difference between the points.", quantity);
    }
    std::string text =
        ties.empty()
            ? "The next, " + lag_text(order[1])
            : fmt::format(
                  "Within the noise of that {} {}{}", ties.size() == 1 ? "is" : "are",
                  label(ties.front()),
                  ties.size() == 1 ? "" : " and " + counted(ties.size() - 1, "other point"));
    if (order.size() > 2) text += "; the worst, " + lag_text(order.back());
    return text + '.';
  }
};

/// "2 points failed, first block=64: …", or nothing if no point is like that.
template <typename Test>
std::string remark_text(const lab::Sweep& sweep, std::string_view what, Test is_like_that) {
  const auto count = std::ranges::count_if(sweep.points, is_like_that);
  if (count == 0) return {};
  const lab::Run& first = *std::ranges::find_if(sweep.points, is_like_that);
  return sentence(fmt::format("{} {}{} {}: {}", counted(count, "point"), what,
                              count == 1 ? "," : ", first", brief(label_of(first, sweep.axes)),
                              brief(assess(first).remark(), longest_reason)));
}

Sentences troubles_of(const lab::Sweep& sweep) {
  Sentences troubles{
      remark_text(sweep, "failed", [](auto& point) { return point.status != lab::RunStatus::ok; }),
      remark_text(sweep, "had a warning", [](auto& point) {
        return figures_of(point) != nullptr && !assess(point).doubts.empty();
      })};
  if (!sweep.is_complete()) {
    troubles.push_back(fmt::format("The sweep was stopped after {} of {}.", sweep.points.size(),
                                   counted(sweep.planned, "point")));
  }
  return troubles;
}

std::string lowest_energy_text(const lab::Run& lowest, const lab::Run& fastest) {
  const std::string text = "The lowest energy is " + energy_text(lowest);
  const auto energy = energy_ratio(fastest, lowest);
  const auto time = time_ratio(fastest, lowest);
  if (&lowest == &fastest || !energy || !time) return text + '.';
  return fmt::format("{}: {}, for {}.", text, ratio_text(energy->value, "energy", "the fastest"),
                     ratio_text(time->value, "time"));
}

std::string unranked_text(const lab::Sweep& sweep, const lab::Ranking& ranking) {
  const std::vector<std::size_t>& order = ranking.time.order;
  if (order.empty()) return "Each was launched once, and none was timed.";
  const auto time_at = [&](std::size_t index) {
    const lab::Run& point = sweep.points[index];
    return fmt::format("{} at {}", with_error(point.measurement->time),
                       brief(label_of(point, sweep.axes)));
  };
  return fmt::format("A launch takes from {} to {}. {}", time_at(order.front()),
                     time_at(order.back()),
                     ranking.energy.order.empty() ? no_energy_text(sweep.no_energy) : "");
}

void add_line(Conclusion& to, Sentences sentences) {
  const QString line = finding({}, std::move(sentences)).detail;
  if (!line.isEmpty()) to.detail += '\n' + line;
}

}  // namespace

Conclusion sweep_finding(const session::StoredSweep& stored) {
  const lab::Sweep& sweep = stored.sweep;
  const std::string subject =
      fmt::format("In the sweep of {} on {}", brief(stored.name, 60), brief(sweep.device.id));
  Sentences troubles = troubles_of(sweep);
  const lab::Ranking ranking = lab::rank(sweep.points);
  const Placing times{sweep, ranking.time, "time", "fastest", lab::time_ratio};
  const std::size_t failures = sweep.count_failures();
  if (failures == sweep.points.size())
    return finding(subject + ", no point worked.", troubles, Tone::bad);
  for (const std::string& note : notes_on(sweep))
    troubles.push_back(sentence(brief(note, longest_reason)));
  if (!ranking.time.best()) {
    troubles.insert(troubles.begin(), unranked_text(sweep, ranking));
    return finding(fmt::format("{}, {} of {} worked.", subject, sweep.points.size() - failures,
                               counted(sweep.points.size(), "point")),
                   troubles, failures > 0 ? Tone::bad : Tone::accent);
  }
  const Placing energies{sweep, ranking.energy, "energy", "lowest in energy", lab::energy_ratio};
  const lab::Run& fastest = times.best();

  std::string lead = fmt::format("{}, {} is {}", subject, times.best_label(), times.title());
  if (!energies.empty()) {
    const bool is_same = &energies.best() == &times.best();
    lead += " and " + (is_same ? "" : energies.best_label() + " is ") + energies.title();
  }
  Conclusion found = finding(lead + '.', {fmt::format("The fastest of {} takes {} a launch.",
                                                      counted(sweep.points.size(), "point"),
                                                      with_error(fastest.measurement->time)),
                                          times.lead_text()});
  add_line(found, energies.empty() ? Sentences{no_energy_text(sweep.no_energy)}
                                   : Sentences{lowest_energy_text(energies.best(), fastest),
                                               energies.lead_text()});
  add_line(found, std::move(troubles));
  return found;
}

}  // namespace wattlab::ui::report
