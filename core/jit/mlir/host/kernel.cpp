#include "core/jit/mlir/host/kernel.h"

#include <cstdio>
#include <optional>

#include "core/jit/mlir/host/frame.h"

namespace wattlab::jit {
namespace {

class HostKernel final : public Kernel {
 public:
  explicit HostKernel(std::shared_ptr<CompiledEntry> entry) : entry_(std::move(entry)) {}
  ~HostKernel() override { entry_->code.runtime->free_memory(); }

  Status bind(std::span<const Argument> arguments) override {
    frame_.reset();
    has_results_ = false;
    frame_.emplace(TRY(Frame::bind(entry_->abi, arguments)));
    return {};
  }

  Result<Seconds> launch(int count) override {
    if (!frame_) return fail("the kernel has no arguments yet");
    // The thread that makes listings would disturb the timing.
    collect_extras();
    Status status;
    const Instant start = Clock::now();
    for (int i = 0; i < count && status; ++i) {
      status = entry_->code.runtime->call(entry_->code.function, frame_->pointers());
      has_results_ = status.has_value();
    }
    const Seconds time = elapsed_since(start);
    std::fflush(stdout);
    TRY(at(entry_->abi.location, status));
    return time;
  }

  Result<Outputs> read() override {
    if (!has_results_) return fail("the kernel has not run yet");
    return frame_->read(entry_->abi);
  }

  Report report() override {
    collect_extras();
    return entry_->report;
  }

 private:
  void collect_extras() {
    if (entry_->code.extras.valid()) entry_->report.append(entry_->code.extras.get());
  }

  std::shared_ptr<CompiledEntry> entry_;
  std::optional<Frame> frame_;
  bool has_results_ = false;
};

}  // namespace

std::unique_ptr<Kernel> make_host_kernel(std::shared_ptr<CompiledEntry> entry) {
  return std::make_unique<HostKernel>(std::move(entry));
}

}  // namespace wattlab::jit
