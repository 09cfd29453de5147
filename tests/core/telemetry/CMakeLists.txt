wattlab_stand_in(nvml SOURCES stand_ins/nvml.cpp)
wattlab_stand_in(apple_sensors SOURCES stand_ins/apple_sensors.cpp)

wattlab_test(linux_sensors SOURCES linux_sensors_test.cpp USES wattlab_telemetry)
wattlab_test(vendor_sensors SOURCES vendor_sensors_test.cpp USES wattlab_telemetry
  NEEDS stand_in_nvml stand_in_apple_sensors)
wattlab_test(sampler SOURCES sampler_test.cpp USES wattlab_telemetry rapidcheck)
wattlab_test(monitor_commands SOURCES commands_test.cpp NEEDS wattlab)
wattlab_test(serve SOURCES serve_test.cpp USES wattlab_prometheus wattlab_session NEEDS wattlab)
