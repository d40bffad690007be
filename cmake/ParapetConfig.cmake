# find_package(Parapet) gives:
#   Parapet::parapet, Parapet::cc   the two commands
#   Parapet::headers                <parapet/*.h>
#   Parapet::passes                 the LLVM plugin
#   Parapet::plugin                 what a MODULE library links with to be one for --plugin
#   Parapet_TOOLCHAIN_FILE          makes parapet-cc a project's CUDA compiler

get_filename_component(_parapet_root "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
set(Parapet_TOOLCHAIN_FILE "${_parapet_root}/lib/parapet/toolchain.cmake")
if(NOT TARGET Parapet::parapet)
  add_executable(Parapet::parapet IMPORTED)
  set_target_properties(Parapet::parapet PROPERTIES IMPORTED_LOCATION "${_parapet_root}/bin/parapet")
  add_executable(Parapet::cc IMPORTED)
  set_target_properties(Parapet::cc PROPERTIES IMPORTED_LOCATION "${_parapet_root}/bin/parapet-cc")
  add_library(Parapet::passes MODULE IMPORTED)
  set_target_properties(Parapet::passes PROPERTIES IMPORTED_LOCATION "${_parapet_root}/lib/parapet/libparapet-passes.so")
  add_library(Parapet::headers INTERFACE IMPORTED)
  set_target_properties(Parapet::headers PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${_parapet_root}/include")

  add_library(Parapet::plugin SHARED IMPORTED)
  set_target_properties(Parapet::plugin PROPERTIES
    IMPORTED_LOCATION "${_parapet_root}/lib/parapet/libparapet.so"
    IMPORTED_SONAME libparapet.so
    INTERFACE_INCLUDE_DIRECTORIES "${_parapet_root}/include/parapet/plugin"
    INTERFACE_SOURCES "${_parapet_root}/lib/parapet/interface_version.cpp"
    INTERFACE_COMPILE_FEATURES cxx_std_20
    INTERFACE_COMPILE_OPTIONS -fno-strict-aliasing)
endif()
unset(_parapet_root)
