# Clients of the system's loader, as a user's program is.
parapet_unit_tests(opencl-tests
  SOURCES buffer_test.cpp client.cpp event_test.cpp image_test.cpp kernel_test.cpp platform_test.cpp
          program_test.cpp
  LIBRARIES OpenCL fmt::fmt LABEL threads)
target_compile_definitions(opencl-tests PRIVATE CL_TARGET_OPENCL_VERSION=120
  PARAPET_OPENCL_DRIVER="$<TARGET_FILE:parapet-opencl>" PARAPET_TEST_CACHE="${PROJECT_BINARY_DIR}/test/cache")
add_dependencies(opencl-tests parapet-opencl parapet-cc)

file(GLOB sources CONFIGURE_DEPENDS builtins/*.cpp)
add_executable(opencl-builtins ${sources})
parapet_unity(opencl-builtins)
set_target_properties(opencl-builtins PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(opencl-builtins PRIVATE CL_TARGET_OPENCL_VERSION=120)
target_link_libraries(opencl-builtins PRIVATE layer-test OpenCL fmt::fmt)

parapet_lit_tests(runtime/opencl)
