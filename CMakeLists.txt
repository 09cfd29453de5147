cmake_minimum_required(VERSION 3.25)

include(cmake/Toolchain.cmake)
# LLVM's package runs C feature tests.
project(Wattlab VERSION 0.1.0 LANGUAGES C CXX)

option(WATTLAB_TESTS "Build the tests and benchmarks" OFF)
option(WATTLAB_WERROR "Treat compiler warnings as errors" OFF)
option(WATTLAB_STANDALONE "Link the command so that it needs only the C library" ON)
set(WATTLAB_SANITIZERS "" CACHE STRING "Value for -fsanitize=")

include(cmake/Flags.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

add_subdirectory(core)
add_subdirectory(ui)
add_subdirectory(app)

include(cmake/Standalone.cmake)
include(cmake/Install.cmake)
include(cmake/Export.cmake)

if(WATTLAB_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
