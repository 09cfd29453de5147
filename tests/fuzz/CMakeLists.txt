wattlab_library(wattlab_fuzz PCH json
  SOURCES entries.cpp fuzzer.cpp
  USES wattlab_base
  PRIVATE wattlab_front_end_ptx wattlab_mil_analysis wattlab_remote wattlab_session_export
          wattlab_session_import)
wattlab_test(fuzz_replay SOURCES replay_test.cpp USES wattlab_fuzz)

if(WATTLAB_SANITIZERS MATCHES fuzzer)
  file(CONFIGURE OUTPUT empty.cpp CONTENT "")
  wattlab_program(fuzz SOURCES ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp USES wattlab_fuzz)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
endif()
