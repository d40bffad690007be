# cmake -DHEADERS=LIST -DOUTPUT=FILE -P InterfaceVersion.cmake
#
# Writes a source that holds a digest of the headers. Parapet's library and each plug-in are built with it, and
# `parapet` compares the two before it loads a plug-in. So no change of an interface can go unnoticed.
foreach(header ${HEADERS})
  file(SHA256 ${header} digest)
  string(APPEND digests ${digest})
endforeach()
string(SHA256 version ${digests})
file(WRITE ${OUTPUT} "// The version of Parapet's interfaces, which is checked before a plug-in is loaded.
[[gnu::used, gnu::retain, gnu::section(\".parapet.interface\")]] static const char interfaceVersion[] =
    \"${version}\";
")
