#include "core/measure/statistics.h"

#include <algorithm>
#include <cmath>

namespace wattlab::lab {
namespace {

template <typename T>
T quantile(const std::vector<T>& sorted, double fraction) {
  const double place = fraction * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<std::size_t>(place);
  const std::size_t above = std::min(below + 1, sorted.size() - 1);
  return sorted[below] + (sorted[above] - sorted[below]) * (place - std::floor(place));
}

/// The number of samples below the median is binomial. Gives how many may be dropped from each end
/// so that the rest still hold the median with 95% confidence.
std::optional<std::size_t> droppable_samples(std::size_t count) {
  constexpr double tail = 0.025;
  const auto n = static_cast<double>(count);
  std::optional<std::size_t> dropped;
  double log_term = -n * std::log(2.0);
  double sum = 0;
  for (std::size_t k = 0; (sum += std::exp(log_term)) <= tail; ++k) {
    dropped = k;
    log_term += std::log((n - static_cast<double>(k)) / static_cast<double>(k + 1));
  }
  return dropped;
}

/// The same for the pairwise means of `count` values, at 99%, from the exact distribution of the
/// signed-rank sum.
std::size_t droppable_means(std::size_t count) {
  constexpr double tail = 0.005;
  std::vector<double> chance(count * (count + 1) / 4 + 1);
  chance[0] = 1;
  for (std::size_t rank = 1; rank <= count; ++rank) {
    for (std::size_t sum = chance.size(); sum-- > 0;) {
      chance[sum] = (chance[sum] + (sum >= rank ? chance[sum - rank] : 0)) / 2;
    }
  }
  std::size_t dropped = 0;
  for (double sum = chance[0]; (sum += chance[dropped + 1]) <= tail;) ++dropped;
  return dropped;
}

std::vector<Seconds> thinned(const std::vector<Seconds>& sorted) {
  constexpr std::size_t most = 500;
  if (sorted.size() <= most) return sorted;
  std::vector<Seconds> kept(most);
  for (std::size_t i = 0; i < most; ++i) kept[i] = sorted[i * (sorted.size() - 1) / (most - 1)];
  return kept;
}

}  // namespace

Timing summarize(std::vector<Seconds> samples, int batch) {
  std::ranges::sort(samples);
  Timing timing{.median = quantile(samples, 0.5),
                .min = samples.front(),
                .samples = static_cast<int>(samples.size()),
                .max = samples.back(),
                .quartiles = TimeInterval{quantile(samples, 0.25), quantile(samples, 0.75)},
                .batch = batch,
                .distribution = thinned(samples)};
  if (const auto dropped = droppable_samples(samples.size())) {
    timing.interval = {samples[*dropped], samples[samples.size() - 1 - *dropped]};
  }
  return timing;
}

std::optional<Ratio> paired_ratio(std::span<const double> a, std::span<const double> b) {
  if (a.size() != b.size() || a.size() < least_pairs) return std::nullopt;
  std::vector<double> logs;
  std::vector<double> means;
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (!(a[i] > 0 && b[i] > 0)) return std::nullopt;
    logs.push_back(std::log(b[i] / a[i]));
    for (const double other : logs) means.push_back((other + logs.back()) / 2);
  }
  std::ranges::sort(means);
  const std::size_t dropped = droppable_means(logs.size());
  return Ratio{std::exp(quantile(means, 0.5)), std::exp(means[dropped]),
               std::exp(means[means.size() - 1 - dropped])};
}

}  // namespace wattlab::lab
