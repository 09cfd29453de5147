# The component `library`: core as the CMake package Wattlab, without the folders that need LLVM.
include(CMakePackageConfigHelpers)

set(needs_llvm "/core/(jit|backend/cpu)$")

function(wattlab_find_libraries folder result)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    if(type MATCHES "^(STATIC|INTERFACE)_LIBRARY$")
      list(APPEND ${result} ${target})
    endif()
  endforeach()
  get_directory_property(children DIRECTORY ${folder} SUBDIRECTORIES)
  list(FILTER children EXCLUDE REGEX ${needs_llvm})
  foreach(child IN LISTS children)
    wattlab_find_libraries(${child} ${result})
  endforeach()
  return(PROPAGATE ${result})
endfunction()

set(libraries "")
wattlab_find_libraries(${PROJECT_SOURCE_DIR}/core libraries)
foreach(library IN LISTS libraries)
  string(REGEX REPLACE "^wattlab_" "" name ${library})
  set_property(TARGET ${library} PROPERTY EXPORT_NAME ${name})
  set_property(TARGET ${library} APPEND PROPERTY INTERFACE_COMPILE_FEATURES cxx_std_20)
  foreach(property INTERFACE_INCLUDE_DIRECTORIES INTERFACE_SYSTEM_INCLUDE_DIRECTORIES)
    get_property(folders TARGET ${library} PROPERTY ${property})
    list(TRANSFORM folders REPLACE "^/.*" "$<BUILD_INTERFACE:\\0>")
    set_property(TARGET ${library} PROPERTY ${property} ${folders})
  endforeach()
endforeach()

add_library(wattlab_core INTERFACE)
target_link_libraries(wattlab_core INTERFACE ${libraries})
set_property(TARGET wattlab_core PROPERTY EXPORT_NAME core)

install(TARGETS wattlab_core ${libraries} EXPORT Wattlab
        ARCHIVE DESTINATION lib/wattlab COMPONENT library
        INCLUDES DESTINATION include/wattlab)
install(DIRECTORY core DESTINATION include/wattlab COMPONENT library
        FILES_MATCHING PATTERN *.h REGEX ${needs_llvm} EXCLUDE)
install(DIRECTORY examples/library DESTINATION share/doc/wattlab/examples COMPONENT library)

set(package lib/cmake/Wattlab)
install(EXPORT Wattlab FILE WattlabTargets.cmake NAMESPACE Wattlab:: DESTINATION ${package}
        COMPONENT library)
write_basic_package_version_file(WattlabConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/WattlabConfig.cmake ${PROJECT_BINARY_DIR}/WattlabConfigVersion.cmake
        DESTINATION ${package} COMPONENT library)
