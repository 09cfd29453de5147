#include "core/backend/cuda/context.h"

namespace wattlab::cuda {
namespace {

/// What the kernel did, or nothing if the code is no fault.
std::string_view misdeed(Code code) {
  switch (code) {
    case Code::illegal_address:
      return "used an address outside its memory";
    case Code::misaligned_address:
      return "used a misaligned address";
    case Code::invalid_address_space:
      return "used an address in the wrong state space";
    case Code::assertion:
      return "failed an assertion";
    case Code::stack_error:
      return "overran its stack";
    case Code::illegal_instruction:
    case Code::invalid_pc:
    case Code::launch_failed:
      return "trapped or faulted";
    default:
      return {};
  }
}

}  // namespace

Result<std::shared_ptr<Context>> Context::create(const Driver& driver, const Gpu& gpu) {
  ContextHandle handle = nullptr;
  TRY(driver.check(driver.context_retain(&handle, gpu.device), "use " + gpu.id));
  return std::make_shared<Context>(driver, gpu, handle);
}

Context::Context(Driver loaded, Gpu queried, ContextHandle handle)
    : driver(std::move(loaded)), gpu(std::move(queried)), handle_(handle) {}

Context::~Context() {
  driver.context_set(nullptr);
  driver.context_release(gpu.device);
}

Status Context::enter() { return check(driver.context_set(handle_), "use the GPU"); }

Status Context::check(Code code, std::string_view action) {
  if (code == Code::success) return {};
  const std::string reason = driver.explain(code);
  if (const std::string_view deed = misdeed(code); !deed.empty()) {
    faulted_ = true;
    return fail(FailureKind::fault,
                "the kernel {}: {}. To find the line, run it on cpu with --sanitize", deed, reason);
  }
  if (code == Code::launch_timeout) {
    faulted_ = true;
    return fail(FailureKind::timeout, "the display's watchdog stopped the kernel: {}", reason);
  }
  if (code == Code::cooperative_launch_too_large) {
    return fail(
        "a kernel that syncs its grid needs all blocks to run at once, and {} has no room "
        "for so many; use a smaller grid: {}",
        gpu.name, reason);
  }
  if (code == Code::invalid_value || code == Code::invalid_cluster_size ||
      code == Code::out_of_memory || code == Code::out_of_resources || code == Code::not_found) {
    return fail("cannot {}: {}", action, reason);
  }
  faulted_ = true;
  return driver.check(code, action);
}

}  // namespace wattlab::cuda
