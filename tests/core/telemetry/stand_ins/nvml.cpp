// Plays NVML, and as much of CUDA as numbers the GPUs. STAND_IN_NVML, or set_gpus(), lists one
// word for each GPU: steady, busy, capped, crowded, mig, unified, gh200, a100, thor, old, hidden,
// lost or hung. A miscounting GPU's counter is at odds with its power.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <span>
#include <thread>
#include <utility>
#include <vector>

// The records and codes are laid out from NVIDIA's nvml.h, apart from Wattlab's own declarations.
enum class Return : int {
  success = 0,
  invalid_argument = 2,
  not_supported = 3,
  no_permission = 4,
  insufficient_size = 7,
  driver_not_loaded = 9,
  gpu_is_lost = 15,
};
using Device = struct DeviceState*;
struct PciInfo {
  std::array<char, 16> bus_id_legacy;
  unsigned domain, bus, device, pci_device_id, pci_sub_system_id;
  std::array<char, 32> bus_id;
};
struct FieldValue {
  unsigned field, scope;
  long long timestamp, latency;
  int type;
  Return status;
  std::uint64_t value;
};
struct Utilization {
  unsigned gpu, memory;
};
struct MemoryV2 {
  unsigned version;
  std::uint64_t total, reserved, free, used;
};
struct ProcessInfo {
  unsigned pid;
  std::uint64_t memory;
  unsigned gpu_instance, compute_instance;
};
/// As _v3 has it in drivers 535.43 to 535.86.
struct LongProcessInfo {
  ProcessInfo start;
  std::uint64_t protected_memory;
};
struct ProcessUtilization {
  unsigned pid;
  std::uint64_t timestamp;
  unsigned sm, memory, encoder, decoder;
};

namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr int memory_clock = 2;
constexpr int received_bytes = 1;
constexpr int unsigned_int_value = 1;

struct Gpu {
  std::string kind;
  int calls = 0;
};

struct Driver {
  Driver() { set(std::getenv("STAND_IN_NVML") != nullptr ? std::getenv("STAND_IN_NVML") : ""); }

  void set(std::string_view list) {
    const std::scoped_lock lock(mutex);
    count = 0;
    while (!list.empty() && count < gpus.size()) {
      const std::size_t comma = std::min(list.find(','), list.size());
      gpus[count++] = {std::string(list.substr(0, comma))};
      list.remove_prefix(std::min(comma + 1, list.size()));
    }
  }

  std::mutex mutex;
  std::array<Gpu, 32> gpus;
  unsigned count = 0;
  std::atomic<int> sessions = 0;
  Clock::time_point start = Clock::now();
};

/// Never destroyed, since a hung call outlives the program's end.
Driver& driver() {
  static auto* const one = new Driver;
  return *one;
}

unsigned index_of(Device device) {
  return static_cast<unsigned>(reinterpret_cast<Gpu*>(device) - driver().gpus.data());
}

std::string kind_of(Device device) {
  const std::scoped_lock lock(driver().mutex);
  Gpu& gpu = driver().gpus[index_of(device)];
  ++gpu.calls;
  return gpu.kind;
}

/// Stores `value` unless the GPU is of a kind that refuses.
template <typename T>
Return give(Device device, T* into, T value,
            std::initializer_list<std::string_view> refusing = {}) {
  while (kind_of(device) == "hung") std::this_thread::sleep_for(Seconds(0.05));
  const std::string kind = kind_of(device);
  if (kind == "lost") return Return::gpu_is_lost;
  if (std::ranges::count(refusing, kind) > 0) return Return::not_supported;
  *into = value;
  return Return::success;
}

double seconds() { return Seconds(Clock::now() - driver().start).count(); }

/// From 0 to 1: bursts with some noise on a busy GPU, and constant on any other.
double load(Device device) {
  if (kind_of(device) != "busy") return 0.5;
  const double phase = seconds() * (1.1 + 0.07 * index_of(device)) + 1.7 * index_of(device);
  return std::clamp(0.5 + 1.5 * std::sin(phase), 0.03, 0.97 - 0.02 * index_of(device)) +
         0.02 * std::sin(phase * 37);
}

