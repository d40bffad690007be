add_library(parapet-tools-support STATIC installation.cpp)
target_compile_definitions(parapet-tools-support PRIVATE
  PARAPET_LLVM_ROOT="${PARAPET_LLVM_ROOT}"
  PARAPET_CUDA_ROOT="${PARAPET_CUDA_ROOT}"
  PARAPET_PYTHON="${PARAPET_PYTHON}"
  PARAPET_SANITIZER_RUNTIME="${PARAPET_SANITIZER_RUNTIME}")
target_link_libraries(parapet-tools-support PUBLIC layer-tools parapet-support fmt::fmt)
