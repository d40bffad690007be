parapet_layer(passes USES abi)

# Not linked against libLLVM: the clang or opt that loads the plugin supplies it.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(parapet-passes MODULE ${sources})
set_target_properties(parapet-passes PROPERTIES PARAPET_FOREIGN ON)
target_include_directories(parapet-passes SYSTEM PRIVATE ${PARAPET_LLVM_ROOT}/include)
target_link_libraries(parapet-passes PRIVATE layer-passes)
add_dependencies(parapet-product parapet-passes)
