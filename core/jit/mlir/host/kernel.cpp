#include "core/jit/mlir/host/kernel.h"

#include <cstdio>
#include <optional>

#include "core/jit/mlir/host/frame.h"

namespace wattlab::jit {
namespace {

class HostKernel final : public Kernel {
 public:
  HostKernel(Abi abi, MachineCode code, Report report)
      : abi_(std::move(abi)), code_(std::move(code)), report_(std::move(report)) {}

  Status bind(std::span<const Argument> arguments) override {
    frame_.reset();
    has_results_ = false;
    frame_.emplace(TRY(Frame::bind(abi_, arguments)));
    return {};
  }

  Result<Seconds> launch(int count) override {
    if (!frame_) return fail("the kernel has no arguments yet");
    // The thread that makes listings would disturb the timing.
    collect_extras();
    Status status;
    const Instant start = Clock::now();
    for (int i = 0; i < count && status; ++i) {
      status = code_.runtime->call(code_.function, frame_->pointers());
      has_results_ = status.has_value();
    }
    const Seconds time = elapsed_since(start);
    std::fflush(stdout);
    TRY(at(abi_.location, status));
    return time;
  }

  Result<Outputs> read() override {
    if (!has_results_) return fail("the kernel has not run yet");
    return frame_->read(abi_);
  }

  Report report() override {
    collect_extras();
    return report_;
  }

 private:
  void collect_extras() {
    if (code_.extras.valid()) report_.append(code_.extras.get());
  }

  Abi abi_;
  MachineCode code_;
  Report report_;
  std::optional<Frame> frame_;
  bool has_results_ = false;
};

}  // namespace

std::unique_ptr<Kernel> make_host_kernel(Abi abi, MachineCode code, Report report) {
  return std::make_unique<HostKernel>(std::move(abi), std::move(code), std::move(report));
}

}  // namespace wattlab::jit
