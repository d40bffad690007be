# parapet_layer(FOLDER [USES folder...])
#
# Declares a folder, by its path from the root, as an interface target: `sim/gpu` becomes `layer-sim-gpu`. Headers
# are included by their path from the root ("sim/core/options.h"), but the root is on no include path: each layer
# exposes a link to its own folder only. So including a header against the direction of the dependencies does not
# compile.
function(parapet_layer folder)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "USES")
  string(REPLACE / - name ${folder})
  set(view ${PROJECT_BINARY_DIR}/layers/${name})
  cmake_path(GET folder PARENT_PATH parent)
  file(MAKE_DIRECTORY ${view}/${parent})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${view}/${folder} SYMBOLIC)

  add_library(layer-${name} INTERFACE)
  target_include_directories(layer-${name} INTERFACE ${view})
  list(TRANSFORM ARG_USES REPLACE / -)
  list(TRANSFORM ARG_USES PREPEND layer-)
  target_link_libraries(layer-${name} INTERFACE ${ARG_USES})
endfunction()
