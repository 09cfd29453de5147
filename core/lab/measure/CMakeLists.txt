wattlab_library(wattlab_measure PCH json
  SOURCES cache_flusher.cpp describe.cpp draw.cpp energy_gauge.cpp loop.cpp measure.cpp
          neighbours.cpp readings.cpp statistics.cpp timekeeper.cpp
  USES wattlab_backend wattlab_telemetry
  PRIVATE wattlab_backend_cuda wattlab_ptx)
