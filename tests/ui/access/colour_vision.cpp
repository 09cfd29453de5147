#include "tests/ui/access/colour_vision.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace wattlab::testing {
namespace {

using Triple = std::array<double, 3>;
using Matrix = std::array<Triple, 3>;

/// On linear RGB. The deficiencies are at full severity, from Machado, Oliveira and Fernandes,
/// 2009.
constexpr std::array<Matrix, 4> visions{{
    {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}},
    {{{0.152286, 1.052583, -0.204868},
      {0.114503, 0.786281, 0.099216},
      {-0.003882, -0.048116, 1.051998}}},
    {{{0.367322, 0.860646, -0.227968},
      {0.280085, 0.672501, 0.047413},
      {-0.011820, 0.042940, 0.968881}}},
    {{{1.255528, -0.076749, -0.178779},
      {-0.078411, 0.930809, 0.147602},
      {0.004733, 0.691367, 0.303900}}},
}};
/// With each row scaled so that white gives 1.
constexpr Matrix to_xyz{
    {{0.4339, 0.3762, 0.1899}, {0.2126, 0.7152, 0.0722}, {0.0177, 0.1095, 0.8728}}};

Triple linear(const QColor& colour) {
  Triple light{colour.redF(), colour.greenF(), colour.blueF()};
  for (double& each : light)
    each = each <= 0.04045 ? each / 12.92 : std::pow((each + 0.055) / 1.055, 2.4);
  return light;
}

Triple times(const Matrix& matrix, const Triple& light) {
  Triple product{};
  std::ranges::transform(matrix, product.begin(), [&](const Triple& row) {
    return std::clamp(row[0] * light[0] + row[1] * light[1] + row[2] * light[2], 0.0, 1.0);
  });
  return product;
}

Triple to_lab(const Triple& light) {
  Triple xyz = times(to_xyz, light);
  for (double& each : xyz) each = each > 0.008856 ? std::cbrt(each) : 7.787 * each + 16.0 / 116;
  return {116 * xyz[1] - 16, 500 * (xyz[0] - xyz[1]), 200 * (xyz[1] - xyz[2])};
}

}  // namespace

double contrast_ratio(const QColor& a, const QColor& b) {
  const double ratio = (times(to_xyz, linear(a))[1] + 0.05) / (times(to_xyz, linear(b))[1] + 0.05);
  return std::max(ratio, 1 / ratio);
}

double least_difference(const QColor& a, const QColor& b) {
  double least = HUGE_VAL;
  for (const Matrix& vision : visions) {
    const Triple first = to_lab(times(vision, linear(a)));
    const Triple second = to_lab(times(vision, linear(b)));
    least = std::min(least,
                     std::hypot(first[0] - second[0], first[1] - second[1], first[2] - second[2]));
  }
  return least;
}

}  // namespace wattlab::testing
