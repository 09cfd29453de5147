// Times a case's kernel.cl for bench_ptx_cpu. It is a program of its own because PoCL's LLVM cannot
// share a process with ours. Prints the time, the digest of the buffers and the platform.

#include <cstdlib>

#include "core/base/host.h"
#include "tests/bench/ptx_cpu/case.h"
#include "tests/bench/ptx_cpu/opencl.h"

namespace wattlab::bench {
namespace {

Status run_peer(const fs::path& folder) {
  const Case test = TRY(read_case(folder));
  const Source source = TRY(read_source(folder / "kernel.cl"));
  const auto kernel = TRY(OpenClKernel::build(source.text, test.entry, test.arguments, test.shape));
  const double time = TRY(median_time([&] { return kernel->launch(); }));
  const std::size_t sum =
      TRY(digest(test, [&](std::size_t i, std::size_t size) { return kernel->read(i, size); }));
  fmt::print("{}\n{}\n{}\n", time, sum, kernel->platform());
  return {};
}

}  // namespace
}  // namespace wattlab::bench

int main(int count, char** arguments) {
  if (count != 2) return 2;
  setenv("POCL_CPU_MAX_CU_COUNT", std::to_string(wattlab::core_count()).c_str(), 1);
  const wattlab::Status status = wattlab::bench::run_peer(arguments[1]);
  if (!status) fmt::print(stderr, "{}\n", status.error().text());
  return status ? 0 : 1;
}
