# test/package builds it against an installed Parapet. This build is for the warnings, the linter and the test of its cycles.
add_library(example-xts MODULE ${PROJECT_SOURCE_DIR}/examples/xts/xts.cpp)
set_target_properties(example-xts PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(example-xts PRIVATE parapet interface-version)

parapet_lit_tests(examples)
