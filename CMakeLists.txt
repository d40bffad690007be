cmake_minimum_required(VERSION 3.25)
project(Parapet VERSION 0.1.0 LANGUAGES C CXX)

include(cmake/Toolchain.cmake)
include(cmake/Sanitizers.cmake)
include(cmake/Layers.cmake)
include(cmake/Unity.cmake)

# All that a user needs, without the tests.
add_custom_target(parapet-product)

add_subdirectory(abi)
add_subdirectory(support)
add_subdirectory(passes)
add_subdirectory(sim)
add_subdirectory(driver-shim)
add_subdirectory(runtime)
add_subdirectory(tools)
include(cmake/Install.cmake)

include(CTest)
if(BUILD_TESTING)
  add_subdirectory(test)
endif()
