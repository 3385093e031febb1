kiln_add_program(tracker_kernels ${kiln_SOURCE_DIR}/params/tracker.json)

# Apart from the executable, and linked to no kiln library, so that the tests and the benchmark can use it too.
add_library(tracker_core STATIC)
kiln_sources(tracker_core core)
target_include_directories(tracker_core PUBLIC . ${kiln_SOURCE_DIR}/kernels ${kiln_SOURCE_DIR}/include)
target_link_libraries(tracker_core PUBLIC fmt::fmt Threads::Threads)
# The simulation and the reference give the same bits on every machine.
target_compile_options(tracker_core PUBLIC -ffp-contract=off)

add_executable(tracker)
kiln_sources(tracker app)
target_link_libraries(tracker PRIVATE tracker_core tracker_kernels kiln::kiln CLI11::CLI11 nlohmann_json::nlohmann_json)
add_dependencies(tracker kiln_worker)
