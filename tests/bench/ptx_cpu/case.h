#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/kernel/kernel.h"

namespace wattlab::bench {

/// A folder with a case.toml.
struct Case {
  Source source;
  std::string entry;
  LaunchShape shape;
  std::vector<Argument> arguments;
};
Result<Case> read_case(const fs::path& folder);

/// In milliseconds, of a fixed number of launches after one to warm up.
Result<double> median_time(const std::function<Result<Seconds>()>& launch);
/// Of every buffer, which `read` gives by its index and size.
Result<std::size_t> digest(
    const Case& test,
    const std::function<Result<std::vector<std::byte>>(std::size_t, std::size_t)>& read);

}  // namespace wattlab::bench
