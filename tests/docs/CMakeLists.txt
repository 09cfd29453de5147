wattlab_program(parse_only SOURCES parse_only.cpp USES wattlab_commands)
wattlab_test(docs SOURCES docs_test.cpp page.cpp NEEDS parse_only wattlab wattlab-gui wattlab-jit)

# packaging/check builds this one against the installed package.
wattlab_program(example_build_and_sample
  SOURCES ${PROJECT_SOURCE_DIR}/examples/library/build_and_sample.cpp
  USES wattlab_dsl wattlab_telemetry)
add_dependencies(test_programs example_build_and_sample)
add_test(NAME library_example COMMAND example_build_and_sample)
set_tests_properties(library_example PROPERTIES
  PASS_REGULAR_EXPRESSION "\\.entry squares.*cpu: power")

if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  add_test(NAME set_up COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/set_up_test ${PROJECT_SOURCE_DIR}/packaging)
endif()

add_test(NAME install
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install_test ${CMAKE_COMMAND} ${PROJECT_BINARY_DIR})
