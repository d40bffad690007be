# PARAPET_SANITIZE is a list for -fsanitize=: "address,undefined", "thread", or "fuzzer-no-link,address,undefined".
set(PARAPET_SANITIZE "" CACHE STRING "Sanitizers to build with")
if(NOT PARAPET_SANITIZE)
  return()
endif()

if(PARAPET_SANITIZE MATCHES thread)
  set(runtime tsan)
else()
  set(runtime asan)
endif()
# The shared runtime, because programs that were built without sanitizers load Parapet's libraries.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libclang_rt.${runtime}-${CMAKE_SYSTEM_PROCESSOR}.so
                OUTPUT_VARIABLE PARAPET_SANITIZER_RUNTIME OUTPUT_STRIP_TRAILING_WHITESPACE)
cmake_path(GET PARAPET_SANITIZER_RUNTIME PARENT_PATH runtime_folder)
set(CMAKE_CXX_FLAGS_RELEASE "-O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS")

# A target with the property PARAPET_FOREIGN is loaded by a program that cannot have the runtime. It gets the checks
# for undefined behaviour that need none.
set(foreign $<BOOL:$<TARGET_PROPERTY:PARAPET_FOREIGN>>)
add_compile_options(-fno-sanitize-recover=all -Wno-pass-failed "$<$<NOT:${foreign}>:-fsanitize=${PARAPET_SANITIZE}>"
                    "$<${foreign}:-fsanitize=undefined;-fsanitize-trap=undefined;-fno-sanitize=vptr>")
add_link_options("$<$<NOT:${foreign}>:-fsanitize=${PARAPET_SANITIZE};-shared-libsan;-Wl,-rpath,${runtime_folder}>")
