add_subdirectory(1.0)
kiln_sources(compatibility_1_0)
add_dependencies(compatibility_1_0 kiln_worker)

add_subdirectory(1.1)
kiln_sources(compatibility_1_1)

# Applications that are not rebuilt: they have the headers of 1.1, and only today's library. That of 1.0 uses more of it.
add_executable(not_rebuilt_1_0)
kiln_sources(not_rebuilt_1_0 1.0/program.cpp)
target_link_libraries(not_rebuilt_1_0 PRIVATE compatibility_1_0_kernels)
add_executable(not_rebuilt_1_1)
kiln_sources(not_rebuilt_1_1 AS_ONE 1.1/program.cpp 1.1/built)
target_link_libraries(not_rebuilt_1_1 PRIVATE $<LINK_ONLY:kiln::kiln>)
foreach(target IN ITEMS not_rebuilt_1_0 not_rebuilt_1_1)
  target_include_directories(${target} BEFORE PRIVATE 1.1/built/include)
  set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF) # Released files are not linted anew.
endforeach()

kiln_add_tests(compatibility cases)
add_dependencies(test_compatibility kiln_command compatibility_1_0 compatibility_1_1 not_rebuilt_1_0 not_rebuilt_1_1)
