# Linked into the user's program, which then needs nothing of Parapet's.
add_library(parapet-soft STATIC launch.cpp)
set_target_properties(parapet-soft PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}
                                              CXX_VISIBILITY_PRESET hidden PARAPET_FOREIGN ON)
target_include_directories(parapet-soft SYSTEM PRIVATE ${PARAPET_CUDA_ROOT}/include)
target_link_libraries(parapet-soft PRIVATE layer-abi)
add_dependencies(parapet-product parapet-soft)
