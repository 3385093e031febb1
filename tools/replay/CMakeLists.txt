# Searches a space that Kernel Tuner has recorded, for `kiln tune --replay`. A library, which the fuzzer links too.
add_library(kiln_replay STATIC)
kiln_sources(kiln_replay .)
target_link_libraries(kiln_replay PUBLIC kiln_internal)
