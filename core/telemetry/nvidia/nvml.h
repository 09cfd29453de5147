#pragma once

#include <array>
#include <cstdint>
#include <memory>

#include "core/abi/named_enum.h"
#include "core/telemetry/sensor.h"

/// The part of NVML that is used, as nvml.h of CUDA 13 declares it.
namespace wattlab::telemetry::nvml {

enum class Return : int {
  success = 0,
  uninitialized = 1,
  invalid_argument = 2,
  not_supported = 3,
  no_permission = 4,
  not_found = 6,
  insufficient_size = 7,
  driver_not_loaded = 9,
  timeout = 10,
  function_not_found = 13,
  gpu_is_lost = 15,
  reset_required = 16,
  operating_system = 17,
  version_mismatch = 18,
  no_data = 21,
  gpu_not_found = 28,
  unknown = 999,
};
std::span<const abi::EnumName<Return>> enum_names(Return /*unused*/);

enum class ClockType : int { graphics = 0, sm = 1, memory = 2 };
enum class PcieCounter : int { transmit = 0, receive = 1 };
enum class ValueType : int { real = 0, unsigned_int = 1 };

inline constexpr unsigned init_without_attaching = 2;
inline constexpr unsigned memory_temperature_field = 82;
inline constexpr unsigned instant_power_field = 186;
inline constexpr std::uint64_t value_not_available = ~std::uint64_t{0};

using Device = struct OpaqueDevice*;

struct PciInfo {
  std::array<char, 16> legacy_bus_id;
  unsigned domain, bus, device, device_id, subsystem_id;
  std::array<char, 32> bus_id;
};

struct Utilization {
  unsigned gpu, memory;
};

/// `used` includes what the driver reserves.
struct Memory {
  std::uint64_t total, free, used;
};

struct MemoryV2 {
  unsigned version = sizeof(MemoryV2) | 2U << 24;
  std::uint64_t total = 0, reserved = 0, free = 0, used = 0;
};

struct FieldValue {
  unsigned field, scope;
  std::int64_t timestamp, latency;
  ValueType type;
  Return status;
  /// A union, of which `type` names the member.
  std::uint64_t value;
};

struct ProcessInfo {
  unsigned pid;
  std::uint64_t memory;
  unsigned gpu_instance, compute_instance;
};

struct ProcessUtilization {
  unsigned pid;
  std::uint64_t timestamp;
  unsigned sm, memory, encoder, decoder;
};

static_assert(sizeof(PciInfo) == 68 && sizeof(MemoryV2) == 40 && sizeof(FieldValue) == 40 &&
              sizeof(ProcessInfo) == 24 && sizeof(ProcessUtilization) == 32);

/// A function that an older library may lack.
template <typename... Args>
struct Function {
  Return (*pointer)(Args...) = nullptr;

  Return operator()(Args... args) const {
    return pointer == nullptr ? Return::function_not_found : pointer(args...);
  }
};

/// NVML, initialized for as long as this exists.
class Api {
 public:
  /// Unless told to attach, NVML leaves GPUs alone until they are asked for by address.
  static Sensed<std::shared_ptr<const Api>> open(Library library, bool attach_all);
  explicit Api(Library library);
  Api(const Api&) = delete;
  Api& operator=(const Api&) = delete;
  ~Api();

  Function<char*, unsigned> driver_version;
  Function<unsigned*> count;
  Function<unsigned, Device*> by_index;
  Function<const char*, Device*> by_address;
  Function<Device, char*, unsigned> name, uuid;
  Function<Device, PciInfo*> pci_info;
  Function<Device, unsigned*, unsigned*> mig_mode;
  Function<Device, unsigned*> average_power, power_limit, fan;
  Function<Device, int, FieldValue*> fields;
  Function<Device, std::uint64_t*> energy, throttle_reasons;
  Function<Device, Utilization*> utilization;
  Function<Device, Memory*> memory;
  Function<Device, MemoryV2*> memory_v2;
  Function<Device, int, unsigned*> temperature;
  Function<Device, ClockType, unsigned*> clock;
  Function<Device, PcieCounter, unsigned*> pcie_throughput;
  Function<Device, unsigned*, ProcessInfo*> compute_processes, graphics_processes;
  Function<Device, ProcessUtilization*, unsigned*, std::uint64_t> process_utilization;

 private:
  Library library_;
  Function<> shut_down_;
};

}  // namespace wattlab::telemetry::nvml
