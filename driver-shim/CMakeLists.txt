parapet_layer(driver-shim USES sim)

# The one library that holds the simulator in a user's process, shared by CUDA and OpenCL.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(parapet SHARED ${sources})
parapet_unity(parapet)
target_link_libraries(parapet PUBLIC layer-driver-shim fmt::fmt
                      PRIVATE parapet-sim OpenSSL::Crypto Threads::Threads nlohmann_json::nlohmann_json
                              tomlplusplus::tomlplusplus zstd lz4)
target_compile_definitions(parapet PRIVATE PARAPET_VERSION="${PROJECT_VERSION}")
set_source_files_properties(report/host_stack.cpp PROPERTIES COMPILE_DEFINITIONS PARAPET_LLVM_ROOT="${PARAPET_LLVM_ROOT}")
target_link_options(parapet PRIVATE LINKER:-Bsymbolic-functions)
add_dependencies(parapet-product parapet)
