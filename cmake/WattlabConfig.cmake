# What find_package(Wattlab) reads.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(fmt)
find_dependency(tl-expected)
find_dependency(nlohmann_json)
find_dependency(tomlplusplus)
find_dependency(SQLite3)

# Only a build against Protocol Buffers 22 or later refers to this.
find_package(PkgConfig QUIET)
if(PKG_CONFIG_FOUND AND NOT TARGET PkgConfig::PROTOBUF_LITE)
  pkg_check_modules(PROTOBUF_LITE QUIET IMPORTED_TARGET protobuf-lite)
endif()

if(NOT TARGET Wattlab::core)
  include(${CMAKE_CURRENT_LIST_DIR}/WattlabTargets.cmake)
  set_property(TARGET Wattlab::base APPEND PROPERTY INTERFACE_LINK_LIBRARIES
    Threads::Threads nlohmann_json::nlohmann_json)
endif()
