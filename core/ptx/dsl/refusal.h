#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <string>

namespace wattlab::ptx::dsl {

/// Ends a build from any depth of hooks and blocks. Builder::build returns it as a failure.
class Refusal : public std::runtime_error {
 public:
  /// Line 0 stands for wherever the builder then is.
  explicit Refusal(const std::string& message, int line = 0)
      : std::runtime_error(message), line_(line) {}

  int line() const { return line_; }

 private:
  int line_;
};

template <typename... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  throw Refusal(fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
[[noreturn]] void refuse_at(int line, fmt::format_string<Args...> format, Args&&... args) {
  throw Refusal(fmt::format(format, std::forward<Args>(args)...), line);
}

/// " at line 12", or nothing where the line is unknown.
inline std::string at_line(int line) { return line > 0 ? fmt::format(" at line {}", line) : ""; }

}  // namespace wattlab::ptx::dsl
