#include "core/backend/cuda/gpu.h"

namespace wattlab::cuda {
namespace {

std::string format_uuid(std::string text, const Uuid& uuid) {
  for (std::size_t i = 0; i < uuid.size(); ++i) {
    if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    text += fmt::format("{:02x}", uuid[i]);
  }
  return text;
}

}  // namespace

Result<Gpu> Gpu::query(const Driver& driver, int ordinal) {
  Gpu gpu{.id = fmt::format("cuda:{}", ordinal)};
  const std::string action = "query " + gpu.id;
  TRY(driver.check(driver.device_get(&gpu.device, ordinal), action));
  TRY(driver.check(driver.driver_version(&gpu.driver_version), action));
  std::array<char, 256> name{};
  TRY(driver.check(driver.device_name(name.data(), name.size() - 1, gpu.device), action));
  gpu.name = name.data();
  Uuid uuid{};
  TRY(driver.check(driver.device_uuid(&uuid, gpu.device), action));
  // Only this version names a MIG instance, and not the GPU that holds it.
  auto* const get_instance = driver.library.find<Code(Uuid*, Device)>("cuDeviceGetUuid_v2");
  Uuid instance = uuid;
  if (get_instance != nullptr) TRY(driver.check(get_instance(&instance, gpu.device), action));
  gpu.uuid = format_uuid(instance == uuid ? "GPU" : "MIG", instance);

  const auto attribute = [&](DeviceAttribute which) -> Result<int> {
    int value = 0;
    TRY(driver.check(driver.device_attribute(&value, which, gpu.device), action));
    return value;
  };
  gpu.architecture = TRY(attribute(DeviceAttribute::capability_major)) * 10;
  gpu.architecture += TRY(attribute(DeviceAttribute::capability_minor));
  gpu.threads_per_multiprocessor = TRY(attribute(DeviceAttribute::threads_per_multiprocessor));
  gpu.most_shared_bytes = TRY(attribute(DeviceAttribute::most_shared_bytes));
  return gpu;
}

std::optional<ptx::Version> newest_ptx(int driver_version) {
  const int major = driver_version / 1000;
  const int minor = driver_version % 1000 / 10;
  if (major > 13) return std::nullopt;
  // CUDA 12.6 brought no new PTX, so the two counts differ by one after it.
  return ptx::Version{major - 4, major == 12 && minor >= 6 ? minor - 1 : minor};
}

Status check_compatible(const Gpu& gpu, const ptx::Module& module) {
  if (const auto newest = newest_ptx(gpu.driver_version); newest && module.version > *newest) {
    return fail(module.at(module.version_position),
                "this is PTX {}.{}, but the driver (CUDA {}.{}) reads only up to PTX {}.{}; lower "
                ".version, compile with an older toolkit, or update the driver",
                module.version.major, module.version.minor, gpu.driver_version / 1000,
                gpu.driver_version % 1000 / 10, newest->major, newest->minor);
  }
  const Location place = module.at(module.target_position);
  if (module.architecture > gpu.architecture) {
    return fail(place, "this is for sm_{} and newer, but {} ({}) is sm_{}; lower .target",
                module.architecture, gpu.id, gpu.name, gpu.architecture);
  }
  for (const std::string_view word : module.target) {
    if (!word.starts_with("sm_")) continue;
    const bool other_chip = word.ends_with('a') && module.architecture != gpu.architecture;
    const bool other_family =
        word.ends_with('f') && module.architecture / 10 != gpu.architecture / 10;
    if (other_chip || other_family) {
      return fail(place, "{} runs on no other {}, and {} ({}) is sm_{}", word,
                  other_chip ? "architecture" : "family", gpu.id, gpu.name, gpu.architecture);
    }
  }
  return {};
}

}  // namespace wattlab::cuda
