# parapet_unity(TARGET)
#
# Compiles the target's sources in batches, so that their headers are parsed once for each batch and not for each
# file. A batch never spans two folders, so the sources of one folder need distinct private names, and no others do.
# clang-tidy still reads each source alone, which shows that it includes what it needs.
option(PARAPET_UNITY "Compile sources in batches" ON)

function(parapet_unity target)
  set(batch_size 12)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${PARAPET_UNITY} UNITY_BUILD_MODE GROUP)

  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  foreach(source ${sources})
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER ${folder} folder)

    math(EXPR batch "(0${count_${folder}}) / ${batch_size}")
    math(EXPR count_${folder} "0${count_${folder}} + 1")
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder}_${batch})
  endforeach()
endfunction()
