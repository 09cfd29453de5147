#include "core/telemetry/nvidia/nvml.h"

namespace wattlab::telemetry::nvml {
namespace {

/// To the first of `names` that the library has.
template <typename... Args>
void attach(const Library& library, Function<Args...>& function,
            std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (function.pointer == nullptr) function.pointer = library.find<Return(Args...)>(name);
  }
}

std::string remedy_for(Return status) {
  if (status == Return::version_mismatch) return "reboot, so that the updated driver is loaded";
  if (status == Return::driver_not_loaded) return "load it:\nsudo modprobe nvidia";
  if (status == Return::no_permission || status == Return::operating_system) {
    return "give your user, or this container, access to /dev/nvidia*";
  }
  return {};
}

}  // namespace

std::span<const abi::EnumName<Return>> enum_names(Return /*unused*/) {
  static constexpr abi::EnumName<Return> names[] = {
      {Return::success, "success"},
      {Return::uninitialized, "not initialized"},
      {Return::invalid_argument, "invalid argument"},
      {Return::not_supported, "not supported"},
      {Return::no_permission, "no permission"},
      {Return::not_found, "not found"},
      {Return::insufficient_size, "insufficient size"},
      {Return::driver_not_loaded, "the driver is not loaded"},
      {Return::timeout, "timeout"},
      {Return::function_not_found, "the library is too old"},
      {Return::gpu_is_lost, "the GPU is lost"},
      {Return::reset_required, "the GPU needs a reset"},
      {Return::operating_system, "blocked by the operating system"},
      {Return::version_mismatch, "the library does not match the driver"},
      {Return::no_data, "no data"},
      {Return::gpu_not_found, "no GPU was found"},
      {Return::unknown, "unknown error"},
  };
  return names;
}

Sensed<std::shared_ptr<const Api>> Api::open(Library library, bool attach_all) {
  Function<> init;
  Function<unsigned> init_with_flags;
  attach(library, init, {"nvmlInit_v2"});
  attach(library, init_with_flags, {"nvmlInitWithFlags"});
  const Return status = attach_all ? init() : init_with_flags(init_without_attaching);
  if (status != Return::success) {
    return absent("NVML did not start: " + abi::name_of(status), remedy_for(status));
  }
  return std::make_shared<const Api>(std::move(library));
}

Api::Api(Library library) : library_(std::move(library)) {
  const Library& from = library_;
  attach(from, shut_down_, {"nvmlShutdown"});
  attach(from, driver_version, {"nvmlSystemGetDriverVersion"});
  attach(from, count, {"nvmlDeviceGetCount_v2"});
  attach(from, by_index, {"nvmlDeviceGetHandleByIndex_v2"});
  attach(from, by_address, {"nvmlDeviceGetHandleByPciBusId_v2"});
  attach(from, name, {"nvmlDeviceGetName"});
  attach(from, uuid, {"nvmlDeviceGetUUID"});
  attach(from, pci_info, {"nvmlDeviceGetPciInfo_v3"});
  attach(from, mig_mode, {"nvmlDeviceGetMigMode"});
  attach(from, average_power, {"nvmlDeviceGetPowerUsage"});
  attach(from, power_limit, {"nvmlDeviceGetEnforcedPowerLimit"});
  attach(from, fan, {"nvmlDeviceGetFanSpeed"});
  attach(from, fields, {"nvmlDeviceGetFieldValues"});
  attach(from, energy, {"nvmlDeviceGetTotalEnergyConsumption"});
  attach(from, throttle_reasons,
         {"nvmlDeviceGetCurrentClocksEventReasons", "nvmlDeviceGetCurrentClocksThrottleReasons"});
  attach(from, utilization, {"nvmlDeviceGetUtilizationRates"});
  attach(from, memory, {"nvmlDeviceGetMemoryInfo"});
  attach(from, memory_v2, {"nvmlDeviceGetMemoryInfo_v2"});
  attach(from, temperature, {"nvmlDeviceGetTemperature"});
  attach(from, clock, {"nvmlDeviceGetClockInfo"});
  attach(from, pcie_throughput, {"nvmlDeviceGetPcieThroughput"});
  // Drivers 535.43 to 535.86 have a longer record in _v3. That of _v2 has never changed.
  attach(from, compute_processes,
         {"nvmlDeviceGetComputeRunningProcesses_v2", "nvmlDeviceGetComputeRunningProcesses_v3"});
  attach(from, graphics_processes,
         {"nvmlDeviceGetGraphicsRunningProcesses_v2", "nvmlDeviceGetGraphicsRunningProcesses_v3"});
  attach(from, process_utilization, {"nvmlDeviceGetProcessUtilization"});
}

Api::~Api() { shut_down_(); }

}  // namespace wattlab::telemetry::nvml
