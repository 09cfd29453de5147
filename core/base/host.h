#pragma once

#include <string>

namespace wattlab {

/// Such as "Apple M4 Pro"; "CPU" where the system does not say.
std::string processor_name();
/// The cores that this process may use.
int core_count();

}  // namespace wattlab
