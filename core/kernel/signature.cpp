#include "core/kernel/signature.h"

namespace wattlab {
namespace {

std::string format_list(const std::vector<Parameter>& parameters) {
  std::vector<std::string> parts;
  parts.reserve(parameters.size());
  for (const Parameter& parameter : parameters) {
    parts.push_back((parameter.name.empty() ? "" : parameter.name + ": ") + format_type(parameter));
  }
  return fmt::format("({})", fmt::join(parts, ", "));
}

}  // namespace

std::string format_type(const Parameter& parameter) {
  if (parameter.passing == Passing::bytes && parameter.shape && !parameter.shape->empty()) {
    return fmt::format("struct of {} bytes", parameter.shape->front());
  }
  if (!parameter.type) return "pointer";
  if (!parameter.shape) return fmt::format("{}[*]", to_string(*parameter.type));
  return format_type(*parameter.type, *parameter.shape);
}

std::string to_string(const Signature& signature) {
  return signature.name + format_list(signature.parameters) +
         (signature.results.empty() ? "" : " -> " + format_list(signature.results));
}

}  // namespace wattlab
