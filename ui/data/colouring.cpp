#include "ui/data/colouring.h"

#include <array>
#include <cmath>

#include "ui/common/theme.h"

namespace wattlab::ui {
namespace {

int level(double share) { return share > 0 ? qRound(255 * std::min(share, 1.0)) : 0; }

std::array<QRgb, 256> make_ramp() {
  // Samples of the magma colour map.
  constexpr std::array<QRgb, 9> stops{0x000004, 0x1D1147, 0x51127C, 0x832681, 0xB73779,
                                      0xE75263, 0xFC8961, 0xFEC488, 0xFCFDBF};
  std::array<QRgb, 256> colours{};
  for (std::size_t nth = 0; nth < colours.size(); ++nth) {
    const double place = static_cast<double>(nth) / 255 * (stops.size() - 1);
    const auto low = std::min(static_cast<std::size_t>(place), stops.size() - 2);
    colours[nth] = blend(stops[low], stops[low + 1], place - static_cast<double>(low)).rgb();
  }
  return colours;
}

/// Clear for a cell with no element.
QRgb special_colour(const Extent& cell) {
  if (cell.nan) return nan_colour;
  return cell.plus_infinity ? plus_infinity_colour
                            : (cell.minus_infinity ? minus_infinity_colour : 0);
}

double further_from(double middle, const Extent& cell) {
  return cell.high - middle >= middle - cell.low ? cell.high : cell.low;
}

class Colourist {
 public:
  Colourist(const Layers& layers, bool logarithmic)
      : counted_(logarithmic && layers.size() == 4), scale_(layers[counted_ ? 3 : 0], logarithmic) {
    if (layers.size() == 1) return;
    for (int channel = 0; channel < 3; ++channel) {
      brightest_ = std::max(brightest_, layers[channel].extent().high);
    }
    if (layers[0].slice().values().got.type() == ElementType::u8) brightest_ = 255;
  }

  QRgb of_value(const Extent& cell) const {
    if (cell.has_special() || !cell.has_finite()) return special_colour(cell);
    return ramp(scale_.share_of(scale_.most_telling(cell)));
  }

  /// The channels' cells are `apart` from each other.
  QRgb of_channels(const Extent* red, std::size_t apart) const {
    std::array<double, 3> light{};
    for (std::size_t channel = 0; channel < light.size(); ++channel) {
      const Extent& cell = red[channel * apart];
      if (cell.has_special() || !cell.has_finite()) return special_colour(cell);
      light[channel] = counted_ ? cell.high : further_from(brightest_ / 2, cell);
    }
    double factor = 1 / brightest_;
    if (counted_) {
      // The sums give the hue, and the logarithm of the count the brightness.
      constexpr double gamma = 1.4;
      factor = std::pow(scale_.share_of(red[3 * apart].high), 1 / gamma) / std::ranges::max(light);
    }
    return qRgb(level(light[0] * factor), level(light[1] * factor), level(light[2] * factor));
  }

 private:
  bool counted_;
  ColourScale scale_;
  double brightest_ = 0;
};

}  // namespace

QRgb ramp(double share) {
  static const std::array<QRgb, 256> colours = make_ramp();
  return colours[level(share)];
}

ColourScale::ColourScale(const Pyramid& layer, bool logarithmic)
    : logarithmic_(logarithmic),
      ignores_sign_(layer.slice().values().shown == Shown::difference),
      range_{warp(layer.extent().low), warp(layer.extent().high)} {
  if (logarithmic || !range_.has_finite()) range_.add(Extent{0, 0});
  if (ignores_sign_) range_ = {0, std::max(-range_.low, range_.high)};
  // Nothing but zeros is black.
  if (range_.low == 0 && range_.high == 0) range_.high = warp(1);
  middle_ = value_at(0.5);
}

double ColourScale::most_telling(const Extent& cell) const {
  return ignores_sign_ ? std::max(-cell.low, cell.high) : further_from(middle_, cell);
}

double ColourScale::warp(double value) const {
  return logarithmic_ ? std::copysign(std::log1p(std::abs(value)), value) : value;
}

double ColourScale::value_at(double share) const {
  const double warped = range_.at_share(share);
  return logarithmic_ ? std::copysign(std::expm1(std::abs(warped)), warped) : warped;
}

QImage colour_region(const Layers& layers, const Region& region, bool logarithmic,
                     const std::stop_token& stop) {
  const Colourist colourist(layers, logarithmic);
  const auto width = static_cast<std::size_t>(region.cells.width());
  QImage image(region.cells, QImage::Format_ARGB32_Premultiplied);
  std::vector<Extent> cells(width * layers.size());
  for (int y = 0; y < image.height() && !stop.stop_requested(); ++y) {
    for (std::size_t layer = 0; layer < layers.size(); ++layer) {
      layers[layer].reduce(region.rows.part(y, image.height()), region.columns,
                           std::span(cells).subspan(layer * width, width));
    }
    auto* row = reinterpret_cast<QRgb*>(image.scanLine(y));
    for (std::size_t x = 0; x < width; ++x) {
      row[x] = layers.size() == 1 ? colourist.of_value(cells[x])
                                  : colourist.of_channels(&cells[x], width);
    }
  }
  return image;
}

}  // namespace wattlab::ui
