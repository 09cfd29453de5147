# packaging/dependencies names the package that provides each of these.
include(cmake/Upstream.cmake)

find_package(PkgConfig REQUIRED)
find_package(fmt REQUIRED)
find_package(tl-expected REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(CLI11 REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(Qt6 REQUIRED COMPONENTS Widgets PrintSupport Svg Test)
find_package(MLIR CONFIG REQUIRED HINTS /usr/lib/llvm-22/lib/cmake/mlir)

# Newer versions of CMake know it by this name, and warn of the other.
if(NOT TARGET SQLite3::SQLite3)
  add_library(SQLite3::SQLite3 ALIAS SQLite::SQLite3)
endif()

# Qt6::Test also defines each test's own folder, which would rule out a shared precompiled header.
set_property(TARGET Qt6::Test PROPERTY INTERFACE_COMPILE_DEFINITIONS QT_TESTLIB_LIB)

# Debian builds cpp-httplib as a library, and others ship its header alone.
add_library(wattlab_httplib INTERFACE)
pkg_check_modules(HTTPLIB QUIET IMPORTED_TARGET cpp-httplib)
if(HTTPLIB_FOUND)
  target_link_libraries(wattlab_httplib INTERFACE PkgConfig::HTTPLIB)
else()
  find_path(HTTPLIB_INCLUDE_DIR httplib.h REQUIRED)
  target_include_directories(wattlab_httplib SYSTEM INTERFACE ${HTTPLIB_INCLUDE_DIR})
endif()

find_path(UTF8CPP_INCLUDE_DIR utf8/checked.h PATH_SUFFIXES utf8cpp REQUIRED)

add_library(wattlab_llvm INTERFACE)
target_include_directories(wattlab_llvm SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS})
target_link_libraries(wattlab_llvm INTERFACE LLVM)

add_library(wattlab_mlir INTERFACE)
target_link_libraries(wattlab_mlir INTERFACE wattlab_llvm MLIR MLIRExecutionEngineShared)

find_path(QCUSTOMPLOT_INCLUDE_DIR qcustomplot.h)
find_library(QCUSTOMPLOT_LIBRARY NAMES QCustomPlotQt6 qcustomplot-qt6)
if(QCUSTOMPLOT_INCLUDE_DIR AND QCUSTOMPLOT_LIBRARY)
  add_library(wattlab_qcustomplot INTERFACE)
  target_include_directories(wattlab_qcustomplot SYSTEM INTERFACE ${QCUSTOMPLOT_INCLUDE_DIR})
  target_link_libraries(wattlab_qcustomplot INTERFACE ${QCUSTOMPLOT_LIBRARY} Qt6::PrintSupport)
else()
  wattlab_build_qcustomplot()
endif()

get_target_property(qt_include_dirs Qt6::Core INTERFACE_INCLUDE_DIRECTORIES)
find_path(QSCINTILLA_INCLUDE_DIR Qsci/qsciscintilla.h HINTS ${qt_include_dirs})
find_library(QSCINTILLA_LIBRARY NAMES qscintilla2_qt6)
if(QSCINTILLA_INCLUDE_DIR AND QSCINTILLA_LIBRARY)
  add_library(wattlab_qscintilla INTERFACE)
  target_include_directories(wattlab_qscintilla SYSTEM INTERFACE ${QSCINTILLA_INCLUDE_DIR})
  target_link_libraries(wattlab_qscintilla INTERFACE ${QSCINTILLA_LIBRARY} Qt6::Widgets)
else()
  wattlab_build_qscintilla()
endif()
