#pragma once

#include <string>
#include <string_view>

namespace wattlab {

/// Such as "Apple M4 Pro"; "CPU" where the system does not say.
std::string processor_name();
/// The same, from the text of Linux's /proc/cpuinfo.
std::string processor_name_in(std::string_view cpuinfo);
/// The cores that this process may use.
int core_count();

}  // namespace wattlab
