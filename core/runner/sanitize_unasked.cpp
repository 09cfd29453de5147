#include "core/runner/sanitize_unasked.h"

namespace wattlab::lab {
namespace {

constexpr std::size_t most_bytes = std::size_t{4} << 20;
constexpr std::uint64_t most_threads = std::uint64_t{1} << 18;
constexpr std::uint64_t most_steps = 2'000'000;

bool is_small(const CompileRequest& request) {
  std::size_t bytes = 0;
  for (const Argument& argument : request.arguments) bytes += argument.data.bytes().size();
  return bytes <= most_bytes &&
         request.shape.grid.volume() <= most_threads / request.shape.block.volume();
}

}  // namespace

Result<SanitizerOutcome> sanitize_if_small(Program& program, Backend& backend,
                                           CompileRequest request,
                                           std::optional<double> operations) {
  if (!is_small(request) || operations.value_or(0) > most_steps)
    return SanitizerOutcome{Sanitized::too_large};
  CompileOptions& options = request.options;
  options.sanitize = true;
  options.sanitizer_steps = most_steps;
  options.listings = options.mlir.trace_passes = options.mlir.object_file = false;

  // A pipeline of the user's own may not take the sanitizer's checks.
  const auto kernel = program.compile(backend, request);
  if (!kernel || !(*kernel)->bind(request.arguments)) return SanitizerOutcome{Sanitized::no};
  Result<Seconds> launched = (*kernel)->launch(1);
  if (launched) return SanitizerOutcome{Sanitized::yes, (*kernel)->report().diagnostics};
  if (launched.error().kind == FailureKind::timeout) return SanitizerOutcome{Sanitized::too_large};
  return Failed(std::move(launched.error()));
}

}  // namespace wattlab::lab
