#pragma once

#include <fmt/format.h>

#include <string>
#include <tl/expected.hpp>
#include <utility>

#include "core/base/diagnostic.h"

namespace wattlab {

/// Decides the status of a run and the exit code.
enum class FailureKind { bad_input, fault, timeout, unavailable, cancelled };

struct Failure {
  FailureKind kind = FailureKind::bad_input;
  Diagnostics diagnostics;

  /// Every diagnostic with its place, one to a line.
  std::string text() const;
  /// The first error's message, without its place.
  std::string message() const;
  /// Gives `location` to the diagnostics that have no file.
  Failure at(const Location& location) &&;
};

template <typename T>
using Result = tl::expected<T, Failure>;
using Status = Result<void>;
using Failed = tl::unexpected<Failure>;

Failed failed(FailureKind kind, Location location, std::string message);
Failed failed(Diagnostics diagnostics);

/// Bad input at a place.
template <typename... Args>
Failed fail(const Location& location, fmt::format_string<Args...> format, Args&&... args) {
  return failed(FailureKind::bad_input, location, fmt::format(format, std::forward<Args>(args)...));
}

/// Bad input whose place only the caller knows.
template <typename... Args>
Failed fail(fmt::format_string<Args...> format, Args&&... args) {
  return failed(FailureKind::bad_input, {}, fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
Failed fail(FailureKind kind, fmt::format_string<Args...> format, Args&&... args) {
  return failed(kind, {}, fmt::format(format, std::forward<Args>(args)...));
}

/// The same result, with `location` given to a failure that lacks one.
template <typename T>
Result<T> at(const Location& location, Result<T> result) {
  if (!result) return Failed(std::move(result.error()).at(location));
  return result;
}

namespace detail {
template <typename T>
T unwrap(Result<T>& result) {
  return std::move(*result);
}
inline void unwrap(Status& /*unused*/) {}
}  // namespace detail

}  // namespace wattlab

#define WATTLAB_JOIN_(a, b) a##b
#define WATTLAB_JOIN(a, b) WATTLAB_JOIN_(a, b)
// NOLINTBEGIN(bugprone-macro-parentheses): `name` is a declarator.
#define WATTLAB_TRY_AS(name, ...)                                 \
  __extension__({                                                 \
    auto name = (__VA_ARGS__);                                    \
    if (!name) return ::wattlab::Failed(std::move(name.error())); \
    ::wattlab::detail::unwrap(name);                              \
  })
// NOLINTEND(bugprone-macro-parentheses)

/// The value of a Result, or an early return of its failure.
#define TRY(...) WATTLAB_TRY_AS(WATTLAB_JOIN(tried_, __COUNTER__), __VA_ARGS__)
