#include "core/lab/second_opinion.h"

#include <algorithm>
#include <cmath>

#include "core/backend/devices.h"
#include "core/lab/runner_process.h"
#include "core/record/verdict.h"

namespace wattlab::lab {
namespace {

// The error that is allowed, as a share of the values' standard deviation. A deep model in fp16
// drifts by a few percent of it, and elements in the wrong places are off by 140%.
constexpr double share_of_whole = 0.1;
constexpr double share_of_stretch = 0.4;
/// A few wrong rows vanish in the whole, so each stretch of this many elements is judged too.
constexpr std::size_t stretch = 32;
/// The engine may flush what is smaller to zero.
constexpr double least_normal_f16 = 0x1p-14;

struct Moments {
  double mean = 0;
  double deviation = 0;
};

Moments moments_of(std::span<const float> values) {
  const auto count = static_cast<double>(values.size());
  double sum = 0;
  for (const float value : values) sum += value;
  const double mean = sum / count;
  double squares = 0;
  for (const float value : values) squares += (value - mean) * (value - mean);
  return {mean, std::sqrt(squares / count)};
}

/// Without the largest hundredth, so that a few huge values do not excuse errors in all the rest.
double usual_deviation(std::vector<float> values) {
  const auto kept = values.end() - (std::ssize(values) + 99) / 100;
  std::ranges::nth_element(values, kept, {}, [](float value) { return std::abs(value); });
  return moments_of({values.begin(), kept}).deviation;
}

/// Values that hardly vary still round, and may all drift one way, so their size counts too.
bool exceeds(std::span<const float> errors, std::span<const float> values, double share,
             double least_deviation = 0) {
  const Moments error = moments_of(errors);
  const Moments value = moments_of(values);
  // std::hypot would make the command need glibc 2.35.
  const double size = std::sqrt((value.mean * value.mean) + (value.deviation * value.deviation));
  const double scale = values.size() < stretch ? size : std::max(value.deviation, least_deviation);
  return error.deviation > share * std::max(scale, size / 20) + least_normal_f16 ||
         std::abs(error.mean) > share * std::max(scale, size / 2) + least_normal_f16;
}

bool floats_are_far(const Tensor& got, const Tensor& on_cpu) {
  std::vector<float> values;
  std::vector<float> errors;
  for (std::size_t i = 0; i < got.size(); ++i) {
    const double own = to_double(got.at(i));
    const double right = to_double(on_cpu.at(i));
    if (std::isfinite(own) && std::isfinite(right)) {
      values.push_back(static_cast<float>(right));
      errors.push_back(static_cast<float>(own - right));
    } else if (!within(own, right, {})) {
      return true;
    }
  }
  if (values.empty()) return false;
  if (exceeds(errors, values, share_of_whole)) return true;
  if (values.size() <= stretch) return false;
  const double usual = usual_deviation(values);
  for (std::size_t next = 0; next < values.size(); next += stretch) {
    const std::size_t begin = std::min(next, values.size() - stretch);
    if (exceeds(std::span(errors).subspan(begin, stretch),
                std::span(values).subspan(begin, stretch), share_of_stretch, usual)) {
      return true;
    }
  }
  return false;
}

}  // namespace

bool is_far_from(const Tensor& got, const Tensor& on_cpu) {
  if (is_float(got.type())) return floats_are_far(got, on_cpu);
  // Rounding may tip a close choice, such as an argmax, to any other value.
  const Result<Comparison> exact = compare(got, on_cpu, {});
  return !exact ||
         static_cast<double>(exact->mismatches) > share_of_whole * static_cast<double>(got.size());
}

Job cpu_twin_of(Job job) {
  job.device = cpu_device;
  job.measure.reset();
  job.options.listings = false;
  job.keep_outputs = true;
  // The limit was chosen for a faster device.
  job.experiment.timeout = std::max(job.launch_timeout(), compile_timeout).count();
  return job;
}

void weigh_against_cpu(Run& run, const Run& on_cpu) {
  if (on_cpu.status == RunStatus::cancelled) {
    run.status = RunStatus::cancelled;
  } else if (on_cpu.status != RunStatus::ok && on_cpu.status != RunStatus::mismatch) {
    run.report.diagnostics.push_back(
        {{run.source},
         Severity::warning,
         "not compared with the CPU: " + failure_of(on_cpu).message()});
  }
  for (Output& output : run.outputs) {
    const auto twin = std::ranges::find(on_cpu.outputs, output.name, &Output::name);
    if (twin == on_cpu.outputs.end() || !twin->data || !output.data) continue;
    const Result<Comparison> exact = compare(*output.data, *twin->data, {});
    output.error_against_cpu = exact ? exact->largest_error : HUGE_VAL;
    output.far_from_cpu = !exact || is_far_from(*output.data, *twin->data);
    if (output.is_wrong() && run.status == RunStatus::ok) run.status = RunStatus::mismatch;
  }
}

}  // namespace wattlab::lab
