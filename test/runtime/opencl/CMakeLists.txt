# Clients of the system's loader, as a user's program is.
parapet_unit_tests(opencl-tests
  SOURCES buffer_test.cpp client.cpp event_test.cpp kernel_test.cpp platform_test.cpp program_test.cpp
  LIBRARIES OpenCL LABEL threads)
target_compile_definitions(opencl-tests PRIVATE CL_TARGET_OPENCL_VERSION=120
  PARAPET_OPENCL_DRIVER="$<TARGET_FILE:parapet-opencl>" PARAPET_TEST_CACHE="${PROJECT_BINARY_DIR}/test/cache")
add_dependencies(opencl-tests parapet-opencl parapet-cc)

parapet_lit_tests(runtime/opencl)
