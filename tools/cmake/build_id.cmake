# Writes OUT with a hash of the library's sources below ROOT.
file(GLOB_RECURSE files ${ROOT}/src/* ${ROOT}/rtc/* ${ROOT}/include/*)
foreach(file IN LISTS files)
  file(SHA256 ${file} hash)
  string(APPEND hashes ${hash})
endforeach()
string(SHA256 id "${hashes}")
string(SUBSTRING ${id} 0 16 id)
file(WRITE ${OUT} "#include \"src/support/build_info.hpp\"\n\n"
     "std::string_view kiln::build_info::id() { return \"${id}\"; }\n")
