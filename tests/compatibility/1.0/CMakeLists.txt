kiln_add_program(compatibility_1_0_kernels app/app.json BUNDLE cpu CONFIG app/site.json)
add_executable(compatibility_1_0 program.cpp)
target_link_libraries(compatibility_1_0 PRIVATE compatibility_1_0_kernels kiln::kiln)

kiln_add_selftest(compatibility.1.0.cmake compatibility_1_0_kernels TARGETS cpu CONFIG app/site.json SET work.threads=128
                  BASELINE app/baseline.json REPORTS report.html SWEEP STRICT ARGS --no-probe --no-cache)
