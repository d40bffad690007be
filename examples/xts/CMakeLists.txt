# A protection as a plug-in. Copy this folder anywhere, and see docs/extending.md.
cmake_minimum_required(VERSION 3.25)
set(CMAKE_CXX_COMPILER clang++-22 CACHE STRING "Plug-ins are built with Clang, as Parapet is")
project(Xts CXX)

find_package(Parapet REQUIRED)

add_library(xts MODULE xts.cpp)
target_link_libraries(xts PRIVATE Parapet::plugin)
