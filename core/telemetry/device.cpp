#include "core/telemetry/device.h"

#include <tuple>

namespace wattlab::telemetry {
namespace {

std::string as_sentence(std::string text) {
  if (text.empty()) return text;
  // A first word with a digit, slash or underscore names a file or a key, and keeps its case.
  const bool is_name = text.find_first_of("_/0123456789") < text.find(' ');
  if (!is_name && text[0] >= 'a' && text[0] <= 'z') text[0] = static_cast<char>(text[0] - 32);
  if (text.back() == ':') text.pop_back();
  return text + '.';
}

}  // namespace

std::string_view to_string(Coverage coverage) {
  switch (coverage) {
    case Coverage::card:
      return "the whole board";
    case Coverage::module:
      return "the GPU of a module, with its memory";
    case Coverage::package:
      return "the processor package, with its cores and graphics";
    case Coverage::chip:
      return "the GPU chip, and not always the rest of the board";
    case Coverage::block:
      return "this part of the chip alone";
    case Coverage::rail:
      return "its power rails, which may feed other parts of the chip too";
    case Coverage::system:
      break;
  }
  return "the whole machine";
}

std::string_view to_string(DeviceState state) {
  constexpr std::array names{"active", "asleep", "late", "unresponsive", "gone"};
  return names[static_cast<std::size_t>(state)];
}

bool listed_before(const DeviceInfo& a, const DeviceInfo& b) {
  const auto order = [](const DeviceInfo& info) {
    const std::string_view id = info.id;
    return std::tuple(info.rank, id.substr(0, id.rfind(':')), id.size(), id);
  };
  return order(a) < order(b);
}

std::string Absence::summary() const {
  const std::string advice = as_sentence(remedy.substr(0, remedy.find('\n')));
  return as_sentence(reason) + (advice.empty() ? "" : " " + advice);
}

void Sample::set(Metric metric, std::optional<double> value) {
  reading.set(metric, value);
  absences.erase(metric);
}

void Sample::lack(Metric metric, const Absence& absence) {
  reading.set(metric, std::nullopt);
  absences[metric] = absence;
}

void Sample::lack_all(DeviceState new_state, const Absence& absence) {
  *this = Sample{.state = new_state};
  for (const MetricInfo& info : metrics()) {
    if (info.basic) absences[info.metric] = absence;
  }
}

std::string Notice::text() const {
  return (device.empty() ? "" : device + ": ") + absence.summary();
}

}  // namespace wattlab::telemetry
