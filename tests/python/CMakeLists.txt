foreach(name package triton)
  add_test(NAME python_${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run ${name})
  set_tests_properties(python_${name} PROPERTIES
    TIMEOUT 600 ENVIRONMENT "${test_environment};WATTLAB=$<TARGET_FILE:wattlab>")
endforeach()
add_dependencies(test_programs wattlab wattlab-gui wattlab-jit stand_in_nvml)
