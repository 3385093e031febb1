kiln_add_tests(selftest)
add_dependencies(test_selftest kiln_command kiln_worker)

# kiln_add_selftest as a project uses it. The override plants a fault, and the single value takes it out again.
kiln_add_program(selftest_sample sample/sample.json)
set_target_properties(selftest_sample PROPERTIES EXCLUDE_FROM_ALL ON)
kiln_add_selftest(selftest.cmake.finds_a_fault selftest_sample TARGETS sm_90 CONFIG sample/exact.json ARGS --no-cache)
set_tests_properties(selftest.cmake.finds_a_fault PROPERTIES PASS_REGULAR_EXPRESSION "sample.cu:3: error: 3 double")
skip_without_compiler(selftest.cmake.finds_a_fault)
kiln_add_selftest(selftest.cmake.passes_its_twin selftest_sample TARGETS sm_90 CONFIG sample/exact.json
                  SET exact=false STRICT ARGS --no-cache)
skip_without_compiler(selftest.cmake.passes_its_twin)

# Every shipped program on both vendors and the CPU. The label lets CI run these in one of its builds.
foreach(file IN LISTS shipped_programs)
  cmake_path(GET file STEM name)
  kiln_add_selftest(selftest.shipped.${name} ${file} STRICT
    TARGETS sm_75 sm_80 sm_90 sm_120 gfx906 gfx90a gfx942 gfx1100 cpu
    REPORTS ${name}.html ${name}.xml
    ARGS --cache ${CMAKE_CURRENT_BINARY_DIR}/cache)
  set_tests_properties(selftest.shipped.${name} PROPERTIES LABELS shipped TIMEOUT 900)
  skip_without_compiler(selftest.shipped.${name})
endforeach()
