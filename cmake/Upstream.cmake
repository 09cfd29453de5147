# Builds the three libraries that many systems lack, from their makers' pinned releases.
include(FetchContent)

# Sets `NAME_SOURCE_DIR`. The folder in WATTLAB_SOURCES stands in for the network: it may hold the
# archive, which is checked like a download, or a folder NAME, which is taken as it is.
function(wattlab_fetch name url hash)
  set(download_options "")
  if(DEFINED ENV{WATTLAB_SOURCES})
    if(IS_DIRECTORY "$ENV{WATTLAB_SOURCES}/${name}")
      set(${name}_SOURCE_DIR "$ENV{WATTLAB_SOURCES}/${name}" PARENT_SCOPE)
      return()
    endif()
    set(download_options DOWNLOAD_DIR "$ENV{WATTLAB_SOURCES}")
  endif()
  if(NOT EXISTS ${FETCHCONTENT_BASE_DIR}/${name}-src)
    message(NOTICE "Wattlab: this system has no ${name} that will do, so it is built from ${url}\n"
                   "With no network, put that file in a folder and name it in WATTLAB_SOURCES.")
  endif()
  FetchContent_Declare(${name} URL ${url} URL_HASH ${hash} ${download_options})
  FetchContent_MakeAvailable(${name})
  return(PROPAGATE ${name}_SOURCE_DIR)
endfunction()

# Makes the target wattlab_NAME, and notes its licence for the packages.
function(wattlab_upstream_library name)
  cmake_parse_arguments(ARG "" "HEADERS;LICENSE" "SOURCES" ${ARGN})
  add_library(wattlab_${name} STATIC ${ARG_SOURCES})
  target_include_directories(wattlab_${name} SYSTEM PUBLIC ${ARG_HEADERS})
  target_compile_options(wattlab_${name} PRIVATE -w)
  configure_file(${ARG_LICENSE} ${PROJECT_BINARY_DIR}/licenses/${name} COPYONLY)
endfunction()

function(wattlab_build_qcustomplot)
  string(CONCAT hash 2e49a9b3f7ab03bcd580e5f3c3ae0d5e8c57d3ccce0ceed9862cde7ea23e2f36
                     72a963af988be60e504cb5aa50bc462e4b28acf577eae41cc6fea2802642dc19)
  wattlab_fetch(qcustomplot https://www.qcustomplot.com/release/2.1.1/QCustomPlot.tar.gz
                SHA512=${hash})
  set(top ${qcustomplot_SOURCE_DIR})
  wattlab_upstream_library(qcustomplot HEADERS ${top} LICENSE ${top}/GPL.txt
    SOURCES ${top}/qcustomplot.cpp ${top}/qcustomplot.h)
  set_target_properties(wattlab_qcustomplot PROPERTIES AUTOMOC ON CXX_STANDARD 17)
  target_link_libraries(wattlab_qcustomplot PUBLIC Qt6::PrintSupport)
endfunction()

# The editor styles its own text, so the hundred lexers are left out.
function(wattlab_build_qscintilla)
  wattlab_fetch(qscintilla
    https://www.riverbankcomputing.com/static/Downloads/QScintilla/2.14.1/QScintilla_src-2.14.1.tar.gz
    SHA256=dfe13c6acc9d85dfcba76ccc8061e71a223957a6c02f3c343b30a9d43a4cdd4d)
  set(top ${qscintilla_SOURCE_DIR})
  file(GLOB sources ${top}/src/*.cpp ${top}/src/*.h ${top}/src/Qsci/*.h ${top}/scintilla/src/*.cpp
                    ${top}/scintilla/lexlib/Character*.cpp)
  list(FILTER sources EXCLUDE REGEX "/(qscilexer[a-z0-9]+|Catalogue|ExternalLexer)\\.(cpp|h)$")
  file(CONFIGURE OUTPUT no_lexers.cpp CONTENT [[extern "C" int Scintilla_LinkLexers() { return 0; }]])
  list(APPEND sources ${CMAKE_CURRENT_BINARY_DIR}/no_lexers.cpp)
  wattlab_upstream_library(qscintilla HEADERS ${top}/src LICENSE ${top}/LICENSE SOURCES ${sources})
  set_target_properties(wattlab_qscintilla PROPERTIES AUTOMOC ON CXX_STANDARD 17)
  target_include_directories(wattlab_qscintilla PRIVATE
    ${top}/scintilla/include ${top}/scintilla/lexlib ${top}/scintilla/src)
  target_compile_definitions(wattlab_qscintilla PRIVATE SCINTILLA_QT INCLUDE_DEPRECATED_FEATURES)
  target_link_libraries(wattlab_qscintilla PUBLIC Qt6::Widgets PRIVATE Qt6::PrintSupport)
endfunction()

# One C++ file includes all of Lua.
function(wattlab_build_lua)
  wattlab_fetch(lua https://www.lua.org/ftp/lua-5.4.9.tar.gz
    SHA256=2335b6c582a52654f94612bf10d2f4672805d05329aa6568b1d8cd9e5c6fb8e6)
  set(top ${lua_SOURCE_DIR})
  file(GLOB parts RELATIVE ${top}/src ${top}/src/*.c)
  list(REMOVE_ITEM parts lua.c luac.c)
  list(PREPEND parts lprefix.h)
  list(TRANSFORM parts REPLACE ".+" "#include <\\0>\n")
  list(JOIN parts "" text)
  file(CONFIGURE OUTPUT lua.cpp CONTENT "@text@" @ONLY)
  wattlab_upstream_library(lua HEADERS ${top}/src LICENSE ${top}/doc/readme.html
    SOURCES ${CMAKE_CURRENT_BINARY_DIR}/lua.cpp)
  # The last two open the parts of the headers that only their own files would see.
  target_compile_definitions(wattlab_lua PRIVATE
    LUA_CORE LUA_LIB LUA_USE_POSIX LUA_COMPAT_5_3 ltable_c lvm_c)
endfunction()
