#include "core/backend/cuda/cuda_backend.h"

#include "core/backend/cuda/cuda_module.h"
#include "core/base/text.h"

namespace wattlab::cuda {
namespace {

class CudaBackend final : public Backend {
 public:
  CudaBackend(Driver driver, Gpu gpu) : driver_(std::move(driver)), gpu_(std::move(gpu)) {}

  std::string id() const override { return gpu_.id; }
  std::string name() const override { return gpu_.name; }
  bool worn_out() const override { return had_fault_ || (context_ && context_->faulted()); }

  Result<std::unique_ptr<LoadedModule>> load_ptx(const Source& source,
                                                 std::shared_ptr<const ptx::Module> module,
                                                 const CompileOptions& options) override {
    if (options.sanitize || options.profile) {
      return fail("the {} works only on the device cpu, not on {}",
                  options.sanitize ? "sanitizer" : "profile", gpu_.id);
    }
    TRY(check_compatible(gpu_, *module));
    // Only a new process is sure to recover from a fault. Until then, a new context often does.
    if (context_ && context_->faulted()) {
      had_fault_ = true;
      context_.reset();
    }
    if (!context_) context_ = TRY(Context::create(driver_, gpu_));
    return load_module(context_, source, std::move(module), options);
  }

 private:
  Driver driver_;
  Gpu gpu_;
  std::shared_ptr<Context> context_;
  bool had_fault_ = false;
};

Result<int> count_gpus(const Driver& driver) {
  int count = 0;
  TRY(driver.check(driver.device_count(&count), "count the GPUs"));
  if (count == 0) return fail(FailureKind::unavailable, "the NVIDIA driver sees no GPU");
  return count;
}

Result<Gpu> find_gpu(const Driver& driver, std::string_view id) {
  constexpr std::string_view prefix = "cuda:";
  const auto ordinal =
      id.starts_with(prefix) ? parse_integer<int>(id.substr(prefix.size())) : std::nullopt;
  if (!ordinal || *ordinal < 0) return fail("'{}' is not a device such as cuda:0", id);
  const int count = TRY(count_gpus(driver));
  if (*ordinal >= count) {
    return fail(FailureKind::unavailable,
                "there is no {}; the driver sees {}, numbered from cuda:0", id,
                counted(count, "GPU"));
  }
  return Gpu::query(driver, *ordinal);
}

Result<std::vector<ComputeDevice>> list_gpus() {
  const Driver driver = TRY(Driver::open());
  const int count = TRY(count_gpus(driver));
  std::vector<ComputeDevice> devices;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    if (const auto gpu = Gpu::query(driver, ordinal)) {
      devices.push_back({gpu->id, gpu->name, gpu->uuid});
    } else {
      devices.push_back(
          {.id = fmt::format("cuda:{}", ordinal), .unavailable_reason = gpu.error().message()});
    }
  }
  return devices;
}

}  // namespace

std::vector<ComputeDevice> find_devices() {
  auto devices = list_gpus();
  if (devices) return std::move(*devices);
  return {{.id = "cuda", .unavailable_reason = devices.error().message()}};
}

Result<std::unique_ptr<Backend>> open_backend(std::string_view id) {
  Driver driver = TRY(Driver::open());
  Gpu gpu = TRY(find_gpu(driver, id));
  return std::make_unique<CudaBackend>(std::move(driver), std::move(gpu));
}

Result<int> architecture_of(std::string_view id) {
  const Driver driver = TRY(Driver::open());
  return TRY(find_gpu(driver, id)).architecture;
}

}  // namespace wattlab::cuda
