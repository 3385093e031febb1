# Reads ALICE O2's table, for `kiln import`. A library, so that the tests and the fuzzer can link it too.
add_library(kiln_import STATIC)
kiln_sources(kiln_import .)
target_link_libraries(kiln_import PUBLIC kiln_internal)
