include(${PROJECT_SOURCE_DIR}/cmake/RapidCheck.cmake)

wattlab_library(wattlab_test_support PCH test
  SOURCES support/support.cpp
  USES wattlab_tensor Qt6::Test)
target_compile_definitions(wattlab_test_support PRIVATE WATTLAB_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# References need NumPy, which the first python3 on PATH may lack.
function(wattlab_has_numpy result python)
  execute_process(COMMAND ${python} -c "import numpy" RESULT_VARIABLE code ERROR_QUIET)
  if(NOT code EQUAL 0)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()
find_program(WATTLAB_TEST_PYTHON python3 VALIDATOR wattlab_has_numpy)
set(test_environment QT_QPA_PLATFORM=offscreen RC_PARAMS=seed=1)
if(WATTLAB_TEST_PYTHON)
  list(APPEND test_environment WATTLAB_PYTHON=${WATTLAB_TEST_PYTHON})
endif()

# All that CTest needs, without the benchmarks.
add_custom_target(test_programs)

# A QtTest program named test_NAME. Takes the arguments of wattlab_library, and NEEDS for the
# programs and stand-ins that it starts.
function(wattlab_test name)
  cmake_parse_arguments(ARG "" "" "NEEDS" ${ARGN})
  add_executable(test_${name})
  wattlab_configure_target(test_${name} test MOC ${ARG_UNPARSED_ARGUMENTS})
  target_link_libraries(test_${name} PRIVATE wattlab_test_support)
  if(ARG_NEEDS)
    add_dependencies(test_${name} ${ARG_NEEDS})
  endif()
  add_dependencies(test_programs test_${name})
  add_test(NAME ${name} COMMAND test_${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600 ENVIRONMENT "${test_environment}")
endfunction()

# A library that tests load in place of a vendor's; see stand_in() in support.h.
function(wattlab_stand_in name)
  add_library(stand_in_${name} MODULE)
  wattlab_configure_target(stand_in_${name} std ${ARGN})
  if(WATTLAB_SANITIZERS MATCHES undefined)
    # Its callers declare a vendor's opaque types under names of their own.
    target_compile_options(stand_in_${name} PRIVATE -fno-sanitize=function)
  endif()
  set_target_properties(stand_in_${name} PROPERTIES
    PREFIX "" SUFFIX .so OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stand-ins)
endfunction()

# A program named bench_NAME, which CTest does not run.
function(wattlab_bench name)
  wattlab_program(bench_${name} ${ARGN})
endfunction()

file(GLOB_RECURSE suites CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)
list(REMOVE_ITEM suites CMakeLists.txt)
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
