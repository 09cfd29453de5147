#include "core/jit/mil/value_stats.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "core/tensor/doubles.h"

// These run over every value of a model, twice, so f32 goes in blocks of vectors. A block that has
// anything unusual in it is done again one element at a time.

namespace wattlab::jit {
namespace {

constexpr std::size_t lanes = 16;
constexpr std::size_t block = 32 * lanes;
using Floats [[gnu::vector_size(lanes * sizeof(float))]] = float;

bool add_finite_block(const std::byte* values, Spread& spread) {
  Floats low;
  std::memcpy(&low, values, sizeof low);
  Floats high = low;
  Floats sum{};
  for (std::size_t at = 0; at < block; at += lanes) {
    Floats x;
    std::memcpy(&x, values + at * sizeof(float), sizeof x);
    low = low < x ? low : x;
    high = high > x ? high : x;
    sum += x;
  }
  float total = 0;
  for (std::size_t lane = 0; lane < lanes; ++lane) total += sum[lane];
  if (!std::isfinite(total)) return false;
  spread.add({__builtin_reduce_min(low), __builtin_reduce_max(high)});
  return true;
}

bool add_ordinary_block(const float* got, const float* want, Distance& distance) {
  // Below this, the square of a small error is lost in f32.
  constexpr double least_size = 1e-16;
  Floats errors{};
  Floats sizes{};
  for (std::size_t at = 0; at < block; at += lanes) {
    Floats x;
    Floats y;
    std::memcpy(&x, got + at, sizeof x);
    std::memcpy(&y, want + at, sizeof y);
    errors += (x - y) * (x - y);
    sizes += y * y;
  }
  Distance own;
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    own = {own.squared_error + errors[lane], own.squared_size + sizes[lane]};
  }
  if (!std::isfinite(own.squared_error + own.squared_size) || own.squared_size < least_size) {
    return false;
  }
  distance = {distance.squared_error + own.squared_error, distance.squared_size + own.squared_size};
  return true;
}

}  // namespace

void Spread::add(const Spread& more) {
  *this = {std::min(min, more.min), std::max(max, more.max), nonfinite + more.nonfinite};
}

Spread spread_of(const Tensor& values) {
  Spread spread;
  std::array<double, block> buffer{};
  const std::size_t size = values.size();
  const std::size_t width = size_of(values.type());
  for (std::size_t first = 0; first < size; first += block) {
    const std::byte* start = &values.bytes()[first * width];
    const auto wide = std::span(buffer).first(std::min(block, size - first));
    const bool is_whole = values.type() == ElementType::f32 && wide.size() == block;
    if (is_whole && add_finite_block(start, spread)) continue;
    load_doubles(values.type(), start, wide);
    for (const double x : wide)
      spread.add(std::isfinite(x) ? Spread{x, x} : Spread{.nonfinite = 1});
  }
  return spread;
}

Distance distance_of(std::span<const float> got, std::span<const float> want) {
  Distance distance;
  for (std::size_t first = 0; first < want.size(); first += block) {
    const std::size_t end = std::min(first + block, want.size());
    if (end - first == block && add_ordinary_block(&got[first], &want[first], distance)) continue;
    for (std::size_t i = first; i < end; ++i) {
      const double x = got[i];
      const double y = want[i];
      if (std::isfinite(y)) distance.squared_size += y * y;
      if (std::isfinite(x) && std::isfinite(y)) {
        distance.squared_error += (x - y) * (x - y);
      } else if (x != y && !(std::isnan(x) && std::isnan(y))) {
        distance.squared_error = HUGE_VAL;
      }
    }
  }
  return distance;
}

}  // namespace wattlab::jit
