#pragma once

#include <QString>
#include <vector>

#include "core/tensor/pyramid.h"

namespace wattlab::ui {

/// "1,048,576"
QString count_text(std::size_t count);
/// "[2, 5]"
QString place_text(const Values& values, std::size_t index);
/// "[2, 5] = 0.25", with what was expected if it is wrong.
QString element_text(const Values& values, std::size_t index);
/// With enough digits to tell it from a value `step` away.
QString value_text(double value, double step);

struct Tick {
  double value = 0;
  QString label;
};
/// About `count` round values within a range, and no closer than `least_step`.
std::vector<Tick> ticks_within(const Extent& range, int count, double least_step = 0);

}  // namespace wattlab::ui
