#include "core/backend/cuda/driver.h"

namespace wattlab::cuda {

Result<Driver> Driver::open() {
  auto library = Library::open("WATTLAB_CUDA_LIBRARY", {"libcuda.so.1"});
  if (!library) {
    return fail(FailureKind::unavailable, "no NVIDIA driver is installed ({})",
                library.error().message());
  }
  Driver driver{.library = std::move(*library)};
  Status bound;
  const auto bind = [&](auto*& pointer, const char* symbol) {
    if (bound) bound = driver.library.bind(pointer, symbol);
  };
#define WATTLAB_CUDA_BIND(member, symbol, ...) bind(driver.member, #symbol);
  WATTLAB_CUDA_FUNCTIONS(WATTLAB_CUDA_BIND)
#undef WATTLAB_CUDA_BIND
  TRY(bound);
#define WATTLAB_CUDA_FIND(member, symbol, ...) \
  driver.member = driver.library.find<Code(__VA_ARGS__)>(#symbol);
  WATTLAB_CUDA_12_FUNCTIONS(WATTLAB_CUDA_FIND)
#undef WATTLAB_CUDA_FIND
  const Code started = driver.init(0);
  if (started == Code::no_device) {
    return fail(FailureKind::unavailable,
                "the NVIDIA driver sees no GPU; CUDA_VISIBLE_DEVICES can hide one");
  }
  TRY(driver.check(started, "start the NVIDIA driver"));
  return driver;
}

std::string Driver::explain(Code code) const {
  const char* name = nullptr;
  const char* words = nullptr;
  if (error_name(code, &name) != Code::success || error_string(code, &words) != Code::success ||
      name == nullptr || words == nullptr) {
    return fmt::format("CUDA error {}", static_cast<int>(code));
  }
  return fmt::format("{} ({})", words, name);
}

Status Driver::check(Code code, std::string_view action) const {
  if (code == Code::success) return {};
  return fail(FailureKind::unavailable, "cannot {}: {}", action, explain(code));
}

}  // namespace wattlab::cuda
