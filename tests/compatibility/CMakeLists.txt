add_subdirectory(1.0)
kiln_sources(compatibility_1_0)
add_dependencies(compatibility_1_0 kiln_worker)

add_subdirectory(1.1)
kiln_sources(compatibility_1_1)

# An application that is not rebuilt: it has the headers and the embedded program of 1.1, and only today's library.
add_executable(not_rebuilt_1_1)
kiln_sources(not_rebuilt_1_1 AS_ONE 1.1/program.cpp 1.1/built)
target_include_directories(not_rebuilt_1_1 BEFORE PRIVATE 1.1/built/include)
target_link_libraries(not_rebuilt_1_1 PRIVATE $<LINK_ONLY:kiln::kiln>)
set_target_properties(not_rebuilt_1_1 PROPERTIES EXPORT_COMPILE_COMMANDS OFF) # Released files are not linted anew.

kiln_add_tests(compatibility cases)
add_dependencies(test_compatibility kiln_command compatibility_1_0 compatibility_1_1 not_rebuilt_1_1)
