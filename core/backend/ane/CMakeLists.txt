wattlab_library(wattlab_backend_ane
  SOURCES ane_backend.cpp ane_kernel.cpp engine.cpp layout.cpp narrowing.cpp objc.cpp plan.cpp staging.cpp
          surface.cpp
  USES wattlab_backend wattlab_mil_analysis)
