#pragma once

#include <QRgb>

#include "ui/data/zoom_canvas.h"

namespace wattlab::ui {

/// None of them is near a colour of the ramp.
inline constexpr QRgb nan_colour = 0xFF00E5FF;
inline constexpr QRgb plus_infinity_colour = 0xFF1FA83C;
inline constexpr QRgb minus_infinity_colour = 0xFF2F6BFF;

/// From 0 to 1: black through purple and orange to pale yellow, rising steadily in lightness.
QRgb ramp(double share);

/// Where values lie on the ramp.
class ColourScale {
 public:
  /// A logarithmic scale is of log(1 + |value|) with the value's sign, and takes in 0.
  /// Differences are coloured by their size, so that none is black whatever the others' signs.
  ColourScale(const Pyramid& layer, bool logarithmic);

  bool ignores_sign() const { return ignores_sign_; }
  /// Of a cell's two extremes, the one to show.
  double most_telling(const Extent& cell) const;

  double share_of(double value) const { return range_.share_of(warp(value)); }
  double value_at(double share) const;

 private:
  double warp(double value) const;

  bool logarithmic_;
  bool ignores_sign_;
  Extent range_;
  double middle_ = 0;
};

/// One layer goes on the ramp, where a cell takes the extreme that is further from the middle.
/// Three or four are red, green and blue. With `logarithmic`, a fourth is the count that they sum.
QImage colour_region(const Layers& layers, const Region& region, bool logarithmic,
                     const std::stop_token& stop);

}  // namespace wattlab::ui
