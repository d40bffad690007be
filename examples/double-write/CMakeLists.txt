# A checker as a plug-in. Copy this folder anywhere, and see docs/extending.md.
cmake_minimum_required(VERSION 3.25)
set(CMAKE_CXX_COMPILER clang++-22 CACHE STRING "Plug-ins are built with Clang, as Parapet is")
project(DoubleWrite CXX)

find_package(Parapet REQUIRED)

add_library(double-write MODULE double_write.cpp)
target_link_libraries(double-write PRIVATE Parapet::plugin)
