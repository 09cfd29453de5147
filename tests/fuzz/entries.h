#pragma once

#include <span>
#include <string_view>

#include "core/base/result.h"

namespace wattlab::fuzz {

/// A parser, and what is done with whatever it accepts.
struct Entry {
  std::string_view name;
  /// Refusing the input is a success. A failure is a promise broken, such as printed text that
  /// cannot be read again.
  Status (*feed)(std::string_view input);
};

std::span<const Entry> entries();

}  // namespace wattlab::fuzz
