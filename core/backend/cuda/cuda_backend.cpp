#include "core/backend/cuda/cuda_backend.h"

namespace wattlab::cuda {

std::vector<ComputeDevice> find_devices() {
  return {{.id = "cuda", .unavailable_reason = "PLACEHOLDER"}};
}
Result<std::unique_ptr<Backend>> open_backend(std::string_view) {
  return fail(FailureKind::unavailable, "PLACEHOLDER");
}

}  // namespace wattlab::cuda
