parapet_layer(sim USES abi)

# An object library, because options, instructions and protections register themselves.
add_library(parapet-sim OBJECT)
target_link_libraries(parapet-sim PUBLIC layer-sim fmt::fmt OpenSSL::Crypto Threads::Threads
                      PRIVATE tomlplusplus::tomlplusplus)
# Simulated arithmetic is exactly what the handlers spell out, and rows are read as several types.
target_compile_options(parapet-sim PRIVATE -ffp-contract=off -fno-math-errno -fno-strict-aliasing)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  # Every instruction counts its lanes, so even the baseline needs popcnt.
  target_compile_options(parapet-sim PRIVATE -march=x86-64-v2)
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
target_sources(parapet-sim PRIVATE ${sources})
parapet_unity(parapet-sim)

# The built-in machines are part of the library, so that nothing has to find them at run time.
file(GLOB machines CONFIGURE_DEPENDS machines/*.toml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${machines})
foreach(machine ${machines})
  cmake_path(GET machine STEM name)
  file(READ ${machine} text)
  string(APPEND table "{\"${name}\", R\"toml(${text})toml\"},\n")
endforeach()
file(CONFIGURE OUTPUT generated/built_in_machines.inc CONTENT "@table@" @ONLY)
set_source_files_properties(machines/machine.cpp PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/generated)
