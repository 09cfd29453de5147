#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace wattlab::mil {

/// An M-series chip: generation 4 and variant "Pro" for an Apple M4 Pro.
struct Chip {
  int generation = 0;
  std::string variant;

  bool operator==(const Chip&) const = default;
};

/// From a brand string; empty for any other processor.
std::optional<Chip> parse_chip(std::string_view brand);

/// The MIL that a chip's compiler takes.
struct Dialect {
  std::string_view version;
  std::string_view opset;
};

enum class WeightSource { blob, input };

/// With no chip, the dialect that every chip takes.
Dialect dialect_for(const std::optional<Chip>& chip, WeightSource weights);
/// The versions to try, in turn, after one that does not compile.
std::vector<std::string_view> fallback_versions(const std::optional<Chip>& chip);

}  // namespace wattlab::mil
