# Homebrew has no RapidCheck, and RapidCheck has no releases, so a commit is built.
find_package(rapidcheck QUIET)
if(rapidcheck_FOUND)
  return()
endif()

include(FetchContent)
# Its own CMake files would install it along with Wattlab, so a folder without any is named.
FetchContent_Declare(rapidcheck
  GIT_REPOSITORY https://github.com/emil-e/rapidcheck.git
  GIT_TAG ff6af6fc683159deb51c543b065eba14dfcf329b
  SOURCE_SUBDIR src)
FetchContent_MakeAvailable(rapidcheck)
file(GLOB_RECURSE sources ${rapidcheck_SOURCE_DIR}/src/*.cpp)
add_library(rapidcheck STATIC ${sources})
target_include_directories(rapidcheck SYSTEM PUBLIC ${rapidcheck_SOURCE_DIR}/include)
target_compile_options(rapidcheck PRIVATE -w)
