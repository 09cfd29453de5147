#include "tests/bench/ptx_cpu/case.h"

#include <algorithm>

#include "core/experiment/arguments.h"
#include "core/experiment/experiment.h"

namespace wattlab::bench {

Result<Case> read_case(const fs::path& folder) {
  const lab::Experiment experiment = TRY(lab::load_experiment(folder / "case.toml"));
  Case result;
  result.source = TRY(read_source(experiment.source));
  result.entry = experiment.entry;
  result.shape = TRY(lab::evaluate_launch_shape(experiment));
  for (const lab::ValueSpec& spec : experiment.arguments) {
    const Parameter parameter{spec.name, spec.shape ? Passing::buffer : Passing::scalar, spec.type};
    result.arguments.push_back(TRY(lab::build_argument(spec, parameter, experiment.params, {})));
  }
  return result;
}

Result<double> median_time(const std::function<Result<Seconds>()>& launch) {
  TRY(launch());
  std::vector<double> times(9);
  for (double& time : times) time = to_milliseconds(TRY(launch()));
  std::ranges::sort(times);
  return times[times.size() / 2];
}

Result<std::size_t> digest(
    const Case& test,
    const std::function<Result<std::vector<std::byte>>(std::size_t, std::size_t)>& read) {
  std::size_t sum = 0;
  for (std::size_t i = 0; i < test.arguments.size(); ++i) {
    if (test.arguments[i].passing != Passing::buffer) continue;
    const std::vector<std::byte> bytes = TRY(read(i, test.arguments[i].data.bytes().size()));
    sum = sum * 31 + std::hash<std::string_view>()(as_chars(bytes));
  }
  return sum;
}

}  // namespace wattlab::bench
