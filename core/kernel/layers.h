#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/units.h"

namespace wattlab {

/// What the Neural Engine's users report of an op.
enum class AneStatus { unknown, runs, fails };

std::string_view to_string(AneStatus status);

/// The least and the greatest of some finite values.
struct ValueRange {
  double min = 0;
  double max = 0;
};

/// What one op of a model did in a profiled run.
struct Layer {
  /// Of its output.
  std::string name;
  std::string op;
  int line = 0;
  Seconds time{};
  /// Most of `time` is its share of a loop that it is fused into with other ops.
  bool is_fused = false;
  /// Empty if no value is finite.
  std::optional<ValueRange> range;
  /// Infinities and NaNs.
  std::uint64_t nonfinite = 0;
  /// The same two for the model in f32.
  std::optional<ValueRange> range_in_f32;
  std::uint64_t nonfinite_in_f32 = 0;
  /// ‖got − f32‖ ÷ ‖f32‖. It is infinite where only one of the two has an infinity or a NaN.
  double drift = 0;
  /// The drift is that of an even sample of the elements.
  bool is_sampled = false;
  AneStatus ane = AneStatus::unknown;
  std::string ane_source;

  bool overflows() const { return nonfinite > nonfinite_in_f32; }
  /// "conv 'y'"
  std::string label() const;
};

/// The drift from which an op is named. Rounding to fp16 once gives about 0.0002.
inline constexpr double notable_drift = 0.01;

struct LayerProfile {
  /// In the model's order.
  std::vector<Layer> layers;

  Seconds total_time() const;
  /// Null if there is none.
  const Layer* costliest() const;
  const Layer* first_overflow() const;
  const Layer* first_drift() const;
};

/// "mul 'y' is the first op to overflow fp16: …", with no full stop.
std::string describe_overflow(const Layer& layer);
/// One sentence, on the costliest op and the first that overflows or drifts.
std::string summarize(const LayerProfile& profile);
/// "0.023%", "12%", "∞".
std::string format_drift(double drift);

}  // namespace wattlab
