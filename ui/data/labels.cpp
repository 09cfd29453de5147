#include "ui/data/labels.h"

#include <QLocale>
#include <cmath>

#include "ui/common/theme.h"

namespace wattlab::ui {

QString count_text(std::size_t count) {
  return QLocale(QLocale::English).toString(static_cast<qulonglong>(count));
}

QString place_text(const Values& values, std::size_t index) {
  return to_qt(format_shape(coordinates(values.shape(), index)));
}

QString element_text(const Values& values, std::size_t index) {
  QString text = to_qt(values.text(index));
  if (!values.shape().empty()) text.prepend(place_text(values, index) + " = ");
  if (values.shown == Shown::got && values.is_wrong(index)) {
    text += "  ✗ expected " + to_qt(values.as(Shown::expected).text(index));
  }
  return text;
}

QString value_text(double value, double step) {
  constexpr double most_written_out = 1e11;
  if (step >= 1 && std::abs(value) < most_written_out) {
    return QString::number(std::llround(value));
  }
  const double digits = value != 0 && step > 0 ? std::log10(std::abs(value) / step) + 2 : 6;
  return QString::number(value, 'g', static_cast<int>(std::clamp(digits, 3.0, 16.0)));
}

std::vector<Tick> ticks_within(const Extent& range, int count, double least_step) {
  if (!range.has_finite()) return {};
  count = std::max(count, 2);
  const double rough = std::max(range.high / count - range.low / count, least_step);
  const double power = std::pow(10.0, std::floor(std::log10(rough)));
  const double ratio = rough / power;
  const double step = power * (ratio <= 1 ? 1 : (ratio <= 2 ? 2 : (ratio <= 5 ? 5 : 10)));
  std::vector<Tick> ticks;
  for (int nth = 0; nth <= count && std::isnormal(step); ++nth) {
    const double value = (std::ceil(range.low / step) + nth) * step;
    if (value <= range.high) ticks.push_back({value, value_text(value, step)});
  }
  if (ticks.empty() && least_step == 0) ticks.push_back({range.low, value_text(range.low, 0)});
  return ticks;
}

}  // namespace wattlab::ui
