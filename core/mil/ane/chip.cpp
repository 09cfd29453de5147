#include "core/mil/ane/chip.h"

#include "core/base/text.h"

namespace wattlab::mil {

std::optional<Chip> parse_chip(std::string_view brand) {
  constexpr std::string_view prefix = "Apple M";
  brand = trim(brand);
  if (!brand.starts_with(prefix)) return std::nullopt;
  brand.remove_prefix(prefix.size());
  const std::string_view number = brand.substr(0, brand.find(' '));
  const auto generation = parse_integer<int>(number);
  if (!generation || *generation < 1) return std::nullopt;
  return Chip{*generation, std::string(trim(brand.substr(number.size())))};
}

Dialect dialect_for(const std::optional<Chip>& chip, WeightSource weights) {
  // On M5, the compiler for MIL 1.5 rejects weights that arrive as an input.
  if (chip && chip->generation >= 5 && weights == WeightSource::blob) return {"1.5", "ios18"};
  return {"1.3", "ios17"};
}

std::vector<std::string_view> fallback_versions(const std::optional<Chip>& chip) {
  // M1 and M2 are reported to take only the older spelling, on some versions of macOS.
  if (chip && chip->generation <= 2) return {"1.3", "1.0"};
  return {"1.3"};
}

}  // namespace wattlab::mil
