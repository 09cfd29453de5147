wattlab_library(wattlab_telemetry
  SOURCES
    alerts.cpp device.cpp energy_meter.cpp energy_probe.cpp json.cpp metric.cpp sampler.cpp
    sensor.cpp time_base.cpp watched_device.cpp
    history/history.cpp history/packed_column.cpp history/processes.cpp history/track.cpp
    linux/drm.cpp linux/drm_clients.cpp linux/power_rails.cpp linux/sysfs.cpp
    amd/amd.cpp
    apple/apple.cpp apple/energy_model.cpp apple/frameworks.cpp
    battery/battery.cpp
    cpu/cpu.cpp cpu/load.cpp cpu/procfs.cpp cpu/rapl.cpp
    intel/intel.cpp
    nvidia/averaging.cpp nvidia/direct_gpus.cpp nvidia/jetson.cpp nvidia/nvidia.cpp
    nvidia/nvml.cpp nvidia/nvml_gpus.cpp nvidia/shared_page.cpp
  USES wattlab_base wattlab_abi
  PRIVATE nlohmann_json::nlohmann_json)

wattlab_library(wattlab_prometheus
  SOURCES prometheus.cpp http/server.cpp
  USES wattlab_telemetry)
wattlab_module(http SOURCES http/module.cpp USES wattlab_httplib)
