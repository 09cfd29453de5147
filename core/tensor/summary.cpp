#include "core/tensor/summary.h"

#include <cmath>

namespace wattlab {
namespace {

/// Gathers the mean and the squared distances from it a stretch at a time, by Chan's formula, which
/// keeps its digits where the spread is small beside the mean.
class Moments {
 public:
  void add(std::span<const double> finite) {
    if (finite.empty()) return;
    const auto more = static_cast<double>(finite.size());
    const double shift = finite.front();
    double sum = 0;
    double squares = 0;
    for (const double value : finite) {
      sum += value - shift;
      squares += (value - shift) * (value - shift);
    }
    const double apart = shift + sum / more - mean_;
    const double share = more / (count_ + more);
    squares_ += squares - sum * sum / more + apart * count_ * share * apart;
    mean_ += apart * share;
    count_ += more;
  }

  double mean() const { return mean_; }
  double deviation() const { return count_ > 0 ? std::sqrt(std::max(squares_, 0.0) / count_) : 0; }

 private:
  double count_ = 0;
  double mean_ = 0;
  double squares_ = 0;
};

/// Follows one half of the work that `whole` follows.
Watch half_of(const Watch& whole, double start) {
  if (!whole.progress) return whole;
  return {whole.stop, [&whole, start](double fraction) { whole.progress(start + fraction / 2); }};
}

Distribution empty_bins(const Extent& extent, const Slice& slice) {
  // Many bins for few values would show only noise.
  const std::size_t most_bins = std::clamp<std::size_t>(2 * square_width(slice.size()), 32, 128);
  const bool integers = slice.values().are_integers();
  if (!extent.has_finite()) return {extent};
  if (!integers || std::max(-extent.low, extent.high) >= 0x1p52) {
    return {extent, 0, std::vector<std::size_t>(extent.low < extent.high ? most_bins : 1)};
  }
  // Bins that held unequal numbers of integers would show a comb that is not in the data.
  const double span = extent.high - extent.low + 1;
  const double each = std::ceil(span / most_bins);
  const double count = std::ceil(span / each);
  Distribution distribution{extent, each, std::vector<std::size_t>(std::lround(count))};
  distribution.range.low -= 0.5;
  distribution.range.high = distribution.range.low + count * each;
  return distribution;
}

}  // namespace

std::optional<Summary> summarize(const Slice& slice, const Watch& watch) {
  Summary summary{.count = slice.size()};
  Moments moments;
  std::vector<double> finite;
  const bool whole = scan(slice, watch, [&](std::size_t position, std::span<const double> values) {
    const auto index_of = [&](auto found) {
      return slice.index_at(position + (found - values.begin()));
    };
    Extent extent;
    extent.add(values);
    if (extent.low < summary.extent.low) {
      summary.least_at = index_of(std::ranges::find(values, extent.low));
    }
    if (extent.high > summary.extent.high) {
      summary.greatest_at = index_of(std::ranges::find(values, extent.high));
    }
    summary.extent.add(extent);
    summary.zeros += std::ranges::count(values, 0.0);
    if (!extent.has_special()) return moments.add(values);
    finite.clear();
    for (auto value = values.begin(); value != values.end(); ++value) {
      if (std::isfinite(*value)) {
        finite.push_back(*value);
        continue;
      }
      ++(std::isnan(*value) ? summary.nans : summary.infinities);
      if (!summary.not_finite_at) summary.not_finite_at = index_of(value);
    }
    moments.add(finite);
  });
  if (!whole) return std::nullopt;
  summary.mean = moments.mean();
  summary.deviation = moments.deviation();
  return summary;
}

std::optional<Distribution> distribute(const Slice& slice, const Watch& watch) {
  Extent extent;
  const auto widen = [&](std::size_t, std::span<const double> values) { extent.add(values); };
  if (!scan(slice, half_of(watch, 0), widen)) return std::nullopt;
  Distribution distribution = empty_bins(extent, slice);
  const auto count = [&, range = distribution.range, bins = std::ssize(distribution.bins)](
                         std::size_t, std::span<const double> values) {
    for (const double value : values) {
      if (!std::isfinite(value)) continue;
      const auto bin = static_cast<std::ptrdiff_t>(range.share_of(value) * bins);
      ++distribution.bins[std::min(bin, bins - 1)];
    }
  };
  if (!scan(slice, half_of(watch, 0.5), count)) return std::nullopt;
  return distribution;
}

std::optional<std::size_t> find_mismatch(const Values& values, std::size_t from,
                                         Direction direction, const Watch& watch) {
  constexpr std::size_t stretch = 2048;
  const Values errors = values.as(Shown::error);
  const std::size_t size = values.got.size();
  const bool forwards = direction == Direction::forwards;
  std::vector<double> buffer;
  // The search goes on from between two elements.
  std::size_t edge = forwards ? from + 1 : from;
  for (std::size_t done = 0; done < size && watch.goes_on(done, size); done += buffer.size()) {
    if (edge == (forwards ? size : 0)) edge = size - edge;
    buffer.resize(std::min(stretch, forwards ? size - edge : edge));
    const std::size_t first = forwards ? edge : edge - buffer.size();
    errors.read(first, 1, buffer);
    for (std::size_t step = 0; step < buffer.size(); ++step) {
      const std::size_t at = forwards ? step : buffer.size() - 1 - step;
      if (buffer[at] != 0) return first + at;
    }
    edge = forwards ? first + buffer.size() : first;
  }
  return std::nullopt;
}

}  // namespace wattlab
