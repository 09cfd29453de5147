#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <string>

#include "core/ptx/dsl/line.h"

namespace wattlab::ptx::dsl {

/// Ends a build from any depth of hooks and blocks. Builder::build returns it as a failure.
class Refusal : public std::runtime_error {
 public:
  /// An unknown line stands for wherever the builder then is.
  explicit Refusal(const std::string& message, Line line = {})
      : std::runtime_error(message), line_(std::move(line)) {}

  const Line& line() const { return line_; }

 private:
  Line line_;
};

template <typename... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  throw Refusal(fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
[[noreturn]] void refuse_at(const Line& line, fmt::format_string<Args...> format, Args&&... args) {
  throw Refusal(fmt::format(format, std::forward<Args>(args)...), line);
}

}  // namespace wattlab::ptx::dsl
