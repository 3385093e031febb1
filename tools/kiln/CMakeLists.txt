add_executable(kiln_command)
add_executable(kiln::command ALIAS kiln_command)
kiln_sources(kiln_command .)
target_link_libraries(kiln_command PRIVATE kiln_internal CLI11::CLI11 ZLIB::ZLIB)
set_target_properties(kiln_command PROPERTIES OUTPUT_NAME kiln EXPORT_NAME command)
add_dependencies(kiln_command kiln_worker)

include(../bench/commands.cmake)
