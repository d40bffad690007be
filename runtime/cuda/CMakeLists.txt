include(ToolkitLists.cmake)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(cudart SHARED ${sources})
parapet_unity(cudart)
set_target_properties(cudart PROPERTIES SOVERSION 13 LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_include_directories(cudart SYSTEM PRIVATE ${PARAPET_CUDA_ROOT}/include ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(cudart PRIVATE CUDA_ENABLE_DEPRECATED)
target_link_libraries(cudart PRIVATE layer-runtime parapet ${CMAKE_DL_LIBS})
target_link_options(cudart PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
                                   LINKER:-Bsymbolic-functions LINKER:-z,nodelete)
add_dependencies(parapet-product cudart)

# The driver API is in the same library. The loader sees that the names are one file, and loads it once.
foreach(alias libcuda.so libcuda.so.1)
  add_custom_command(TARGET cudart POST_BUILD COMMAND ${CMAKE_COMMAND} -E create_symlink
                     $<TARGET_FILE_NAME:cudart> $<TARGET_FILE_DIR:cudart>/${alias})
endforeach()
