cmake_minimum_required(VERSION 3.25)
project(WattlabExample LANGUAGES CXX)

find_package(Wattlab 0.1 REQUIRED)

add_executable(build_and_sample build_and_sample.cpp)
target_link_libraries(build_and_sample PRIVATE Wattlab::dsl Wattlab::telemetry)
