add_executable(compatibility_1_2 program.cpp)
target_link_libraries(compatibility_1_2 PRIVATE kiln::kiln)
