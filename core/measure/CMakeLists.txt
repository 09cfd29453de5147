wattlab_library(wattlab_measure
  SOURCES cache_flusher.cpp draw.cpp energy_gauge.cpp leftovers.cpp loop.cpp measure.cpp
          neighbours.cpp readings.cpp sensor_caveats.cpp statistics.cpp timekeeper.cpp
  USES wattlab_devices wattlab_telemetry
  PRIVATE wattlab_ptx)
