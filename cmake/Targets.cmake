# Builds cmake/pch/NAME.h once, for every target that asks for `PCH NAME`.
function(wattlab_pch name)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/pch_${name}.cpp CONTENT "")
  add_library(pch_${name} OBJECT EXCLUDE_FROM_ALL ${PROJECT_BINARY_DIR}/pch_${name}.cpp)
  target_link_libraries(pch_${name} PUBLIC fmt::fmt tl::expected ${ARGN})
  target_precompile_headers(pch_${name} PRIVATE ${PROJECT_SOURCE_DIR}/cmake/pch/${name}.h)
  add_library(pch_${name}_needs INTERFACE)
  target_link_libraries(pch_${name}_needs INTERFACE fmt::fmt tl::expected ${ARGN})
endfunction()

wattlab_pch(std)
wattlab_pch(json nlohmann_json::nlohmann_json)
wattlab_pch(llvm wattlab_llvm)
wattlab_pch(mlir wattlab_mlir)
wattlab_pch(qt Qt6::Widgets)
wattlab_pch(test Qt6::Test nlohmann_json::nlohmann_json)

function(wattlab_configure_target target default_pch)
  cmake_parse_arguments(ARG "MOC" "PCH" "SOURCES;USES;PRIVATE" ${ARGN})
  if(NOT ARG_PCH)
    set(ARG_PCH ${default_pch})
  endif()
  target_sources(${target} PRIVATE ${ARG_SOURCES})
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(${target} PUBLIC ${ARG_USES}
                        PRIVATE ${ARG_PRIVATE} $<BUILD_INTERFACE:pch_${ARG_PCH}_needs>)
  target_precompile_headers(${target} REUSE_FROM pch_${ARG_PCH})
  set_target_properties(${target} PROPERTIES AUTOMOC ${ARG_MOC} OPTIMIZE_DEPENDENCIES ON)
endfunction()

# wattlab_library(NAME [MOC] [PCH std|json|llvm|mlir|qt|test] SOURCES ... [USES ...] [PRIVATE ...])
function(wattlab_library name)
  add_library(${name} STATIC)
  wattlab_configure_target(${name} std ${ARGN})
endfunction()

# Takes the same arguments as wattlab_library.
function(wattlab_program name)
  add_executable(${name})
  wattlab_configure_target(${name} std ${ARGN})
endfunction()

# wattlab_module(NAME SOURCES ... USES ...) makes lib/wattlab/NAME.so, which `wattlab` loads only
# when it needs it. It is for libraries that a bare server may lack. The two sides may each have
# their own C++ library, so only C types pass between them.
function(wattlab_module name)
  cmake_parse_arguments(ARG "" "" "SOURCES;USES" ${ARGN})
  add_library(wattlab_module_${name} MODULE ${ARG_SOURCES})
  target_include_directories(wattlab_module_${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(wattlab_module_${name} PRIVATE ${ARG_USES})
  set_target_properties(wattlab_module_${name} PROPERTIES
    PREFIX "" SUFFIX .so OUTPUT_NAME ${name}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/wattlab)
  set_property(GLOBAL APPEND PROPERTY WATTLAB_MODULES wattlab_module_${name})
endfunction()

# Builds the script NAME.py in, so that `wattlab` works as one file. The header NAME_py.h, which is
# included as if it lay beside the script, has its text as NAME_py.
function(wattlab_embed_python target script)
  cmake_path(ABSOLUTE_PATH script)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${script})
  file(READ ${script} text)
  cmake_path(GET script STEM name)
  cmake_path(GET script PARENT_PATH folder)
  cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/embedded/${folder}/${name}_py.h @ONLY
    CONTENT "#pragma once\ninline constexpr const char* @name@_py = R\"python(@text@)python\";\n")
  target_include_directories(${target} SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/embedded)
endfunction()

# For sources that call a kernel. The check of a callee's type reads the bytes before its start,
# which for code that was compiled at run time may not be mapped.
function(wattlab_calls_compiled_code)
  if(WATTLAB_SANITIZERS MATCHES undefined)
    set_source_files_properties(${ARGN} PROPERTIES COMPILE_OPTIONS -fno-sanitize=function)
  endif()
endfunction()
