parapet_layer(support)

add_library(parapet-support STATIC process.cpp)
target_link_libraries(parapet-support PUBLIC layer-support)
