#include "core/runner/model_outputs.h"

#include <algorithm>
#include <cstring>

namespace wattlab::lab {
namespace {

/// The search takes several launches' time, which must stay well within the timeout.
constexpr Seconds slowest_searched{1};

template <typename Bits>
bool has_full_exponent(std::span<const std::byte> bytes, Bits exponent) {
  bool found = false;
  for (std::size_t at = 0; at < bytes.size(); at += sizeof(Bits)) {
    Bits bits;
    std::memcpy(&bits, &bytes[at], sizeof bits);
    found |= (bits & exponent) == exponent;
  }
  return found;
}

bool has_nonfinite(const NamedTensor& output) {
  const Tensor& data = output.tensor;
  if (data.type() == ElementType::f16)
    return has_full_exponent<std::uint16_t>(data.bytes(), 0x7C00);
  return data.type() == ElementType::f32 &&
         has_full_exponent<std::uint32_t>(data.bytes(), 0x7F800000);
}

}  // namespace

void add_labels(Output& output, const Tensor& data, const Parameter& result) {
  if (result.labels.empty() || data.size() != 1) return;
  const auto position = static_cast<std::size_t>(to_double(data.at(0)));
  if (position >= result.labels.size()) return;
  output.labels = {result.labels[position]};
  output.preview += fmt::format(" ({:?})", result.labels[position]);
}

bool may_have_overflowed(const Run& run, const CompileRequest& request, const Outputs& outputs) {
  const CompileOptions& options = request.options;
  if (options.profile || options.sanitize || options.mlir.target == Target::gpu ||
      !options.watched.empty() || run.first_launch_time > slowest_searched) {
    return false;
  }
  return std::ranges::any_of(run.outputs, &Output::is_wrong) ||
         std::ranges::any_of(outputs.results, has_nonfinite) ||
         std::ranges::any_of(outputs.buffers, has_nonfinite);
}

Diagnostics find_overflow(SourceProgram& program, Backend& backend, CompileRequest request,
                          const ExecutionEvents& events) {
  request.options = {.threads = request.options.threads, .sanitize = true};
  events.progress({Stage::compiling});
  const auto kernel = program.compile(backend, request);
  events.progress({Stage::launching});
  const bool has_run = kernel && (*kernel)->bind(request.arguments) && (*kernel)->launch(1);
  events.progress({Stage::checking});
  return has_run ? (*kernel)->report().diagnostics : Diagnostics();
}

}  // namespace wattlab::lab
