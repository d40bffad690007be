# A plugin for Clang's front end. It is apart from the passes, because opt and lld load those and lack Clang's symbols.
if(NOT EXISTS ${PARAPET_LLVM_ROOT}/include/clang/Sema/Sema.h)
  message(FATAL_ERROR "No Clang headers in ${PARAPET_LLVM_ROOT}. Run ./dev build, or install libclang-22-dev.")
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(parapet-dialect MODULE ${sources})
parapet_unity(parapet-dialect)
set_target_properties(parapet-dialect PROPERTIES PARAPET_FOREIGN ON)
target_include_directories(parapet-dialect SYSTEM PRIVATE ${PARAPET_LLVM_ROOT}/include)
target_link_libraries(parapet-dialect PRIVATE layer-tools layer-passes)
add_dependencies(parapet-cc parapet-dialect)