unsigned between(Device device, double idle, double full) {
  return static_cast<unsigned>(idle + (full - idle) * load(device));
}

Return copy_text(char* into, unsigned size, const std::string& text) {
  if (text.size() >= size) return Return::insufficient_size;
  std::memcpy(into, text.c_str(), text.size() + 1);
  return Return::success;
}

/// CUDA's order: the reverse of NVML's, unless CUDA_VISIBLE_DEVICES lists NVML's digits.
std::vector<unsigned> visible_gpus() {
  std::vector<unsigned> order;
  if (const char* mask = std::getenv("CUDA_VISIBLE_DEVICES")) {
    for (const char digit : std::string_view(mask)) {
      if (digit != ',') order.push_back(digit - '0');
    }
  } else {
    for (unsigned index = driver().count; index > 0; --index) order.push_back(index - 1);
  }
  return order;
}

}  // namespace

extern "C" {

void set_gpus(const char* list) { driver().set(list); }
int open_sessions() { return driver().sessions; }
int calls_to(int gpu) {
  const std::scoped_lock lock(driver().mutex);
  return driver().gpus[gpu].calls;
}

Return nvmlInitWithFlags(unsigned flags) {
  const std::scoped_lock lock(driver().mutex);
  if (driver().count == 0) return Return::driver_not_loaded;
  for (Gpu& gpu : driver().gpus) gpu.calls += (flags & 2) == 0 ? 1 : 0;
  ++driver().sessions;
  return Return::success;
}
Return nvmlInit_v2() { return nvmlInitWithFlags(0); }
Return nvmlShutdown() {
  --driver().sessions;
  return Return::success;
}
Return nvmlSystemGetDriverVersion(char* into, unsigned size) {
  return copy_text(into, size, "580.65");
}

Return nvmlDeviceGetCount_v2(unsigned* count) {
  const std::scoped_lock lock(driver().mutex);
  *count = driver().count;
  return Return::success;
}
Return nvmlDeviceGetHandleByIndex_v2(unsigned index, Device* device) {
  *device = reinterpret_cast<Device>(&driver().gpus[index]);
  if (kind_of(*device) == "hidden") return Return::no_permission;
  return kind_of(*device) == "lost" ? Return::gpu_is_lost : Return::success;
}
Return nvmlDeviceGetHandleByPciBusId_v2(const char* address, Device* device) {
  return nvmlDeviceGetHandleByIndex_v2(std::strtoul(address + 5, nullptr, 16) - 1, device);
}
Return nvmlDeviceGetName(Device device, char* into, unsigned size) {
  for (const auto& [kind, name] : {std::pair("unified", "NVIDIA GB10"),
                                   {"gh200", "GH200 120GB"},
                                   {"thor", "NVIDIA Thor"},
                                   {"a100", "NVIDIA A100-SXM4-80GB"}}) {
    if (kind_of(device) == kind) return copy_text(into, size, name);
  }
  return copy_text(into, size, "Stand-in GPU");
}
Return nvmlDeviceGetUUID(Device device, char* into, unsigned size) {
  return copy_text(into, size,
                   fmt::format("GPU-ab000000-0000-0000-0000-{:012x}", index_of(device)));
}
Return nvmlDeviceGetPciInfo_v3(Device device, PciInfo* pci) {
  *pci = {.bus = index_of(device) + 1};
  return Return::success;
}
Return nvmlDeviceGetMigMode(Device device, unsigned* current, unsigned* pending) {
  *current = *pending = kind_of(device) == "mig" ? 1 : 0;
  return Return::success;
}

Return nvmlDeviceGetPowerUsage(Device device, unsigned* into) {
  return give(device, into, 350'000U, {"thor"});
}
Return nvmlDeviceGetFieldValues(Device device, int count, FieldValue* fields) {
  for (FieldValue& field : std::span(fields, count)) {
    field.type = unsigned_int_value;
    // The upper half of the union is whatever it was.
    const std::uint64_t value = 0xDEAD'0000'0000 | between(device, 100'000, 700'000);
    if (field.field == 82) {  // NVML_FI_DEV_MEMORY_TEMP
      field.status = give<std::uint64_t>(device, &field.value, between(device, 44, 88), {"old"});
      continue;
    }
    field.status = field.field == 186 ? give(device, &field.value, value, {"old", "a100", "thor"})
                                      : Return::not_supported;
  }
  return Return::success;
}
Return nvmlDeviceGetEnforcedPowerLimit(Device device, unsigned* into) {
  return give(device, into, 700'000U);
}
Return nvmlDeviceGetTotalEnergyConsumption(Device device, std::uint64_t* into) {
  // A Grace Hopper's counter includes its processor.
  const bool is_high = kind_of(device) == "gh200" || kind_of(device) == "miscounting";
  const auto updates = static_cast<std::uint64_t>(seconds() * 100);
  return give(device, into, updates * (is_high ? 8000 : 4000), {"old", "thor"});
}
Return nvmlDeviceGetUtilizationRates(Device device, Utilization* into) {
  return give(device, into, {between(device, 0, 100), 7}, {"mig"});
}
Return nvmlDeviceGetMemoryInfo_v2(Device device, MemoryV2* into) {
  if (into->version != 0x02000028) return Return::invalid_argument;
  const std::uint64_t used = std::uint64_t{between(device, 10, 70)} << 30;
  return give(device, into, {.total = 80ULL << 30, .used = used}, {"unified"});
}
Return nvmlDeviceGetTemperature(Device device, int, unsigned* into) {
  return give(device, into, between(device, 40, 80));
}
Return nvmlDeviceGetClockInfo(Device device, int type, unsigned* into) {
  return give(device, into, type == memory_clock ? 3201 : between(device, 1000, 1980));
}
Return nvmlDeviceGetFanSpeed(Device device, unsigned* into) {
  return give(device, into, 30U, {"mig", "unified"});
}
Return nvmlDeviceGetCurrentClocksThrottleReasons(Device device, std::uint64_t* into) {
  const bool is_capped = load(device) > 0.93 || kind_of(device) == "capped";
  return give<std::uint64_t>(device, into,
                             kind_of(device) == "old" ? 0x48 : (is_capped ? 0x4 : 0x1));
}
Return nvmlDeviceGetPcieThroughput(Device device, int counter, unsigned* into) {
  std::this_thread::sleep_for(Seconds(0.02));
  return give(device, into, counter == received_bytes ? 2000U : 1000U, {"mig", "unified"});
}
Return nvmlDeviceGetComputeRunningProcesses_v2(Device device, unsigned* count, ProcessInfo* into) {
  if (kind_of(device) == "mig") return Return::no_permission;
  const unsigned wanted = kind_of(device) == "crowded" ? 300 : 1;
  if (std::exchange(*count, wanted) < wanted) return Return::insufficient_size;
  for (unsigned index = 0; index < wanted; ++index) {
    into[index] = {4000 + index, kind_of(device) == "unified" ? ~0ULL : 3ULL << 30};
  }
  return Return::success;
}
Return nvmlDeviceGetComputeRunningProcesses_v3(Device device, unsigned* count,
                                               LongProcessInfo* into) {
  std::vector<ProcessInfo> all(*count);
  const Return status = nvmlDeviceGetComputeRunningProcesses_v2(device, count, all.data());
  for (unsigned index = 0; status == Return::success && index < *count; ++index) {
    into[index] = {all[index]};
  }
  return status;
}
Return nvmlDeviceGetGraphicsRunningProcesses_v2(Device, unsigned* count, ProcessInfo*) {
  *count = 0;
  return Return::success;
}
Return nvmlDeviceGetProcessUtilization(Device device, ProcessUtilization* into, unsigned* count,
                                       std::uint64_t after) {
  *count = 1;
  return give(device, into, {4000, after + 1, between(device, 0, 100)}, {"mig"});
}

int cuInit(unsigned) { return visible_gpus().empty() ? 100 : 0; }
int cuDeviceGetCount(int* count) {
  *count = static_cast<int>(visible_gpus().size());
  return 0;
}
int cuDeviceGet(int* device, int ordinal) {
  *device = ordinal;
  return 0;
}
int cuDeviceGetUuid(std::array<std::uint8_t, 16>* uuid, int device) {
  *uuid = {0xAB};
  uuid->back() = static_cast<std::uint8_t>(visible_gpus()[device]);
  return 0;
}
}
