# With the tests of linking and of `kiln init`, which run on every compiler too.
kiln_add_tests(existing_code . ../../unit/rtc/link ../../unit/tools/kiln)
add_dependencies(test_existing_code kiln_command kiln_worker)
target_compile_definitions(test_existing_code PRIVATE
                           KILN_EIGEN_FOLDER="$<TARGET_PROPERTY:Eigen3::Eigen,INTERFACE_INCLUDE_DIRECTORIES>")
