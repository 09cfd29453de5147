#include "core/lab/measure/measure.h"

#include <algorithm>

namespace wattlab::lab {

Result<Measurement> measure(Kernel& kernel, std::span<const Argument>, Backend&,
                            const MeasureOptions& options, const Heartbeat& heartbeat) {
  constexpr std::size_t most_samples = 200;
  std::vector<Seconds> samples;
  const Instant start = Clock::now();
  do {
    samples.push_back(TRY(kernel.launch(1)));
    heartbeat(elapsed_since(start) / options.budget);
  } while (elapsed_since(start) < options.budget && samples.size() < most_samples);
  std::ranges::sort(samples);
  return Measurement{{samples[samples.size() / 2], samples[0], static_cast<int>(samples.size())}};
}

}  // namespace wattlab::lab
