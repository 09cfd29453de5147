#include "core/telemetry/nvidia/averaging.h"

#include <algorithm>
#include <array>
#include <string>

#include "core/base/text.h"

namespace wattlab::telemetry::nvidia {

bool averages_power(std::string_view name) {
  constexpr auto older_words = std::to_array<std::string_view>(
      {"a100", "a100x", "a800", "a30", "a30x", "tesla", "quadro", "titan", "gtx",   "gt",
       "v100", "p100",  "t4",   "t4g", "t400", "t500",  "t550",   "t600",  "t1000", "t1200"});
  std::string words = to_lower(name);
  // The RTX 2050 is an Ampere.
  if (words.find("rtx 20") != words.npos && words.find("geforce") != words.npos) {
    return words.find("rtx 2050") != words.npos;
  }
  std::ranges::replace(words, '-', ' ');
  const std::vector<std::string_view> parts = split(words, ' ');
  return std::ranges::find_first_of(parts, older_words) == parts.end();
}

}  // namespace wattlab::telemetry::nvidia
