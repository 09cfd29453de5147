#include "core/runner/sanitize_unasked.h"
#include "core/runner/launches.h"

namespace wattlab::lab {
namespace {

constexpr std::size_t most_bytes = std::size_t{4} << 20;
constexpr double most_threads = 1 << 18;
constexpr std::uint64_t most_steps = 2'000'000;

bool is_small(const CompileRequest& request) {
  std::size_t bytes = 0;
  for (const Argument& argument : request.arguments) bytes += argument.data.bytes().size();
  double threads = 0;
  for (const GridLaunch& launch : request.launches) {
    threads += static_cast<double>(launch.shape.grid.volume()) *
               static_cast<double>(launch.shape.block.volume());
  }
  return bytes <= most_bytes && threads <= most_threads;
}

}  // namespace

Result<SanitizerOutcome> sanitize_if_small(SourceProgram& program, Backend& backend,
                                           CompileRequest request,
                                           std::optional<double> operations) {
  // A profile's operations say nothing of the steps: one `wgmma` is a million of them.
  const bool is_long = !request.options.profile && operations.value_or(0) > most_steps;
  if (!is_small(request) || is_long) return SanitizerOutcome{Sanitized::too_large};
  CompileOptions& options = request.options;
  options.sanitize = true;
  options.step_limit = most_steps;
  options.listings = options.resources = options.mlir.trace_passes = options.mlir.object_file =
      false;

  // A pipeline of the user's own may not take the sanitizer's checks.
  const auto kernel = program.compile(backend, request);
  if (!kernel || !(*kernel)->bind(request.arguments)) return SanitizerOutcome{Sanitized::no};
  auto [launched, report, launches] = launch_once(**kernel, request);
  if (launched) return SanitizerOutcome{Sanitized::yes, std::move(report.diagnostics)};
  if (launched.error().kind == FailureKind::timeout) return SanitizerOutcome{Sanitized::too_large};
  return Failed(std::move(launched.error()));
}

}  // namespace wattlab::lab
