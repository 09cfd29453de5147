wattlab_stand_in(ane
  SOURCES stand_in/compiler.cpp stand_in/engine.cpp stand_in/foundation.cpp
  USES wattlab_mil_ops)
wattlab_test(ane SOURCES ane_test.cpp USES wattlab_backend_ane NEEDS stand_in_ane wattlab wattlab-jit)
