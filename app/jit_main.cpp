#include <cstdio>

#include "core/backend/cpu/cpu_backend.h"
#include "core/backend/cuda/cuda_backend.h"
#include "core/backend/devices.h"
#include "core/runner/serve.h"

using namespace wattlab;

int main(int argc, char** argv) {
  if (argc != 2 || argv[1][0] == '-') {
    std::fputs("wattlab-jit is a runner that wattlab starts. See wattlab --help.\n", stderr);
    return 2;
  }
  const std::string_view device = argv[1];
  lab::serve_jobs([&]() -> Result<std::unique_ptr<Backend>> {
    if (lab::is_cpu(device)) return cpu::open_backend();
    auto gpu = TRY(lab::open_backend(device));
    return cpu::with_mlir_compiler(std::move(gpu), TRY(cuda::architecture_of(device)));
  });
}
