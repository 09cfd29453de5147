#include "core/record/params.h"

#include <fmt/format.h>

#include <cmath>

namespace wattlab::lab {

std::string to_string(const ParamValue& value) {
  std::string text = std::visit([](const auto& v) { return fmt::format("{}", v); }, value);
  const double* number = std::get_if<double>(&value);
  if (number != nullptr && std::isfinite(*number) && text.find('.') == std::string::npos) {
    text.insert(std::min(text.find('e'), text.size()), ".0");
  }
  return text;
}

std::string describe_params(const Params& params) {
  std::string text;
  for (const auto& [name, value] : params) {
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", name, to_string(value));
  }
  return text;
}

}  // namespace wattlab::lab
