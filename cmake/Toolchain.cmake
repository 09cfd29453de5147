# Clang 22 is preferred because clang-tidy can then read the build's precompiled headers.
if(NOT CMAKE_CXX_COMPILER AND NOT DEFINED ENV{CXX})
  find_program(WATTLAB_CLANG NAMES clang-22)
  find_program(WATTLAB_CLANGXX NAMES clang++-22)
  if(WATTLAB_CLANG AND WATTLAB_CLANGXX)
    set(CMAKE_C_COMPILER ${WATTLAB_CLANG} CACHE FILEPATH "C compiler")
    set(CMAKE_CXX_COMPILER ${WATTLAB_CLANGXX} CACHE FILEPATH "C++ compiler")
  endif()
endif()

find_program(WATTLAB_CCACHE ccache)
if(WATTLAB_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # Without this sloppiness ccache passes over every file that uses a precompiled header.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros ${WATTLAB_CCACHE})
endif()

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type")
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -g1 -DNDEBUG" CACHE STRING "Release flags")
