# Stands in for libamdhip64. Where ROCm's headers are installed it is compiled against them, which checks it.
add_library(hip_stand_in MODULE)
kiln_sources(hip_stand_in stand_in)
target_link_libraries(hip_stand_in PRIVATE kiln_internal)
# Like the real library it is called through C's ABI, in which an enum is an int.
target_compile_options(hip_stand_in PRIVATE $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>)
find_path(KILN_HIP_INCLUDE_DIR hip/hip_runtime_api.h HINTS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES include
          NO_DEFAULT_PATH)
if(KILN_HIP_INCLUDE_DIR)
  target_include_directories(hip_stand_in SYSTEM PRIVATE ${KILN_HIP_INCLUDE_DIR})
  target_compile_definitions(hip_stand_in PRIVATE WITH_ROCM_HEADERS __HIP_PLATFORM_AMD__)
endif()

kiln_add_tests(hip suite)
add_dependencies(test_hip hip_stand_in kiln_worker kiln_command)

# Every shipped program, on the AMD targets that its self-test leaves out.
foreach(file IN LISTS shipped_programs)
  cmake_path(GET file STEM name)
  add_test(NAME hip.shipped.${name}
           COMMAND kiln_command build ${file} --no-cache --target gfx908 --target gfx1030 --target gfx1100:warp64)
  set_tests_properties(hip.shipped.${name} PROPERTIES LABELS shipped TIMEOUT 900)
  skip_without_compiler(hip.shipped.${name})
endforeach()
