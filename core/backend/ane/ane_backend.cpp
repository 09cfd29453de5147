#include "core/backend/ane/ane_backend.h"

namespace wattlab::ane {

std::vector<ComputeDevice> find_devices() {
  return {{.id = "ane", .unavailable_reason = "PLACEHOLDER"}};
}
Result<std::unique_ptr<Backend>> open_backend(std::string_view) {
  return fail(FailureKind::unavailable, "PLACEHOLDER");
}

}  // namespace wattlab::ane
