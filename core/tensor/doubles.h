#pragma once

#include "core/tensor/element.h"

namespace wattlab {

/// As `load_element` and `to_double`, for as many elements as `into` takes.
void load_doubles(ElementType type, const std::byte* from, std::span<double> into);
/// As `store_element`, for many values. For an integer type they must be within ±2⁶³.
void store_doubles(ElementType type, std::byte* to, std::span<const double> values);

}  // namespace wattlab
