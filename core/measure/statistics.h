#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/record/measurement.h"
#include "core/record/ratio.h"

namespace wattlab::lab {

/// `samples` must not be empty.
Timing summarize(std::vector<Seconds> samples, int batch);

/// Fewer pairs cannot reach 99% confidence.
inline constexpr int least_pairs = 8;
inline constexpr int most_pairs = 500;

/// The Hodges-Lehmann estimate and Wilcoxon's signed-rank interval at 99%, which assume no shape of
/// the noise. Empty unless there are enough pairs and every value is positive.
std::optional<Ratio> paired_ratio(std::span<const double> a, std::span<const double> b);

}  // namespace wattlab::lab
