#include <algorithm>

#include "core/base/text.h"
#include "core/lab/study/ties.h"
#include "ui/report/findings.h"
#include "ui/report/wording.h"

namespace wattlab::ui::report {
namespace {

/// Time or energy, as points are judged by it.
struct Yardstick {
  std::string_view quantity;
  std::string_view best;
  std::optional<double> (*value)(const lab::PointFigures&);
  bool (*ties)(const lab::PointFigures& point, const lab::PointFigures& best);
};

constexpr Yardstick by_time{
    "time", "fastest",
    [](const lab::PointFigures& figures) { return std::optional(figures.time.count()); },
    lab::ties_in_time};
constexpr Yardstick by_energy{"energy", "thriftiest",
                              [](const lab::PointFigures& figures) {
                                return figures.energy ? std::optional(figures.energy->value)
                                                      : std::nullopt;
                              },
                              lab::ties_in_energy};

/// The points that a yardstick can judge, the best first.
class Standings {
 public:
  Standings(const lab::Sweep& sweep, const Yardstick& yardstick)
      : axes_(sweep.axes), yardstick_(yardstick) {
    for (const lab::SweepPoint& point : sweep.points) {
      if (point.figures && yardstick.value(*point.figures)) points_.push_back(&point);
    }
    // Equals fall as in lab::rank, which the charts and the command line use.
    std::ranges::sort(points_, {}, [&](const lab::SweepPoint* point) {
      const lab::PointFigures& figures = *point->figures;
      return std::tuple(*yardstick.value(figures), figures.time, figures.energy.value_or(Joules()),
                        point);
    });
    for (std::size_t place = 1; place < points_.size(); ++place) {
      if (yardstick.ties(*points_[place]->figures, *best().figures))
        tied_.push_back(points_[place]);
    }
  }

  bool empty() const { return points_.empty(); }
  const lab::SweepPoint& best() const { return *points_.front(); }
  std::string best_label() const { return label(best()); }

  /// "the fastest", "among the thriftiest"
  std::string title() const {
    return fmt::format("{}the {}", tied_.empty() ? "" : "among ", yardstick_.best);
  }

  /// How far ahead the best point is, or that it is not.
  std::string lead_text() const {
    if (points_.size() < 2) return {};
    if (tied_.size() + 1 == points_.size()) {
      return fmt::format("In {} the noise hides any difference between the points.",
                         yardstick_.quantity);
    }
    std::string text =
        tied_.empty()
            ? "The next, " + lag_text(*points_[1])
            : fmt::format(
                  "Within the noise of that {} {}{}", tied_.size() == 1 ? "is" : "are",
                  label(*tied_.front()),
                  tied_.size() == 1 ? "" : " and " + counted(tied_.size() - 1, "other point"));
    if (points_.size() > 2) text += "; the worst, " + lag_text(*points_.back());
    return text + '.';
  }

 private:
  std::string label(const lab::SweepPoint& point) const { return brief(label_of(point, axes_)); }

  std::string lag_text(const lab::SweepPoint& point) const {
    const double ratio = *yardstick_.value(*point.figures) / *yardstick_.value(*best().figures);
    return fmt::format("{}, takes {}", label(point), ratio_text(ratio, yardstick_.quantity));
  }

  std::span<const lab::SweepAxis> axes_;
  Yardstick yardstick_;
  std::vector<const lab::SweepPoint*> points_;
  /// Those within the noise of the best.
  std::vector<const lab::SweepPoint*> tied_;
};

/// "2 points failed, first block=64: …", or nothing if no point is like that.
template <typename Test>
std::string remark_text(const lab::Sweep& sweep, std::string_view what, Test is_like_that) {
  const auto count = std::ranges::count_if(sweep.points, is_like_that);
  if (count == 0) return {};
  const lab::SweepPoint& first = *std::ranges::find_if(sweep.points, is_like_that);
  return sentence(fmt::format("{} {}{} {}: {}", counted(count, "point"), what,
                              count == 1 ? "," : ", first", brief(label_of(first, sweep.axes)),
                              brief(first.remark, longest_reason)));
}

Sentences troubles_of(const lab::Sweep& sweep) {
  Sentences troubles{remark_text(sweep, "failed", [](auto& point) { return !point.figures; }),
                     remark_text(sweep, "had a warning", [](auto& point) {
                       return point.figures && !point.remark.empty();
                     })};
  if (!sweep.is_complete()) {
    troubles.push_back(fmt::format("The sweep was stopped after {} of {}.", sweep.points.size(),
                                   counted(sweep.planned, "point")));
  }
  return troubles;
}

std::string thriftiest_text(const lab::PointFigures& thriftiest, const lab::PointFigures& fastest) {
  const std::string text = "The thriftiest uses " + energy_text(thriftiest);
  if (&thriftiest == &fastest || !fastest.energy) return text + '.';
  return fmt::format("{}: {}, for {}.", text,
                     ratio_text(*thriftiest.energy / *fastest.energy, "energy", "the fastest"),
                     ratio_text(thriftiest.time / fastest.time, "time"));
}

void add_line(Finding& to, Sentences sentences) {
  const QString line = finding({}, std::move(sentences)).detail;
  if (!line.isEmpty()) to.detail += '\n' + line;
}

}  // namespace

Finding sweep_finding(const session::StoredSweep& stored) {
  const lab::Sweep& sweep = stored.sweep;
  const std::string subject =
      fmt::format("In the sweep of {} on {}", brief(stored.name, 60), brief(sweep.device.id));
  Sentences troubles = troubles_of(sweep);
  const Standings times(sweep, by_time);
  if (times.empty()) return finding(subject + ", no point worked.", troubles, Tone::bad);
  const Standings energies(sweep, by_energy);
  const lab::PointFigures& fastest = *times.best().figures;

  std::string lead = fmt::format("{}, {} is {}", subject, times.best_label(), times.title());
  if (!energies.empty()) {
    const bool is_same = &energies.best() == &times.best();
    lead += " and " + (is_same ? "" : energies.best_label() + " is ") + energies.title();
  }
  Finding found =
      finding(lead + '.', {fmt::format("The fastest of {} takes {} a launch.",
                                       counted(sweep.points.size(), "point"), time_text(fastest)),
                           times.lead_text()});
  add_line(found, energies.empty() ? Sentences{no_energy_text(sweep.no_energy)}
                                   : Sentences{thriftiest_text(*energies.best().figures, fastest),
                                               energies.lead_text()});
  if (!times.best().checked) troubles.insert(troubles.begin(), "The answers were not checked.");
  add_line(found, std::move(troubles));
  return found;
}

}  // namespace wattlab::ui::report
