wattlab_library(wattlab_dsl
  SOURCES builder.cpp device.cpp fragment.cpp operand.cpp pass.cpp printer.cpp scopes.cpp
          spelling.cpp stream.cpp target.cpp
  USES wattlab_kernel wattlab_ptx)

# Lua as compiled for C++, whose errors unwind the stack where the C build's would jump over it.
# It is linked statically, so that the program can be copied to a machine without Lua.
find_path(LUA_INCLUDE_DIR lauxlib.h PATH_SUFFIXES lua5.4)
find_library(LUA_CXX_LIBRARY NAMES liblua5.4-c++.a lua5.4-c++ lua++5.4)
if(LUA_INCLUDE_DIR AND LUA_CXX_LIBRARY)
  add_library(wattlab_lua INTERFACE)
  target_include_directories(wattlab_lua SYSTEM INTERFACE ${LUA_INCLUDE_DIR})
  target_link_libraries(wattlab_lua INTERFACE ${LUA_CXX_LIBRARY})
else()
  wattlab_build_lua()
endif()

# The rows of lua/library.cpp.
file(GLOB fragments CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/resources/lua/*.lua)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${fragments})
set(rows "")
foreach(path IN LISTS fragments)
  cmake_path(GET path STEM name)
  file(READ ${path} text)
  string(APPEND rows "{\"${name}\", R\"lua(${text})lua\"},\n")
endforeach()
file(CONFIGURE OUTPUT lua_library.inc CONTENT "@rows@" @ONLY)

# What `require` finds. It needs no Lua.
wattlab_library(wattlab_dsl_files
  SOURCES lua/library.cpp lua/required_files.cpp
  USES wattlab_base)
target_include_directories(wattlab_dsl_files PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

wattlab_library(wattlab_dsl_lua
  SOURCES lua/assist.cpp lua/binding.cpp lua/devices.cpp lua/environment.cpp lua/fragments.cpp
          lua/operands.cpp lua/pattern_cost.cpp lua/require.cpp lua/sandbox.cpp lua/script.cpp
          lua/script_file.cpp lua/standard_library.cpp lua/statements.cpp lua/streams.cpp
          lua/temporaries.cpp lua/words.cpp
  USES wattlab_dsl wattlab_dsl_files
  PRIVATE wattlab_lua)
