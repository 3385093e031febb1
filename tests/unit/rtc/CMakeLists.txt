# One program for the stages of a compile, which `tools/dev nvrtc` runs with other versions of NVRTC.
kiln_add_tests(compile plan source worker cuda diagnostics image build)
add_dependencies(test_compile kiln_command)

kiln_add_tests(cache cache bundle)
add_dependencies(test_cache kiln_command)

kiln_add_subdirectories(.)
