# Writes OUT with a hash of the library's sources below ROOT, and of the back ends among its PARTS.
list(FILTER PARTS INCLUDE REGEX "^(cuda|hip|cpu)$")
file(GLOB_RECURSE files ${ROOT}/src/* ${ROOT}/rtc/* ${ROOT}/include/*)
foreach(file IN LISTS files)
  file(SHA256 ${file} hash)
  string(APPEND hashes ${hash})
endforeach()
string(SHA256 id "${hashes}${PARTS}")
string(SUBSTRING ${id} 0 16 id)
file(WRITE ${OUT} "#include \"src/support/build_info.hpp\"\n\n"
     "std::string_view kiln::build_info::id() { return \"${id}\"; }\n")
