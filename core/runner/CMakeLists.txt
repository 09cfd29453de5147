# The frames, which both sides of the pipe use.
wattlab_library(wattlab_wire PCH json
  SOURCES answer.cpp frame.cpp untrusted.cpp wire.cpp
  USES wattlab_record)

wattlab_library(wattlab_runner
  SOURCES advice.cpp compiler_pages.cpp debugging.cpp execute.cpp launches.cpp model_outputs.cpp outputs.cpp
          model_ptx.cpp sanitize_unasked.cpp serve.cpp unwritten.cpp
  USES wattlab_devices
  PRIVATE wattlab_experiment wattlab_front_ends wattlab_measure wattlab_wire)
