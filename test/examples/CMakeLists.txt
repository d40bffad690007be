# Built as a folder of driver-shim/protections/ would be, but loaded beside the library and not linked into it.
add_library(example-xts MODULE ${PROJECT_SOURCE_DIR}/examples/xts/xts.cpp)
set_target_properties(example-xts PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(example-xts PRIVATE parapet)

parapet_lit_tests(examples)
