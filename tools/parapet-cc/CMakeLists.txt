set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
add_custom_command(OUTPUT ${generated}/options.inc DEPENDS options.td
  COMMAND ${PARAPET_LLVM_ROOT}/bin/llvm-tblgen -gen-opt-parser-defs -I ${PARAPET_LLVM_ROOT}/include
          ${CMAKE_CURRENT_SOURCE_DIR}/options.td -o ${generated}/options.inc)

# The static libraries, because loading libLLVM and libclang-cpp would slow the start of every compilation.
set(llvm_libraries clangLex clangBasic LLVMOption LLVMTargetParser LLVMSupport LLVMDemangle)
list(TRANSFORM llvm_libraries REPLACE ".+" "${PARAPET_LLVM_ROOT}/lib/lib\\0.a")

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(parapet-cc ${sources} ${generated}/options.inc)
parapet_unity(parapet-cc)
target_compile_definitions(parapet-cc PRIVATE PARAPET_VERSION="${PROJECT_VERSION}")
target_include_directories(parapet-cc SYSTEM PRIVATE ${PARAPET_LLVM_ROOT}/include ${generated})
target_link_libraries(parapet-cc PRIVATE parapet-tools-support ${llvm_libraries})
# Those libraries refer to much more of LLVM, but only in code that is never reached from here.
target_link_options(parapet-cc PRIVATE LINKER:--gc-sections)
add_dependencies(parapet-cc parapet-passes)
add_dependencies(parapet-product parapet-cc)

add_subdirectory(dialect)

configure_file(${PROJECT_SOURCE_DIR}/cmake/parapet-toolchain.cmake ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/toolchain.cmake
               COPYONLY)

file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/include include/*)
foreach(header ${headers})
  configure_file(include/${header} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/compat/${header} COPYONLY)
endforeach()
