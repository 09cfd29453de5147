// Times an edit to its result on a warm runner, with the listings and passes that the panel asks
// for. Usage: bench_mlir_edit [EXPERIMENT…]; by default, the MLIR examples.

#include <algorithm>

#include "core/experiment/experiment.h"
#include "core/lab/lab.h"

using namespace wattlab;

namespace {

Result<Seconds> median_time(lab::Lab& lab, const fs::path& path) {
  lab::Job job{.experiment = TRY(lab::load_experiment(path)),
               .device = "cpu",
               .options = {.listings = true},
               .measure = std::nullopt,
               .keep_outputs = true};
  job.options.mlir.trace_passes = job.experiment.language == lab::Language::mlir;
  std::array<Seconds, 5> times{};
  for (Seconds& time : times) {
    const Instant start = Clock::now();
    const lab::Run run = lab.run(job);
    time = elapsed_since(start);
    if (run.status != lab::RunStatus::ok) return failed(run.report.diagnostics);
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

}  // namespace

int main(int argc, char** argv) {
  std::vector<fs::path> paths(argv + 1, argv + argc);
  if (paths.empty()) {
    for (const auto& file : fs::directory_iterator(resource_folder() / "examples/mlir")) {
      if (file.path().extension() == ".toml") paths.push_back(file);
    }
  }
  lab::Lab lab;
  fmt::print("| Experiment | Edit to result |\n| --- | --- |\n");
  for (const fs::path& path : paths) {
    const Result<Seconds> time = median_time(lab, path);
    fmt::print("| {} | {} |\n", (path.parent_path().filename() / path.stem()).string(),
               time ? to_string(*time) : "failed: " + time.error().text());
  }
}
