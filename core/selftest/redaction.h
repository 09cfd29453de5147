#pragma once

#include <string>

namespace wattlab::selftest {

/// The text with the folders taken out of its paths, which name users, projects and machines. Paths
/// that are the same on every machine, such as those under /sys, stay.
std::string without_private_paths(std::string text);

}  // namespace wattlab::selftest
