parapet_layer(tools USES runtime)
add_subdirectory(parapet-cc)
add_subdirectory(parapet)
add_subdirectory(sweep)
