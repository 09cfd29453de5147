#include "core/runner/launches.h"

#include <algorithm>

#include "core/kernel/merge.h"

namespace wattlab::lab {
namespace {

/// One launch of several as a kernel. To restore it is to make the earlier launches again.
class LaunchAlone final : public Kernel {
 public:
  LaunchAlone(Kernel& all, std::size_t index) : all_(all), index_(index) {}
  LaunchAlone(const LaunchAlone&) = delete;
  LaunchAlone& operator=(const LaunchAlone&) = delete;
  ~LaunchAlone() override { all_.select(std::nullopt); }

  Status bind(std::span<const Argument> arguments) override {
    TRY(all_.bind(arguments));
    for (std::size_t earlier = 0; earlier < index_; ++earlier) {
      all_.select(earlier);
      TRY(all_.launch(1));
    }
    all_.select(index_);
    return {};
  }
  Result<Seconds> launch(int count) override { return all_.launch(count); }
  Result<Outputs> read() override { return all_.read(); }
  Result<std::vector<NamedTensor>> read_variables() override { return all_.read_variables(); }
  Dependence dependence_on(std::string_view name) override { return all_.dependence_on(name); }

 private:
  Kernel& all_;
  std::size_t index_;
};

}  // namespace

FirstLaunch launch_once(Kernel& kernel, const CompileRequest& request) {
  const std::size_t count = std::max<std::size_t>(request.launches.size(), 1);
  FirstLaunch first{Seconds(0)};
  for (std::size_t i = 0; i < count && first.time; ++i) {
    kernel.select(i);
    const Result<Seconds> time = kernel.launch(1);
    Report report =
        time || time.error().kind == FailureKind::bad_input ? kernel.report() : Report();
    first.time = time.map([&](Seconds more) { return *first.time + more; });
    if (count == 1) {
      first.report = std::move(report);
    } else if (time) {
      first.launches.push_back({request.launches[i].entry, *time, {}, report.facts});
      merge(first.report, std::move(report));
    } else {
      first.time.error().diagnostics.push_back(
          {{},
           Severity::note,
           fmt::format("this was in launch {} of {}, {}", i + 1, count,
                       request.launches[i].entry)});
    }
  }
  kernel.select(std::nullopt);
  return first;
}

Result<Measurement> measure_alone(Kernel& kernel, std::size_t launch,
                                  std::span<const Argument> arguments, Backend& backend,
                                  const MeasureOptions& options, const Heartbeat& heartbeat) {
  LaunchAlone alone(kernel, launch);
  TRY(alone.bind(arguments));
  return measure(alone, arguments, TRY(Leftovers::find_by_launching(alone)), backend, options,
                 heartbeat);
}

}  // namespace wattlab::lab
