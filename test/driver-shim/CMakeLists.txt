file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
parapet_unit_tests(driver-shim-tests SOURCES ${sources} LIBRARIES parapet zstd lz4 LABEL threads)
