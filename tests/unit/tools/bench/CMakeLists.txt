# The parts that need no device are tested directly, the rest through the command.
set(bench ${kiln_SOURCE_DIR}/tools/bench)
kiln_add_tests(bench . ${bench}/matrix ${bench}/harness/numbers.cpp ${bench}/memory/layout.cpp
               ${bench}/memory/results.cpp ${bench}/spmv/plan.cpp)
add_dependencies(test_bench kiln_command kiln_worker)
