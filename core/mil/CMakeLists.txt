# Linked statically where possible, so that the command runs on a server without protobuf or zlib.
# The archives are not position-independent, so a loadable module takes the shared libraries.
set(is_program "$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>")
find_program(PROTOC protoc REQUIRED)
find_path(PROTOBUF_INCLUDE_DIR google/protobuf/message_lite.h REQUIRED)
find_library(PROTOBUF_LITE_ARCHIVE libprotobuf-lite.a)
pkg_check_modules(PROTOBUF_LITE REQUIRED IMPORTED_TARGET protobuf-lite)
set(protobuf_lite PkgConfig::PROTOBUF_LITE)
# From version 22 it needs Abseil too, which only pkg-config knows how to link.
if(PROTOBUF_LITE_ARCHIVE AND PROTOBUF_LITE_VERSION VERSION_LESS 3.22)
  set(protobuf_lite "$<IF:${is_program},${PROTOBUF_LITE_ARCHIVE},${PROTOBUF_LITE_LINK_LIBRARIES}>")
endif()

find_package(ZLIB REQUIRED)
find_library(ZLIB_ARCHIVE libz.a)
set(zlib ZLIB::ZLIB)
if(ZLIB_ARCHIVE AND CMAKE_SYSTEM_NAME STREQUAL Linux)
  set(zlib "$<IF:${is_program},${ZLIB_ARCHIVE},${ZLIB_LIBRARIES}>")
endif()

add_custom_command(OUTPUT model.pb.cc model.pb.h
  COMMAND ${PROTOC} -I ${CMAKE_CURRENT_SOURCE_DIR}/package --cpp_out=. model.proto
  DEPENDS package/model.proto)
add_library(wattlab_mil_wire STATIC model.pb.cc)
target_compile_options(wattlab_mil_wire PRIVATE -w -O1)
target_include_directories(wattlab_mil_wire SYSTEM
  PUBLIC ${CMAKE_CURRENT_BINARY_DIR} ${PROTOBUF_INCLUDE_DIR})
target_link_libraries(wattlab_mil_wire PUBLIC ${protobuf_lite})

wattlab_library(wattlab_mil
  SOURCES blob_format.cpp pipeline.cpp program.cpp read.cpp scope.cpp type.cpp weights.cpp write.cpp
          ane/chip.cpp ane/cures.cpp ane/op_writer.cpp ane/rewrite.cpp
          ane/rules.cpp ane/spelling.cpp ane/status.cpp ane/templates.cpp
          package/decode.cpp package/description.cpp package/encode.cpp package/manifest.cpp
          package/specification.cpp package/stored_model.cpp package/suppression.cpp package/zip.cpp
          text/literals.cpp text/parser.cpp text/printer.cpp text/tokens.cpp text/types.cpp
  USES wattlab_kernel
  PRIVATE wattlab_mil_wire nlohmann_json::nlohmann_json ${zlib})
target_include_directories(wattlab_mil SYSTEM PRIVATE ${ZLIB_INCLUDE_DIRS})

add_subdirectory(ops)

wattlab_library(wattlab_mil_analysis
  SOURCES analysis/check.cpp analysis/cost.cpp analysis/graph.cpp analysis/histogram.cpp
          analysis/positions.cpp analysis/shapes.cpp
  USES wattlab_mil_ops)
